/* The leader's judgement of time: which sessions have been silent for too long, whose leases it may
 * extend, and which TTL and container nodes are due. */
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/replica/internal.h"
#include "engine/closing.h"
#include "engine/keys.h"

struct life {
    struct table_link link;
    struct list in_closing;
    uint64_t deadline;
    bool ending; /* its close is in the log, so no sign of life can save it */
};

static struct life *find_life(const struct replica *replica, uint64_t session)
{
    struct table_link *link = table_find(&replica->leading.lives, session);
    return link != NULL ? CONTAINER_OF(link, struct life, link) : NULL;
}

static struct life *need_life(struct replica *replica, uint64_t session)
{
    struct life *life = find_life(replica, session);
    if (life == NULL) {
        life = allocate(sizeof *life);
        table_insert(&replica->leading.lives, &life->link, session);
    }
    return life;
}

static void forget_life(struct replica *replica, struct life *life)
{
    table_remove(&replica->leading.lives, &life->link);
    list_remove(&life->in_closing);
    free(life);
}

static void note_closing(struct replica *replica, uint64_t session)
{
    struct life *life = need_life(replica, session);
    life->ending = true;
    list_append(&replica->leading.closing, &life->in_closing);
}

static void renew(struct replica *replica, const struct session *session)
{
    if (session == NULL || !replica->leading.judging)
        return;
    struct life *life = need_life(replica, session->id);
    /* A shorter timeout does not cut short a lease that was given under the longer one. */
    uint64_t deadline = replica->zab.now + session->timeout_ms * MILLISECOND;
    if (deadline > life->deadline)
        life->deadline = deadline;
    if (life->deadline < replica->leading.next_expiry)
        replica->leading.next_expiry = life->deadline;
}

void expiry_changed(struct replica *replica, const struct change *change)
{
    if (change->kind == CHANGE_SESSION_OPENED || change->kind == CHANGE_SESSION_MOVED) {
        renew(replica, change->session);
    } else if (change->kind == CHANGE_SESSION_ENDING && replica->leading.judging) {
        if (tree_closing_session(replica->tree, change->session->id) != NULL)
            note_closing(replica, change->session->id);
        else
            forget_life(replica, need_life(replica, change->session->id));
    }
}

void expiry_free(struct replica *replica)
{
    table_for_each (link, &replica->leading.lives)
        free(CONTAINER_OF(link, struct life, link));
    table_free(&replica->leading.lives);
    replica->leading.lives = (struct table){0};
    list_init(&replica->leading.closing);
    replica->leading.judging = false;
}

bool expiry_spares(const struct replica *replica, uint64_t session)
{
    const struct life *life = find_life(replica, session);
    return replica->leading.judging && (session == 0 || (life != NULL && !life->ending));
}

bool expiry_pinged(struct replica *replica, uint32_t member, const struct message *ping)
{
    struct reader touched = reader_of(ping->body);
    while (touched.rest.length > 0)
        renew(replica, tree_session(replica->tree, reader_varint(&touched)));
    renew(replica, tree_session(replica->tree, ping->zxid));

    /* An older ping is kept, or on a slow link none would ever be answered. */
    struct guest *guest = proposals_guest(replica, member);
    if (ping->number != 0 && (guest->ping.stamp == 0 || guest->ping.session != ping->zxid)) {
        guest->ping.stamp = ping->number;
        guest->ping.session = ping->zxid;
        guest->ping.commit = replica->zab.commit;
        guest->ping.round = zab_confirm(&replica->zab);
    }
    return !touched.failed;
}

/* A later leader starts a full timeout after the round, and so after the ping was sent. */
static void answer_ping(struct replica *replica, struct guest *guest)
{
    if (guest->ping.stamp == 0 || tree_zxid(replica->tree) < guest->ping.commit ||
        zab_confirmed(&replica->zab) < guest->ping.round)
        return;
    struct message pong = {MESSAGE_PONG, .zxid = guest->ping.session,
                           .commit = replica->leading.last_close, .number = guest->ping.stamp};
    guest->ping.stamp = 0;
    if (expiry_spares(replica, pong.zxid))
        replica_send(replica, guest->id, pong);
}

static void expire(struct replica *replica, struct life *life)
{
    const struct session *session = tree_session(replica->tree, life->link.key);
    life->ending = proposals_own(replica, session->id, &(struct op){.kind = OP_SESSION_CLOSE});
    if (life->ending)
        replica->leading.last_close = replica->zab.history.last;
    replica->measured.expired_sessions += life->ending;
    if (life->ending && session->key != NULL)
        report(REPORT_INFO,
               "the session of a client with the key %s was silent for %u ms, and is ended",
               session->key->name, session->timeout_ms);
    else if (life->ending && session->mount)
        report(REPORT_INFO, "the session of member %u (%s) was silent for %u ms, and is ended",
               session->origin, session->host, session->timeout_ms);
}

static void expire_silent(struct replica *replica)
{
    replica->leading.next_expiry = UINT64_MAX;
    table_for_each (link, &replica->leading.lives) {
        struct life *life = CONTAINER_OF(link, struct life, link);
        if (!life->ending && replica->zab.now >= life->deadline)
            expire(replica, life);
        if (!life->ending && life->deadline < replica->leading.next_expiry)
            replica->leading.next_expiry = life->deadline;
    }
}

/* One record at a time, so that others' requests go in between. The sessions take turns. */
static void continue_closing(struct replica *replica)
{
    struct list *closing = &replica->leading.closing;
    while (!list_is_empty(closing) && tree_zxid(replica->tree) >= replica->leading.closed_zxid) {
        struct life *life = CONTAINER_OF(closing->next, struct life, in_closing);
        if (tree_closing_session(replica->tree, life->link.key) == NULL) {
            forget_life(replica, life);
            continue;
        }
        if (!proposals_own(replica, life->link.key, &(struct op){.kind = OP_SESSION_CLOSE}))
            return;
        replica->leading.closed_zxid = replica->zab.history.last;
        list_append(closing, list_pop(closing));
    }
}

static void reap(void *context, uint64_t node)
{
    struct replica *replica = context;
    if (proposals_own(replica, 0, &(struct op){.kind = OP_REAP, .target.base = node}))
        replica->leading.reaped_zxid = replica->zab.history.last;
}

static void begin_judging(struct replica *replica)
{
    replica->leading.judging = true;
    replica->leading.reaped_zxid = 0;
    replica->leading.last_close = tree_zxid(replica->tree);
    replica->leading.closed_zxid = 0;
    const struct session *session = NULL;
    while ((session = tree_next_session(replica->tree, session)) != NULL) {
        if (tree_closing_session(replica->tree, session->id) != NULL)
            note_closing(replica, session->id);
        else
            renew(replica, session);
    }
}

void expiry_flush(struct replica *replica)
{
    /* Until then the tree may lack sessions, or the closes that an earlier leader proposed. */
    if (!zab_is_serving(&replica->zab))
        return;
    if (!replica->leading.judging)
        begin_judging(replica);
    list_for_each (link, &replica->leading.guests)
        answer_ping(replica, CONTAINER_OF(link, struct guest, link));

    uint64_t now = replica->zab.now;
    if (replica->ticking && now >= replica->leading.next_expiry)
        expire_silent(replica);
    continue_closing(replica);
    if (now >= replica->leading.next_reap &&
        tree_zxid(replica->tree) >= replica->leading.reaped_zxid) {
        replica->leading.next_reap = now + REAP_PERIOD;
        tree_each_due(replica->tree, replica->zab.wall_ms, REAP_EFFORT, reap, replica);
    }
}
