/* The service over an outside ensemble: its tree is a mirror, kept up by a recursive watch, and its
 * transactions become ZooKeeper's. docs/ensemble.md says which promises hold. */
#pragma once

#include "cluster/net/loop.h"
#include "cluster/remote/ensemble.h"
#include "cluster/service.h"

/* All that it points to must outlive the remote. */
struct remote_options {
    const struct ensemble *ensemble;
    uint32_t session_timeout_ms; /* what to ask for */
    const char *host;            /* the name that this host's locks show */
    /* Called once, unless the remote is stopped first: when the tree is readable, or when no server
     * has answered and the remote goes on trying. `refusal` is NULL then. Otherwise it is one line
     * that says why the ensemble cannot be used as asked. */
    void (*started)(void *context, const char *refusal);
    void *context;
};

struct remote;

struct remote *remote_start(uv_loop_t *loop, const struct remote_options *options);
struct service *remote_service(struct remote *remote);

/* Fails the requests that are not done, frees itself, and calls `stopped`. A session that nobody
 * closed is left to time out. */
void remote_stop(struct remote *remote, void (*stopped)(void *context), void *context);
