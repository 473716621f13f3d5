/* The historian of a service whose tree is in this process. Each query is answered by a forked copy
 * of the process, so it sees the tree at one instant and the loop goes on. */
#pragma once

#include "cluster/history/historian.h"
#include "cluster/net/loop.h"
#include "cluster/service.h"
#include "cluster/store/store.h"

/* Each child may come to hold a few copies of the tree. The superuser has only the first limit. */
#define QUERIES_PER_ACCOUNT 4
#define QUERIES_IN_ALL 12

struct local_historian {
    struct historian historian;
    uv_loop_t *loop;
    struct service *service;
    const struct store *store;
    const char *directory;
    struct list queries;
};

/* Makes it the service's historian. `store`, which is in `directory`, is NULL over an outside
 * ensemble. It must outlive the loop. */
void local_historian_start(struct local_historian *local, uv_loop_t *loop, struct service *service,
                           const struct store *store, const char *directory);
