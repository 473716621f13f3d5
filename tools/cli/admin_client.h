/* Asking a running daemon, through the channel that cluster/host/admin.h describes. */
#pragma once

#include <jansson.h>

#include "engine/base/failure.h"

#define ADMIN_NO_DEADLINE (-1)

/* `place` is a path on a mount, or a data directory. Takes over `request`, and returns the reply,
 * which the caller owns. NULL if the daemon refuses, or cannot be asked; errno is then EACCES if
 * this user may not ask, and ENOENT if there is no channel here. */
json_t *admin_ask(const char *place, json_t *request, int timeout_ms, struct failure *failure);
