/* The parts of a remote, for this folder only.
 *
 * Inwards, the feed queues the ensemble's events, a reading fetches the node of each, and apply.c
 * puts what was read into the mirror. Outwards, each request is a job: a plan turns it into
 * ZooKeeper's operations by rehearsing it on the mirror, and it is done once the feed has shown
 * their events. The mirror changes in no other way.
 *
 * Paths are the ensemble's, so they start with the chroot. */
#pragma once

#include "cluster/remote/feed.h"
#include "cluster/remote/jobs.h"
#include "cluster/remote/locks.h"
#include "cluster/remote/remote.h"
#include "cluster/remote/uplink.h"
#include "engine/mirror.h"

/* Ephemeral nodes whose names start so are the mounts' own, and no mount shows them. */
#define OWN_PREFIX ".quorumfs-"
#define PASSING_NAME OWN_PREFIX "passing" /* comes and goes in one transaction */
#define RESERVED_PATH "/zookeeper"

struct remote {
    struct service service;
    struct remote_options options;
    struct copy *copy; /* NULL for a mount */
    uv_loop_t *loop;
    struct tree *tree;
    struct uplink uplink;
    struct feed feed;
    struct jobs jobs;
    struct locks locks;
    struct table drafts;
    struct table highest_names; /* sequence.c's */
    struct zk_call watch;
    struct zk_call barrier;
    uint64_t first_zxid; /* the ensemble's, when it was first reached */
    uint64_t lost_ms;    /* since when the mirror has been behind, by the loop's clock */
    bool announced;      /* `started` was called */
    bool complained;     /* the log says that something is wrong */
    bool disconnected;
    void (*stopped)(void *context);
    void *stopped_context;
};

/* remote.c */

/* As remote_start. The tree of a `copy` keeps its own /zookeeper, and adds nothing to ACLs. */
struct remote *remote_open(uv_loop_t *loop, const struct remote_options *options,
                           struct copy *copy);

/* The mirror has caught up after a connection was made. */
void remote_caught_up(struct remote *remote);

/* The ensemble has closed the session, as it was asked to. */
void remote_retire(struct remote *remote);

/* copy.c. The tree has no name for this persistent node. */
void copy_note_unfit(struct copy *copy, struct slice path);

/* status.c */
json_t *remote_status(struct service *service);
void remote_metrics(struct service *service, struct buffer *text);

/* paths.c */

/* Where a path is in the mirror. Either node may be NULL. */
struct mirror_dentry {
    const struct node *parent;
    struct slice name;
    const struct node *node;
};

struct slice remote_path_of_root(const struct remote *remote);

/* Is it the chroot or below it, and not ZooKeeper's own? The other functions take only these. */
bool remote_path_is_mirrored(const struct remote *remote, struct slice path);

/* The path as the mirror has it. */
struct slice remote_path_in_mirror(const struct remote *remote, struct slice path);
struct mirror_dentry remote_path_find(const struct remote *remote, struct slice path);

/* Appends the node's path, and then "/" and `below` unless that is empty. */
void remote_path_put(const struct remote *remote, struct buffer *path, const struct node *node,
                     struct slice below);

struct slice remote_path_parent(struct slice path);
struct slice remote_path_name(struct slice path);
bool remote_path_name_starts(struct slice path, const char *prefix);

/* access.c. In these ACLs, a digest entry of one of our users stands for all of our credentials. */

/* The `bits` that go with an ACL of the ensemble's. */
uint32_t access_bits(struct slice entries);

/* Appends the ACL for a new node in `directory`. */
void access_put_new(const struct remote *remote, struct buffer *entries,
                    const struct node *directory, const struct op *op, const struct caller *caller);

/* Appends the node's ACL after a chmod to `mode`. False if no ACL would show that mode. */
bool access_put_mode(const struct remote *remote, struct buffer *entries, const struct node *node,
                     uint32_t mode);

/* Appends the ACL for a lock's node or a receipt. */
void access_put_own(const struct remote *remote, struct buffer *entries);

/* Does the node's ACL plainly give us all of `permissions`? */
bool access_is_granted(const struct remote *remote, const struct node *node, uint32_t permissions);

/* Has it a digest that the ensemble would not show? Unless `remote` is NULL, ours do not count. */
bool access_is_masked(const struct remote *remote, struct slice entries);

/* Appends the entries as the ensemble should get them. */
void access_put_sendable(const struct remote *remote, struct buffer *to, struct slice entries);
