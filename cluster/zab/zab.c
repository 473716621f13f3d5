/* Links, the dispatch of messages, and the turn. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/zab/internal.h"

void zab_init(struct zab *zab, const struct zab_actions *actions, const struct zab_options *options,
              uint64_t zxid, const struct configuration *configuration)
{
    *zab = (struct zab){
        .actions = actions,
        .options = *options,
        .heartbeat = options->timeout / HEARTBEATS_PER_TIMEOUT,
        .durable = zxid,
        .commit = zxid,
        .delivered = zxid,
        .current = *configuration,
    };
    list_init(&zab->peers);
    history_reset(&zab->history, zxid);
}

void zab_start(struct zab *zab, struct promise promise, uint64_t commit,
               const struct members *first_members)
{
    uint32_t last_epoch = zxid_epoch(zab->history.last);
    if (promise.epoch < last_epoch)
        promise = (struct promise){.epoch = last_epoch};
    zab_promise(zab, promise.epoch, promise.member);
    if (log_contains(zab, commit))
        log_commit(zab, commit);
    /* If this is the only copy of a founding that came to nothing, it would stop the next. */
    if (zab->current.founding && zab->commit < zab->current.zxid &&
        !membership_counts(&zab->current, zab->options.id, zab->options.disk))
        log_truncate(zab, zab->commit);
    if (!zab_is_founded(zab)) {
        struct members *members = &zab->current.members;
        *members = *first_members;
        for (size_t i = 0; i < members->count; i++)
            members->list[i].seated = !members->list[i].observer;
    }
    membership_recount(zab);
    leases_start(zab);
    election_begin(zab, NULL);
}

void zab_free(struct zab *zab)
{
    list_for_each (link, &zab->peers)
        free(CONTAINER_OF(link, struct peer, link));
    history_free(&zab->history);
    buffer_free(&zab->unstored);
    buffer_free(&zab->following.standings);
    buffer_free(&zab->head);
    buffer_free(&zab->body);
}

void zab_set_time(struct zab *zab, uint64_t now)
{
    CHECK(now >= zab->now);
    zab->now = now;
}

void zab_set_wall_time(struct zab *zab, int64_t wall_ms)
{
    zab->wall_ms = wall_ms;
}

void zab_set_short_of_room(struct zab *zab, bool short_of_room)
{
    zab->short_of_room = short_of_room;
}

void zab_excuse_silence(struct zab *zab, uint64_t duration)
{
    if (zab->now + duration > zab->patient_until)
        zab->patient_until = zab->now + duration;
}

void zab_retire(struct zab *zab)
{
    zab->retiring = true;
    if (zab->state == ZAB_LEADING)
        zab_hand_over(zab);
}

void zab_promise(struct zab *zab, uint32_t epoch, uint32_t member)
{
    if (epoch != zab->promise.epoch) {
        zab->channel++;
        zab->following.matched = 0;
    }
    zab->election.answer_due = false;
    zab->promise = (struct promise){epoch, member};
    zab->promise_ticket = zab->actions->save_promise(zab);
}

static struct peer *find_linked(const struct zab *zab, uint32_t member)
{
    for_each_peer (peer, zab)
        if (peer->id == member)
            return peer;
    return NULL;
}

bool peer_is_usable(const struct zab *zab, const struct peer *peer)
{
    return peer->disk != 0 &&
           (peer->cluster == 0 || !zab_is_founded(zab) || peer->cluster == zab->current.cluster);
}

struct peer *zab_peer(const struct zab *zab, uint32_t member)
{
    struct peer *peer = find_linked(zab, member);
    return peer != NULL && peer_is_usable(zab, peer) ? peer : NULL;
}

void zab_send(struct zab *zab, uint32_t member, struct message message)
{
    if (find_linked(zab, member) == NULL)
        return;
    message.epoch = zab->promise.epoch;
    zab->head.length = 0;
    message_encode_head(&zab->head, &message);
    zab->actions->send(zab, member, buffer_slice(&zab->head), message.body);
}

void zab_greet(struct zab *zab, uint32_t member)
{
    struct buffer body = {0};
    buffer_put_u64(&body, zab->current.cluster);
    buffer_put_u64(&body, zab->options.disk);
    zab_send(zab, member,
             (struct message){MESSAGE_HELLO, .commit = zab->options.memory_limit,
                              .number = MESSAGE_VERSION, .body = buffer_slice(&body)});
    buffer_free(&body);
}

void zab_link_up(struct zab *zab, uint32_t member)
{
    CHECK(member != zab->options.id && find_linked(zab, member) == NULL);
    struct peer *peer = allocate(sizeof *peer);
    peer->id = member;
    list_append(&zab->peers, &peer->link);
    zab_greet(zab, member);
}

void zab_link_down(struct zab *zab, uint32_t member)
{
    struct peer *peer = find_linked(zab, member);
    if (peer == NULL)
        return;
    leases_link_down(zab, peer);
    list_remove(&peer->link);
    free(peer);
    /* After a restart it may ask for the same epoch with a shorter log, so no answer is kept. */
    if (zab->promise.member == member)
        zab->election.answer_due = false;
    if (zab->leader == member || zab->promise.member == member)
        zab->channel++;
    if (zab->leader == member || (zab->state == ZAB_PROMISED && zab->promise.member == member))
        election_begin(zab, "closed its connection");
}

