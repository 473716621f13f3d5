/* The one interface behind both doors, the mount and the ZooKeeper port: read the tree, submit a
 * transaction, hear of each applied change. Behind it is the local replica or an outside ensemble.
 *
 * Everything runs on the loop's thread. No callback runs from inside the call that asked for it,
 * and any callback may submit. What is submitted in one turn of the loop is sent as one batch. */
#pragma once

#include <jansson.h>

#include "engine/tree.h"
#include "engine/txn.h"

enum service_role {
    ROLE_LOOKING, /* no quorum, or not yet caught up with it */
    ROLE_FOLLOWER,
    ROLE_OBSERVER,
    ROLE_LEADER,
};

/* The caller allocates and zeroes a request, and keeps it until `done`, which is called exactly
 * once and may free it. Requests that are applied finish in the order of their submission, each
 * right after its own changes were heard and before any later transaction's (but see `reloaded`).
 *
 * One that finds no quorum for 2 s fails with ERROR_NO_QUORUM and is never applied. One that was
 * sent and stays unanswered for the session timeout fails with ERROR_TIMED_OUT: it may still be
 * applied, but never after a request that was submitted later. */
struct request {
    void (*done)(struct request *request, const struct result *result);
    /* No deadline: it is tried until it is applied or the service closes. For ending holds. */
    bool patient;
};

/* Each callback may be NULL. */
struct listener {
    /* `own` is the request that made the change, if it came from this process and is not done. */
    void (*changed)(struct listener *listener, const struct change *change, struct request *own);
    /* The service has a new tree, from a snapshot, and the changes between the two were not heard.
     * `old` is freed after the call. Requests that were applied in the gap finish next. */
    void (*reloaded)(struct listener *listener, const struct tree *old);
    /* `role` or `session` is different. A new `session` means that the old one's holds are lost. */
    void (*state_changed)(struct listener *listener);
    struct list link;
};

enum member_action {
    MEMBER_RECONFIGURE, /* add or change `joining` and remove `leaving`, or move to `members` */
    MEMBER_STEP_DOWN,
};

struct member_request {
    enum member_action action;
    struct slice joining; /* "ID=HOST:PORT[:observer],...", or ZooKeeper's "server.ID=..." form */
    struct slice leaving; /* "ID,..." */
    struct slice members; /* as `joining` */
    uint64_t from_config; /* if not 0, only while this is the zxid of the membership */
    /* Called exactly once. `why` is one line for a person if there is an error. */
    void (*done)(struct member_request *request, enum error error, const char *why);
};

struct historian;
struct service;

struct service_operations {
    /* Copies what it needs of `txn` before it returns. */
    void (*submit)(struct service *service, struct request *request, const struct txn *txn);
    void (*sync)(struct service *service, struct request *request);
    /* NULL in a service that has no read leases. */
    bool (*is_current)(struct service *service);
    /* A protocol client's session has shown life. Cheap enough to call for every request. */
    void (*touch)(struct service *service, uint64_t session);
    /* Succeeds once each session that was touched in this turn, and is still in the tree then, is
     * sure to last for its timeout from this call. One at a time, and only in a member. */
    void (*vouch)(struct service *service, struct request *request);
    /* The session lease: for how many more ms `session` is sure not to have expired; 0 if it may
     * have. Counted on CLOCK_BOOTTIME from the sending of the last ping that a quorum confirmed. */
    uint64_t (*session_lease_ms)(struct service *service);
    void (*change_members)(struct service *service, struct member_request *request);
    /* A new JSON object, which the caller owns: members, roles, lag, epoch, zxid and digest. */
    json_t *(*status)(struct service *service);
    /* Appends Prometheus text. */
    void (*metrics)(struct service *service, struct buffer *text);
};

/* Doors read these fields, and never write them. */
struct service {
    const struct service_operations *operations;
    const struct tree *tree; /* never NULL; read it afresh each time */
    enum service_role role;
    /* The tree is at least as new as anything that this member showed before it started. Until then
     * nothing may be read from it. Once set it stays set, and `state_changed` tells. */
    bool readable;
    uint32_t member_id;
    /* The mount's session, which the service opens or resumes, keeps alive and replaces when it
     * expires. 0 while there is none, and always 0 in a service that has no mount. */
    uint64_t session;
    uint32_t session_timeout_ms;
    /* Writes are refused once tree_memory has reached this. 0 in a service with no such limit. */
    uint64_t tree_memory_limit;
    struct list listeners;
    struct historian *historian; /* see history/historian.h; set before a mount uses the service */
};

/* "looking", "follower", "observer" or "leader". */
const char *service_role_name(enum service_role role);

/* For implementations: appends the metrics of the tree that every kind of service has. */
void service_put_tree_metrics(const struct service *service, struct buffer *text);

/* Stop listening with list_remove(&listener->link). */
void service_listen(struct service *service, struct listener *listener);

/* For implementations: tell every listener. */
void service_tell_changed(struct service *service, const struct change *change,
                          struct request *own);
void service_tell_reloaded(struct service *service, const struct tree *old);
void service_tell_state_changed(struct service *service);

static inline void service_submit(struct service *service, struct request *request,
                                  const struct txn *txn)
{
    service->operations->submit(service, request, txn);
}

/* True if, with no message needed, the tree already shows every change that has returned anywhere
 * or that any finished read has seen. The call counts as a read, which keeps this member's read
 * lease renewed. After false, use service_sync. */
static inline bool service_is_current(struct service *service)
{
    return service->operations->is_current != NULL && service->operations->is_current(service);
}

/* Finishes once the tree is current as of this call. With no quorum for 2 s it fails with
 * ERROR_NO_QUORUM. It need not wait for requests that were submitted earlier and are not done. */
static inline void service_sync(struct service *service, struct request *request)
{
    service->operations->sync(service, request);
}
