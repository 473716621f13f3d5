/* Choosing a leader. A member first asks, in a trial, whether a majority would have it. Only then
 * does it raise its epoch and campaign. A cluster is founded by the same steps, unanimously. */
#include "cluster/zab/internal.h"

#define BACKOFF_LIMIT 3 /* a campaign lasts up to twice as long as the last, this many times */

static uint64_t random_wait(struct zab *zab, uint64_t least)
{
    return zab->now + least + zab->actions->random(zab) % least;
}

static uint64_t campaign_deadline(struct zab *zab)
{
    unsigned doublings = zab->election.failures++;
    return random_wait(zab, zab->options.timeout / 2
                                << (doublings < BACKOFF_LIMIT ? doublings : BACKOFF_LIMIT));
}

/* One whose removal is not yet committed may hold the only log that the rest will vote for. */
static bool may_lead(const struct zab *zab)
{
    if (zab->retiring || zab->promise.epoch == EPOCH_LIMIT)
        return false;
    return zab->counts || (zab->current.zxid > zab->commit && zab->previous.cluster != 0 &&
                           membership_counts(&zab->previous, zab->options.id, zab->options.disk));
}

static void give_up_leader(struct zab *zab, const char *cause)
{
    if (zab->leader != 0) {
        zab->old_leader = zab->leader;
        zab->cause = cause;
    }
    zab->leader = 0;
}

static void be_courteous(struct zab *zab)
{
    zab->election.courteous_until = zab->now + zab->options.timeout;
    zab->election.gave_way_to = 0;
}

void election_begin(struct zab *zab, const char *cause)
{
    give_up_leader(zab, cause);
    zab->state = ZAB_WAITING;
    zab->deadline = zab->now;
    be_courteous(zab);
}

/* Empty once there is a cluster. */
static struct slice first_voters(struct zab *zab)
{
    const struct members *members = &zab->current.members;
    zab->body.length = 0;
    for (size_t i = 0; i < members->count && !zab_is_founded(zab); i++)
        if (members->list[i].seated)
            buffer_put_varint(&zab->body, members->list[i].id);
    return buffer_slice(&zab->body);
}

static bool is_planned(const struct zab *zab)
{
    return zab->state == ZAB_CAMPAIGNING && zab->now < zab->planned_until;
}

static void ask(struct zab *zab, const struct peer *peer)
{
    bool trial = zab->state == ZAB_ASKING;
    zab_send(
        zab, peer->id,
        (struct message){MESSAGE_ASK,
                         (trial ? MESSAGE_TRIAL : 0U) | (is_planned(zab) ? MESSAGE_PLANNED : 0U),
                         .zxid = zab->history.last, .number = zab->promise.epoch + trial,
                         .body = first_voters(zab)});
}

static void ask_everyone(struct zab *zab)
{
    for_each_peer (peer, zab) {
        peer->granted = false;
        /* Those without a vote are told of a planned election too, so that they sit through it. */
        if (peer->counts || is_planned(zab))
            ask(zab, peer);
    }
}

static bool has_majority(const struct zab *zab)
{
    size_t grants = zab->counts;
    for_each_peer (peer, zab)
        grants += peer->counts && peer->granted;
    return grants >= zab->quorum;
}

static void begin_trial(struct zab *zab)
{
    zab->state = may_lead(zab) ? ZAB_ASKING : ZAB_WAITING;
    zab->deadline = random_wait(zab, zab->heartbeat);
    if (zab->state == ZAB_ASKING)
        ask_everyone(zab);
}

void election_campaign(struct zab *zab, bool planned)
{
    if (zab->promise.epoch == EPOCH_LIMIT)
        return;
    zab->planned_until = planned ? zab->now + zab->options.timeout : 0;
    give_up_leader(zab, "called for an election");
    zab->state = ZAB_CAMPAIGNING;
    zab->deadline = campaign_deadline(zab);
    zab_promise(zab, zab->promise.epoch + 1, zab->options.id);
    ask_everyone(zab);
}

void election_link_up(struct zab *zab, struct peer *peer)
{
    be_courteous(zab);
    if (peer->counts && (zab->state == ZAB_ASKING || zab->state == ZAB_CAMPAIGNING))
        ask(zab, peer);
}

static bool accepts_history(struct zab *zab, const struct peer *peer, const struct message *asked)
{
    bool founding = asked->body.length > 0;
    if (!founding)
        return !zab_is_restored(zab) && asked->zxid >= zab->history.last;
    if (zab_is_founded(zab))
        return false;
    if (!slice_equal(asked->body, first_voters(zab)) ||
        (zab_is_restored(zab) && asked->zxid != 0)) {
        zab->election.disagreeing = peer->id;
        return false;
    }
    return zab->history.last == 0;
}

