/* What holds for every workload, and the judges of each. A judge is given all the operations on one
 * object, and calls violation() for each broken promise. */
#pragma once

#include "tests/chaos/checker/history.h"

/* Fills in each operation's `disturbed`, `near_reload`, `late`, `committed` and `floor`. */
void derive_promises(struct operations history);

/* Nothing hangs, only a fault on a member makes its operations fail, and the run ends healed. */
void judge_outcomes(struct operations history);

/* A member that is cut off confirms no change. It answers syncs and its mount's reads until its
 * read lease ends at most, and its port's plain reads until their session does. */
void judge_cut_offs(struct operations history);

/* Is it a write by the shell itself, which cannot learn that its close failed? */
bool is_drafted(const struct operation *operation);

/* A new file that stays open and unwritten appears empty, whatever becomes of the write. */
bool may_appear_empty(const struct operation *create);

/* Checks that `change`, which may be NULL, can account for what `witness` saw. */
bool explains(const struct operation *change, const struct operation *witness);

/* Places in one order, such as sequence numbers. A zeroed buffer holds none. */
void place_at(struct buffer *places, uint64_t number, const struct operation *change);

/* For a number that only rises, placed by each operation that set it or saw it: none is lower than
 * one that was committed before its floor. */
void judge_rising(const struct buffer *places);

/* No two changes share a place, and their order is that of real time. Frees the places. */
void judge_places(struct buffer *places);

void judge_register(struct operations operations);
void judge_set(struct operations operations);
void judge_log(struct operations operations);
void judge_queue(struct operations operations);
void judge_ids(struct operations operations);
void judge_counter(struct operations operations);
void judge_exclusion(struct operations operations);
void judge_watch(struct operations operations);
