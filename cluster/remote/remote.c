#include "cluster/remote/remote.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cluster/base/clock.h"
#include "cluster/base/random.h"
#include "cluster/base/report.h"
#include "cluster/remote/internal.h"
#include "engine/apply.h"

static struct remote *remote_of(struct uplink *uplink)
{
    return CONTAINER_OF(uplink, struct remote, uplink);
}

struct service *remote_service(struct remote *remote)
{
    return &remote->service;
}

static void announce(struct remote *remote, const char *refusal)
{
    if (remote->announced || remote->stopped != NULL)
        return;
    remote->announced = true;
    remote->options.started(remote->options.context, refusal);
}

static void on_change(void *context, const struct change *change)
{
    struct remote *remote = context;
    sequence_note(remote, change);
    service_tell_changed(&remote->service, change,
                         remote->feed.own ? jobs_first_request(remote) : NULL);
}

static void check_root(struct remote *remote)
{
    const struct node *root = tree_root(remote->tree);
    struct failure failure;
    if (!node_is_unreadable(root))
        return;
    if (root->acl->bits == ACL_UNREADABLE)
        failure_set(&failure, "the ensemble has no node %.*s; create it first",
                    SLICE_FORMAT(remote_path_of_root(remote)));
    else
        failure_set(&failure, "the ensemble does not let us read %.*s; pass --credentials that may",
                    SLICE_FORMAT(remote_path_of_root(remote)));
    if (remote->announced)
        report(REPORT_ERROR, "%s", failure.message);
    announce(remote, failure.message);
}

void remote_caught_up(struct remote *remote)
{
    struct service *service = &remote->service;
    const struct zk_client *client = &remote->uplink.client;
    check_root(remote);
    if (remote->complained)
        report(REPORT_INFO, "now connected to %s", endpoint_text(remote->uplink.server).text);
    remote->complained = false;
    mirror_open_session(remote->tree, client->session, client->timeout_ms,
                        slice_text(remote->options.host));
    service->session = client->session;
    service->session_timeout_ms = client->timeout_ms;
    service->role = ROLE_OBSERVER;
    service->readable = true;
    service_tell_state_changed(service);
    jobs_resume(remote);
    announce(remote, NULL);
}

static void on_watching(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = CONTAINER_OF(call, struct remote, watch);
    if (reply->code == ZK_OK || reply->code == ZK_CONNECTION_LOSS)
        return;
    const char *why = reply->code == ZK_UNIMPLEMENTED
                          ? "the server has no recursive watches; it must be ZooKeeper 3.6 or later"
                          : "the server refuses to watch the tree";
    uplink_drop(&remote->uplink, why);
    announce(remote, why);
}

static void on_barrier(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = CONTAINER_OF(call, struct remote, barrier);
    if (uplink_take_barrier(&remote->uplink, reply) && remote->first_zxid == 0)
        remote->first_zxid = reply->zxid;
}

/* A watch does not tell what it missed. The barrier is for a server that is behind. */
static void on_opened(struct uplink *uplink)
{
    struct remote *remote = remote_of(uplink);
    uplink_call(uplink, &remote->watch, on_watching,
                &(struct zk_message){ZK_ADD_WATCH, .path = remote_path_of_root(remote),
                                     .mode = ZK_ADD_RECURSIVE});
    uplink_call_barrier(uplink, &remote->barrier, on_barrier);
    feed_scan(remote);
}

static void on_event(struct uplink *uplink, const struct zk_message *event)
{
    feed_take_event(remote_of(uplink), event);
}

static void end_session(struct remote *remote)
{
    mirror_end_session(remote->tree, remote->service.session, clock_wall_ms());
    drafts_free(remote);
    remote->service.session = 0;
    service_tell_state_changed(&remote->service);
}

void remote_retire(struct remote *remote)
{
    uplink_stop(&remote->uplink);
    end_session(remote);
}

static void on_lost(struct uplink *uplink, bool expired)
{
    struct remote *remote = remote_of(uplink);
    struct service *service = &remote->service;
    if (remote->feed.current)
        remote->lost_ms = uv_now(remote->loop);
    feed_reset(remote);
    if (expired && service->session != 0) {
        report(REPORT_WARNING,
               "the ensemble has ended session 0x%" PRIx64 ": its locks and ephemerals are gone",
               service->session);
        end_session(remote);
    }
    jobs_take_loss(remote, expired);
    if (service->role == ROLE_LOOKING || uplink->stopping)
        return;
    report(REPORT_WARNING, "lost %s: %s", endpoint_text(uplink->server).text, uplink->why);
    remote->complained = true;
    service->role = ROLE_LOOKING;
    service_tell_state_changed(service);
}

