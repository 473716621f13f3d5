/* The links from this member to the others: at most one to each, known by id.
 *
 * Both ends dial while they have no link, resolving the name each time, and the end with the lower
 * id picks one connection. A stranger is refused before it can displace anything: one without the
 * key, of another cluster or version, or a second process with an id that is in use. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/net/loop.h"
#include "cluster/peer/key.h"
#include "cluster/zab/members.h"

struct link;

/* None is called from inside a call to this module. */
struct peers_handlers {
    uint64_t (*cluster)(void *context); /* this member's, or 0 while it is in none */
    void (*up)(void *context, uint32_t member);
    void (*down)(void *context, uint32_t member);
    /* False if the message is malformed, which closes the link. */
    bool (*message)(void *context, uint32_t member, struct slice message);
    /* More has come of a message that is not yet whole. */
    void (*part)(void *context, uint32_t member);
    /* Client mounts come to the same port. Without these two, they are strangers. */
    enum key_verdict (*find_client_key)(void *context, uint64_t key_id, struct cluster_key *secret);
    /* A client has proved its key. The callee takes the link over: it sets the link's `handlers`
     * and `owner`, and in `closed` it calls peers_free_link. */
    void (*client)(void *context, struct link *link, uint64_t key_id);
};

struct peers_options {
    uint32_t id;
    struct endpoint listen;
    struct key_ring keys;
    uint32_t patience_ms; /* a link that is silent for this long is dead */
    size_t message_limit;
    const struct peers_handlers *handlers;
    void *context;
};

struct peers;

/* Copies the options, and listens. NULL if it cannot. */
struct peers *peers_open(uv_loop_t *loop, const struct peers_options *options,
                         struct failure *failure);

/* Sends what it can and closes every link. No handler follows, and the loop frees it. */
void peers_close(struct peers *peers);

/* Dials these from now on, and no others. Links that are up stay up, and anyone may dial in. */
void peers_connect(struct peers *peers, const struct members *members);

/* From now on accepts only these, and dials with each in turn, the newest first. Links that were
 * made with another key close soon, one at a time so that a leader keeps its quorum. */
void peers_set_keys(struct peers *peers, const struct key_ring *keys);
const struct key_ring *peers_keys(const struct peers *peers);

/* The key that the link to the member was made with, or NULL if there is no link. */
const struct cluster_key *peers_link_key(const struct peers *peers, uint32_t member);

/* Only between `up` and `down`. The message leaves at the end of the loop's turn. */
void peers_send(struct peers *peers, uint32_t member, struct slice head, struct slice body);

/* Bytes for the member that the kernel has not taken. */
size_t peers_backlog(const struct peers *peers, uint32_t member);

void peers_free_link(struct link *link);
