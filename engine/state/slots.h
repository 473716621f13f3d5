/* Nodes are stored in slots, and slots in chunks. A chunk whose slots are all vacant can be
 * *retired*: its memory is freed, and it remembers only how often its most reused slot was used, so
 * that no id is given twice. Ids depend on this, so it happens alike on every member, and snapshots
 * record it. */
#pragma once

#include "engine/state/state.h"

/* Adds a slot at the end. It has only its id, and is in no list. */
struct node *slots_add(struct tree *tree);

/* Adds a whole retired chunk at the end. False if a chunk cannot begin there. */
bool slots_add_retired(struct tree *tree, uint32_t tenants);

bool chunk_is_retired(const struct chunk *chunk);

/* The slot has been taken, or has become vacant. A trial is not counted. */
void slots_count(struct tree *tree, const struct node *slot, bool taken);

/* Counts afresh, for a tree that was just loaded. */
void slots_count_all(struct tree *tree);

/* While no slot is vacant, makes those of the first retired chunk so. False if there is none. */
bool slots_revive(struct tree *tree);

/* Retires the chunk of this slot. The list of vacant slots is left to the caller. */
void slots_retire(struct tree *tree, const struct node *slot);

/* If enough chunks are empty to be worth a pass over the rest, retires them. Not in a trial. */
void slots_sweep(struct tree *tree);