static bool greeted(struct zab *zab, struct peer *peer, const struct message *hello)
{
    struct reader reader = reader_of(hello->body);
    uint64_t cluster = reader_u64(&reader);
    uint64_t disk = reader_u64(&reader);
    bool first = peer->disk == 0;
    if (hello->number != MESSAGE_VERSION || !reader_finished(&reader) || disk == 0 ||
        (!first && (disk != peer->disk || peer->cluster != 0)))
        return false;
    peer->cluster = cluster;
    peer->disk = disk;
    peer->memory_limit = hello->commit;
    membership_recount(zab);
    if (first && peer_is_usable(zab, peer)) {
        peer->follower.heard_at = zab->now;
        election_link_up(zab, peer);
    }
    return true;
}

static enum zab_outcome outcome_of(bool well_formed)
{
    return well_formed ? ZAB_HANDLED : ZAB_MALFORMED;
}

static enum zab_outcome receive_from_leader(struct zab *zab, struct peer *peer,
                                            const struct message *message)
{
    if (zab_is_restored(zab))
        return ZAB_HANDLED;
    if (message->epoch < zab->promise.epoch) {
        if (message->type == MESSAGE_BEAT)
            zab_send(zab, peer->id, (struct message){.type = MESSAGE_OUTDATED});
        return ZAB_HANDLED;
    }
    if (message->epoch == zab->promise.epoch && zab->leader != 0 && zab->leader != peer->id)
        return ZAB_MALFORMED;
    follower_heard(zab, peer->id, message->epoch);
    switch (message->type) {
    case MESSAGE_BEAT:
        follower_beat(zab, message);
        return ZAB_HANDLED;
    case MESSAGE_APPEND:
        return outcome_of(follower_append(zab, message));
    case MESSAGE_TAKE_OVER:
        if (zab->counts && !zab->retiring)
            election_campaign(zab, true);
        return ZAB_HANDLED;
    default:
        return ZAB_FOR_OWNER;
    }
}

static enum zab_outcome receive_as_leader(struct zab *zab, struct peer *peer,
                                          const struct message *message)
{
    if (zab->state != ZAB_LEADING || message->epoch != zab->promise.epoch ||
        peer_is_dismissed(peer))
        return ZAB_HANDLED;
    peer->follower.heard_at = zab->now;
    if (message->type == MESSAGE_FOLLOW)
        return outcome_of(leader_followed(zab, peer, message));
    if (message->type == MESSAGE_ACK)
        return outcome_of(leader_acked(zab, peer, message));
    return ZAB_FOR_OWNER;
}

enum zab_outcome zab_receive(struct zab *zab, uint32_t member, const struct message *message)
{
    struct peer *peer = find_linked(zab, member);
    CHECK(peer != NULL);
    if (message->type == MESSAGE_HELLO)
        return outcome_of(greeted(zab, peer, message));
    if (!peer_is_usable(zab, peer))
        return outcome_of(peer->disk != 0);
    if (message_is_from_leader(message->type))
        return receive_from_leader(zab, peer, message);
    if (message_is_to_leader(message->type))
        return receive_as_leader(zab, peer, message);

    if (message->type == MESSAGE_ASK) {
        if (message->number > EPOCH_LIMIT)
            return ZAB_MALFORMED;
        election_asked(zab, peer, message);
    } else if (message->type == MESSAGE_ANSWER) {
        election_answered(zab, peer, message);
    } else if (zab->state == ZAB_LEADING && message->epoch > zab->promise.epoch) {
        /* Its followers will elect it again above that epoch, unless they have a newer leader. */
        election_begin(zab, "met a member with a later epoch");
        zab_promise(zab, message->epoch, 0);
    }
    return ZAB_HANDLED;
}

void zab_hear(struct zab *zab, uint32_t member)
{
    struct peer *peer = zab_peer(zab, member);
    if (zab->state == ZAB_LEADING && peer != NULL)
        peer->follower.heard_at = zab->now;
    else if (zab->leader == member)
        follower_heard(zab, member, zab->promise.epoch);
}

void zab_tick(struct zab *zab)
{
    if (zab->state == ZAB_LEADING)
        leader_tick(zab);
    if (zab->state != ZAB_LEADING)
        election_tick(zab);
}

/* Keeps delivered records for a follower that is a little behind, which spares reading the disk. */
static void trim_tail(struct zab *zab)
{
    uint64_t unwanted = zab->delivered;
    if (zab->state == ZAB_LEADING) {
        for_each_peer (peer, zab) {
            uint64_t sent = peer->follower.sent;
            if (peer->follower.progress == PROGRESS_STREAMING && sent < unwanted &&
                sent >= zab->history.tail_base &&
                history_bytes_after(&zab->history, sent) < ZAB_TAIL_BYTES / 4)
                unwanted = sent;
        }
    }
    history_forget(&zab->history, unwanted);
}

uint64_t zab_flush(struct zab *zab)
{
    zab->leading.more_to_send = false;
    if (zab->state == ZAB_LEADING)
        broadcast_flush(zab);
    else if (zab->state == ZAB_FOLLOWING)
        follower_flush(zab);
    trim_tail(zab);
    if (zab->body.capacity > 2 * zab->options.chunk_bytes)
        buffer_free(&zab->body);
    if (zab_is_serving(zab))
        zab->planned_until = 0;
    if (zab->state != ZAB_LEADING)
        return zab->deadline;
    return zab->leading.more_to_send ? zab->now : MIN(zab->deadline, zab->leading.commit_retry_at);
}

bool zab_is_serving(const struct zab *zab)
{
    if (zab->leader == 0 || zxid_epoch(zab->delivered) != zab->promise.epoch)
        return false;
    return zab->state == ZAB_LEADING || zab->delivered >= zab->following.goal;
}
