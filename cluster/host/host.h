/* A member as a process runs it: the replica on a libuv loop, with the real disk, clocks, links to
 * its peers and the admin channel. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/net/loop.h"
#include "cluster/peer/key.h"
#include "cluster/replica/replica.h"

struct host_options {
    struct replica_options replica;
    const char *data_directory; /* absolute; must outlive the host */
    struct endpoint listen;     /* for peers; with port 0 there are none */
    struct key_ring keys;
    /* In place of the replica's `history_bytes`: 1 GiB or a tenth of the disk, whichever is less.
     */
    bool default_history;
};

struct host;

/* After a failure, run the loop to its end to free what was opened. */
struct host *host_start(uv_loop_t *loop, const struct host_options *options,
                        struct failure *failure);

struct service *host_service(struct host *host);
const struct store *host_store(struct host *host);

/* Replaces the cluster's keys: see peers_set_keys. Only for a member that listens for peers. */
void host_set_keys(struct host *host, const struct key_ring *keys);

/* Finishes or fails the requests, hands over and syncs, within a few seconds, quorum or not. */
void host_wind_down(struct host *host);

/* Once it has wound down, closes the service, calls `stopped` and frees itself. */
void host_stop(struct host *host, void (*stopped)(void *context), void *context);