static void on_unreachable(struct uplink *uplink)
{
    struct remote *remote = remote_of(uplink);
    if (!remote->announced && uplink->refusal.message[0] != '\0') {
        announce(remote, uplink->refusal.message);
        return;
    }
    if (!remote->complained && remote->copy == NULL)
        report(REPORT_WARNING, "no server of the ensemble is serving; %s: %s",
               endpoint_text(uplink->server).text, uplink->why);
    remote->complained = true;
    announce(remote, NULL);
}

static bool holds_anything(struct uplink *uplink)
{
    const struct remote *remote = remote_of(uplink);
    const struct session *session = tree_session(remote->tree, remote->service.session);
    return session != NULL && !list_is_empty(&session->holds);
}

static void on_closed(uv_handle_t *handle)
{
    struct remote *remote = handle->data;
    if (handle == (uv_handle_t *)&remote->feed.audit) {
        uv_close((uv_handle_t *)&remote->jobs.timer, on_closed);
        jobs_stop(remote);
        return;
    }
    void (*stopped)(void *context) = remote->stopped;
    void *context = remote->stopped_context;
    jobs_stop(remote);
    feed_reset(remote);
    drafts_free(remote);
    sequences_free(remote);
    locks_free(remote);
    tree_destroy(remote->tree);
    free(remote);
    stopped(context);
}

static void close_if_ready(struct remote *remote)
{
    if (remote->disconnected && remote->stopped != NULL)
        uv_close((uv_handle_t *)&remote->feed.audit, on_closed);
}

static void on_uplink_stopped(struct uplink *uplink)
{
    remote_of(uplink)->disconnected = true;
    close_if_ready(remote_of(uplink));
}

void remote_stop(struct remote *remote, void (*stopped)(void *context), void *context)
{
    remote->stopped = stopped;
    remote->stopped_context = context;
    uplink_stop(&remote->uplink);
    close_if_ready(remote);
}

static void submit(struct service *service, struct request *request, const struct txn *txn)
{
    jobs_submit(CONTAINER_OF(service, struct remote, service), request, txn);
}

static void submit_sync(struct service *service, struct request *request)
{
    submit(service, request, NULL);
}

static uint64_t session_lease_ms(struct service *service)
{
    const struct uplink *uplink = &CONTAINER_OF(service, struct remote, service)->uplink;
    bool same = service->session != 0 && service->session == uplink->client.session;
    return same ? uplink_lease_ms(uplink) : 0;
}

struct remote *remote_open(uv_loop_t *loop, const struct remote_options *options, struct copy *copy)
{
    /* It has no ZooKeeper port and no members, so nothing touches a session or changes those. */
    static const struct service_operations operations = {
        .submit = submit,
        .sync = submit_sync,
        .session_lease_ms = session_lease_ms,
        .status = remote_status,
        .metrics = remote_metrics,
    };
    static const struct uplink_handlers handlers = {
        on_opened, on_event, on_lost, on_unreachable, holds_anything, on_uplink_stopped,
    };
    struct remote *remote = allocate(sizeof *remote);
    remote->options = *options;
    remote->loop = loop;
    remote->tree = tree_create(random_number());
    remote->copy = copy;
    if (copy != NULL)
        tree_open_root(remote->tree, true);
    else
        mirror_clear(remote->tree);
    tree_listen(remote->tree, on_change, remote);
    remote->service = (struct service){.operations = &operations,
                                       .tree = remote->tree,
                                       .session_timeout_ms = options->session_timeout_ms};
    list_init(&remote->service.listeners);
    list_init(&remote->locks.changed);
    feed_start(remote);
    jobs_start(remote);
    uplink_start(&remote->uplink, loop, options->ensemble, options->session_timeout_ms, &handlers);
    return remote;
}

struct remote *remote_start(uv_loop_t *loop, const struct remote_options *options)
{
    return remote_open(loop, options, NULL);
}
