/* Resolving a name off the loop. Each lookup has a thread of its own, so a name server that does
 * not answer holds up neither another lookup nor the process's exit. */
#pragma once

#include <uv.h>

#include "cluster/net/endpoint.h"

struct lookup;

/* On a failure `addresses` is empty, and `why` says so. The lookup is freed after the call. */
typedef void lookup_callback(void *context, const struct socket_addresses *addresses,
                             const char *why);

struct lookup *lookup_start(uv_loop_t *loop, const struct endpoint *endpoint, lookup_callback *done,
                            void *context);

/* Only before `done`, which is then never called. */
void lookup_cancel(struct lookup *lookup);
