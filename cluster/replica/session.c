/* This member's side of sessions: it opens the mount's and keeps a lease on it, and tells the
 * leader which of the protocol clients' have shown life. */
#include <inttypes.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"

void session_touch(struct service *service, uint64_t session)
{
    struct table *touched = &replica_of(service)->session.touched;
    if (table_find(touched, session) == NULL)
        table_insert(touched, allocate(sizeof(struct table_link)), session);
}

void session_vouch(struct service *service, struct request *request)
{
    struct replica *replica = replica_of(service);
    CHECK(replica->vouch.request == NULL);
    replica->vouch =
        (__typeof__(replica->vouch)){request, replica->zab.channel, .wants_ping = true};
}

static bool finish_vouch(struct replica *replica, enum error error)
{
    struct request *request = replica->vouch.request;
    replica->vouch = (__typeof__(replica->vouch)){0};
    if (request != NULL)
        request->done(request, &(struct result){.error = error});
    return request != NULL;
}

bool session_fail_vouch(struct replica *replica)
{
    return finish_vouch(replica, ERROR_NO_QUORUM);
}

/* A pong covers every touch that went before its ping on that channel. Its zxid is past each close
 * that the leader had proposed, so a session that the tree still has there was renewed in time. */
static void tend_vouch(struct replica *replica)
{
    if (replica->vouch.zxid != 0 && tree_zxid(replica->tree) >= replica->vouch.zxid)
        finish_vouch(replica, ERROR_NONE);
    else if (replica->vouch.channel != replica->zab.channel || replica->zab.leader == 0)
        session_fail_vouch(replica);
}

/* The leader answers only the oldest of a member's pings that wait together. */
static void hear_pong_for_vouch(struct replica *replica, const struct message *pong)
{
    if (replica->vouch.stamp == 0 || replica->vouch.zxid != 0 ||
        replica->vouch.channel != replica->zab.channel)
        return;
    replica->vouch.wants_ping = pong->number < replica->vouch.stamp;
    if (!replica->vouch.wants_ping)
        replica->vouch.zxid = pong->commit;
    replica->busy = true;
}

void session_free(struct replica *replica)
{
    table_for_each (link, &replica->session.touched)
        free(link);
    table_free(&replica->session.touched);
    replica->session.touched = (struct table){0};
}

uint64_t session_lease_ms(struct service *service)
{
    const struct replica *replica = replica_of(service);
    const struct zab *zab = &replica->zab;
    uint64_t timeout = replica_session_timeout(replica);
    if (replica->mount) {
        const struct session *session = tree_session(replica->tree, replica->session.id);
        if (session == NULL)
            return 0;
        timeout = session->timeout_ms * MILLISECOND;
    }
    /* On one host only this process can end the session, and its next flush pings first. So a
     * read that comes right after a pause need not fail. */
    bool alone = zab->state == ZAB_LEADING && zab->current.members.count == 1 &&
                 zab->commit >= zab->current.zxid && expiry_spares(replica, replica->session.id);
    uint64_t now = replica->platform->boot_us(replica->platform);
    uint64_t from = replica->session.lease_from;
    if (from == 0)
        return 0;
    if (alone)
        from += now - replica->boot;
    uint64_t until = from + timeout - timeout / ZAB_DRIFT_DIVISOR;
    return until > now ? (until - now) / MILLISECOND : 0;
}

bool session_pong(struct replica *replica, const struct message *pong)
{
    if (pong->number > replica->boot)
        return false;
    hear_pong_for_vouch(replica, pong);
    if (pong->zxid == replica->session.id && pong->number > replica->session.lease_from)
        replica->session.lease_from = pong->number;
    return true;
}

static void set_session(struct replica *replica, uint64_t id)
{
    replica->session.id = id;
    replica->session.lease_from = 0;
    replica->session.pinged_channel = UINT64_MAX;
}

static void opened(struct request *request, const struct result *result)
{
    struct replica *replica = CONTAINER_OF(request, struct replica, session.request);
    replica->session.requesting = false;
    if (result->error == ERROR_NONE)
        set_session(replica, result->ops[0].id);
    else
        replica->session.retry_at = replica->zab.now + replica->tick;
}

void session_changed(struct replica *replica, const struct change *change)
{
    if (change->kind == CHANGE_SESSION_ENDING && change->session->id == replica->session.id)
        replica->session.closed |= replica->requests.applying != NULL;
}

static void open_session(struct replica *replica)
{
    uint64_t password[SESSION_PASSWORD_BYTES / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(password); i++)
        password[i] = replica->platform->random(replica->platform);
    struct op op = {
        .kind = OP_SESSION_OPEN,
        .flags = OP_MOUNT,
        .target.path = slice_text(replica->host),
        .data = slice_of(password, sizeof password),
        .number = replica->service.session_timeout_ms,
    };
    replica->session.requesting = true;
    replica->session.request = (struct request){.done = opened, .patient = true};
    service_submit(&replica->service, &replica->session.request,
                   &(struct txn){0, {.superuser = true}, .ops = &op, .count = 1});
}

static void keep_session(struct replica *replica)
{
    if (replica->session.closed && replica->session.id != 0)
        set_session(replica, 0);
    if (replica->session.requesting || replica->session.closed)
        return;
    uint64_t id = replica->session.id;
    if (id != 0 && tree_session(replica->tree, id) == NULL) {
        report(REPORT_WARNING,
               "this mount's session 0x%" PRIx64 " expired: its locks and ephemerals are gone", id);
        set_session(replica, 0);
    }
    if (replica->session.id == 0 && replica->stop_step == RUNNING &&
        replica->zab.now >= replica->session.retry_at)
        open_session(replica);
}

static bool lease_is_due(const struct replica *replica)
{
    if (replica->vouch.wants_ping && replica->boot > replica->session.pinged_at)
        return true;
    if (replica->mount && replica->session.id == 0)
        return false;
    return replica->session.pinged_channel != replica->zab.channel ||
           replica->boot - replica->session.pinged_at >=
               replica_session_timeout(replica) / PINGS_PER_SESSION_TIMEOUT;
}

static void ping(struct replica *replica)
{
    bool for_lease = lease_is_due(replica);
    if (!for_lease && (!replica->ticking || replica->session.touched.count == 0))
        return;
    struct buffer *touched = &replica->scratch;
    touched->length = 0;
    table_for_each (link, &replica->session.touched)
        buffer_put_varint(touched, link->key);
    session_free(replica);
    if (for_lease && replica->vouch.wants_ping && replica->boot > replica->session.pinged_at) {
        replica->vouch.wants_ping = false;
        replica->vouch.stamp = replica->vouch.stamp ?: replica->boot;
    }
    if (for_lease) {
        replica->session.pinged_at = replica->boot;
        replica->session.pinged_channel = replica->zab.channel;
    }
    replica_send(replica, replica->zab.leader,
                 (struct message){MESSAGE_PING, .zxid = replica->session.id,
                                  .number = for_lease ? replica->boot : 0,
                                  .body = buffer_slice(touched)});
}

void session_flush(struct replica *replica)
{
    if (replica->mount)
        keep_session(replica);
    tend_vouch(replica);
    if (replica->zab.leader != 0)
        ping(replica);
}