static void answer(struct zab *zab, uint32_t member, uint64_t epoch, uint32_t flags)
{
    zab_send(
        zab, member,
        (struct message){MESSAGE_ANSWER, flags, .number = epoch, .lease = leases_remaining(zab)});
}

/* When a leader dies everyone asks at once. So that the votes do not split, the longest log, and
 * then the lowest id, goes first; but only for a while, since that one may not reach a majority. */
static void trial_asked(struct zab *zab, struct peer *peer, const struct message *asked)
{
    if (zab->leader == peer->id) {
        election_begin(zab, "stepped down");
        zab->deadline = zab->now + zab->heartbeat;
    }
    bool idle = zab->state == ZAB_WAITING || zab->state == ZAB_ASKING;
    bool courteous = idle && zab->now < zab->election.courteous_until;
    bool grant = accepts_history(zab, peer, asked) && idle;
    bool outranks = zab->history.last > asked->zxid ||
                    (zab->history.last == asked->zxid && zab->options.id < peer->id);
    bool competing = zab->state == ZAB_ASKING || (zab->deadline <= zab->now && may_lead(zab));
    if (courteous && outranks && competing) {
        grant = false;
        /* It has no leader now, though it may have had one when it was last asked. */
        if (zab->state == ZAB_ASKING && peer->counts)
            ask(zab, peer);
    }
    grant = grant && asked->number > zab->promise.epoch;
    if (grant && courteous && zab->election.gave_way_to != peer->id) {
        zab->election.gave_way_to = peer->id;
        zab->state = ZAB_WAITING;
        zab->deadline = random_wait(zab, zab->heartbeat);
    }
    answer(zab, peer->id, asked->number, MESSAGE_TRIAL | (grant ? MESSAGE_GRANTED : 0));
}

void election_asked(struct zab *zab, struct peer *peer, const struct message *asked)
{
    if (asked->flags & MESSAGE_TRIAL) {
        trial_asked(zab, peer, asked);
        return;
    }
    uint32_t epoch = (uint32_t)asked->number;
    bool planned = asked->flags & MESSAGE_PLANNED;
    bool promised_to_another = zab->promise.member != 0 && zab->promise.member != peer->id;
    bool available =
        epoch > zab->promise.epoch || (epoch == zab->promise.epoch && !promised_to_another);
    bool content = zab->leader != 0 && zab->leader != peer->id && !planned;
    if (!available || content || !accepts_history(zab, peer, asked)) {
        answer(zab, peer->id, epoch, 0);
        return;
    }
    if (planned)
        zab->planned_until = zab->now + zab->options.timeout;
    give_up_leader(zab, planned ? "called for an election" : "stepped down");
    zab->state = ZAB_PROMISED;
    zab->deadline = random_wait(zab, zab->options.timeout);
    zab_promise(zab, epoch, peer->id);
    zab->election.answer_due = true;
}

void election_answered(struct zab *zab, struct peer *peer, const struct message *answered)
{
    if (zab->state != ZAB_ASKING && zab->state != ZAB_CAMPAIGNING)
        return;
    if (answered->epoch > zab->promise.epoch) {
        zab_promise(zab, answered->epoch, 0);
        begin_trial(zab);
        return;
    }
    leases_hear_of(zab, answered->lease);
    bool trial = zab->state == ZAB_ASKING;
    if (answered->flags == (MESSAGE_GRANTED | (trial ? MESSAGE_TRIAL : 0)) &&
        answered->number == zab->promise.epoch + trial)
        peer->granted = true;
}

void election_tick(struct zab *zab)
{
    bool promise_stored = zab->stored_ticket >= zab->promise_ticket;
    bool in_campaign = zab->state == ZAB_CAMPAIGNING || zab->state == ZAB_PROMISED;
    if (zab->election.answer_due && promise_stored) {
        zab->election.answer_due = false;
        answer(zab, zab->promise.member, zab->promise.epoch, MESSAGE_GRANTED);
    }
    if (zab->state == ZAB_CAMPAIGNING && promise_stored && has_majority(zab)) {
        leader_begin(zab);
        return;
    }
    if (zab->state == ZAB_FOLLOWING && zab->deadline < zab->patient_until)
        zab->deadline = zab->patient_until;
    if (zab->now >= zab->deadline) {
        if (in_campaign && !promise_stored) {
            /* Another election would only queue behind this one on the same slow disk. */
            zab->deadline = zab->now + zab->options.timeout;
            return;
        }
        if (in_campaign || zab->state == ZAB_FOLLOWING)
            election_begin(zab, "timed out");
        begin_trial(zab);
    }
    if (zab->state == ZAB_ASKING && has_majority(zab))
        election_campaign(zab, false);
}
