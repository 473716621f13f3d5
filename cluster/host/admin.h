/* The admin channel: a unix socket in the data directory, so only its owner and root reach it. A
 * connection carries one request and one reply, each a line of JSON. A refusal is {"error": TEXT}.
 *
 *   {"command": "status"}                                 the service's status, and "session_list"
 *   {"command": "members", "joining": T, "leaving": T}    {"warning": T}, once it has committed
 *   {"command": "step-down"}                              the same, once another member leads
 *   {"command": "snapshot"}                               {"zxid": N}
 *   {"command": "purge"}                                  {"purging": B}, once it has begun
 *   {"command": "purging"}                                the same: is history still being purged?
 *   {"command": "key-list", "path": T}                    {"keys": [...]}, at and below the path
 *   {"command": "key-revoke", "path": T, "name": T}       {}, once it has committed
 *   {"command": "key-add", ...}                           with "id", "secret" and "read_only" too
 *
 * After "snapshot", the directory will soon have a snapshot of zxid N or later, which holds all
 * that was committed before the request. */
#pragma once

#include "cluster/net/loop.h"
#include "cluster/service.h"
#include "cluster/store/store.h"

struct admin;

/* The caller holds the directory's lock. All arguments must outlive the admin. */
struct admin *admin_open(uv_loop_t *loop, const char *directory, struct service *service,
                         struct store *store, struct failure *failure);

/* Call it before the service closes. */
void admin_close(struct admin *admin);

/* For other processes. Returns a connected socket, or -1 with errno set. */
int admin_connect(const char *directory);
