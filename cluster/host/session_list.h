/* Who is connected and what they hold, for `quorumfs status`. It names paths whatever their ACLs
 * say, so it is for the superuser only. */
#pragma once

#include <jansson.h>

#include "engine/tree.h"

/* A new array of {id, member, mount, host, timeout_ms, holds: [{kind, path, pid, token}], more}.
 * It is cut short so as not to stall the loop: `more` is true for a session with further holds. */
json_t *session_list(const struct tree *tree);
