/* Ending a large session in parts. One OP_SESSION_CLOSE ends a limited number of holds, oldest
 * first, so that no record takes long. A session that has more is over all the same: tree_session
 * no longer finds it, and it can only be closed again, until its last hold has gone. */
#pragma once

#include "engine/tree.h"

#define HOLDS_PER_CLOSE 4096

/* Finds a session in that state, or returns NULL. */
const struct session *tree_closing_session(const struct tree *tree, uint64_t id);
