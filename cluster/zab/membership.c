/* Changing who the members are. A request only records what is wanted. The leader then moves the
 * seats towards that by steps, each committed before the next, and each so small that any majority
 * before it meets any majority after it. */
#include "cluster/zab/internal.h"

bool membership_counts(const struct configuration *configuration, uint32_t id, uint64_t disk)
{
    const struct member *member = members_find(&configuration->members, id);
    return member != NULL && member->seated &&
           (member->disk == disk || configuration->cluster == 0);
}

void membership_recount(struct zab *zab)
{
    size_t seats = members_seats(&zab->current.members);
    zab->quorum = zab_is_founded(zab) ? seats / 2 + 1 : seats;
    zab->counts = membership_counts(&zab->current, zab->options.id, zab->options.disk);
    for_each_peer (peer, zab) {
        peer->counts =
            peer_is_usable(zab, peer) && membership_counts(&zab->current, peer->id, peer->disk);
        if (members_find(&zab->current.members, peer->id) != NULL) {
            if (peer_is_dismissed(peer))
                peer->follower = (struct follower){.heard_at = zab->now};
            peer->served_until = UINT64_MAX;
        } else if (peer->served_until == UINT64_MAX) {
            peer->served_until = zab->current.zxid;
        }
    }
}

static void write_configuration(struct zab *zab, struct configuration *next)
{
    next->zxid = next->founding ? zab->leading.first : zab->history.last + 1;
    struct buffer body = {0};
    configuration_encode(&body, next);
    leader_write(zab, RECORD_CONFIGURATION, buffer_slice(&body));
    buffer_free(&body);
}

static struct configuration next_configuration(const struct zab *zab)
{
    return (struct configuration){.cluster = zab->current.cluster, .members = zab->current.members};
}

void membership_found(struct zab *zab)
{
    struct configuration next = next_configuration(zab);
    bool restored = zab_is_restored(zab);
    next.cluster = zab->actions->random(zab) | 1;
    next.founding = true;
    next.root = zab->options.open_root && !restored ? ROOT_OPEN_STICKY : ROOT_CLOSED;
    for (size_t i = 0; i < next.members.count; i++) {
        struct member *member = &next.members.list[i];
        if (member->id == zab->options.id)
            member->disk = zab->options.disk;
        else if (restored) /* they are seated once they have the tree */
            member->seated = false;
        else if (member->seated)
            member->disk = zab_peer(zab, member->id)->disk;
    }
    write_configuration(zab, &next);
}

/* The disk that the member has now, if it is in touch; or 0. */
static uint64_t present_disk(const struct zab *zab, uint32_t id)
{
    if (id == zab->options.id)
        return zab->options.disk;
    const struct peer *peer = zab_peer(zab, id);
    return peer != NULL && (peer->follower.progress == PROGRESS_UNKNOWN || leader_hears(zab, peer))
               ? peer->disk
               : 0;
}

static bool is_voting(const struct zab *zab, const struct member *member)
{
    return member->seated && member->disk != 0 && present_disk(zab, member->id) == member->disk;
}

static bool wants_seat(const struct member *member)
{
    return !member->observer && !member->leaving;
}

static bool is_caught_up(const struct zab *zab, uint32_t id)
{
    const struct peer *peer = zab_peer(zab, id);
    return id == zab->options.id ||
           (peer != NULL && leader_hears(zab, peer) && peer->follower.acked >= zab->current.zxid &&
            peer->follower.acked >= zab->leading.caught_up);
}

/* A seat never goes from one disk straight to another. Votes that the old disk gave may still be
 * on their way, so the seat is first vacated, which a majority must commit without it. */
static bool step_towards_seat(const struct zab *zab, struct member *member)
{
    uint64_t disk = present_disk(zab, member->id);
    if (!wants_seat(member) || disk == 0 || disk == member->disk)
        return false;
    if (member->disk != 0) {
        /* Until it answers, the link may be a dead one to an even older disk. */
        member->disk = 0;
        return zab_peer(zab, member->id)->follower.progress >= PROGRESS_STREAMING;
    }
    if (!is_caught_up(zab, member->id))
        return false;
    member->seated = true;
    member->disk = disk;
    return true;
}

/* Not while a newcomer is catching up, and never so that too few voters would be left in touch. */
static bool may_unseat(const struct zab *zab, const struct member *leaver)
{
    const struct members *members = &zab->current.members;
    size_t voting = 0;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        if (wants_seat(member) && !member->seated && present_disk(zab, member->id) != 0)
            return false;
        voting += member != leaver && is_voting(zab, member);
    }
    return voting > (members_seats(members) - 1) / 2;
}

static bool may_change(const struct zab *zab)
{
    return zab->commit >= zab->current.zxid && zab_may_propose(zab);
}

static void write_step(struct zab *zab, const struct member *member)
{
    struct configuration next = next_configuration(zab);
    if (member->leaving && !member->seated)
        members_remove(&next.members, member->id);
    else
        members_put(&next.members, member);
    write_configuration(zab, &next);
}

/* Members that format 1 stored have no election port, without which Curator cannot read them. */
static void mend_election_port(struct zab *zab)
{
    const struct members *members = &zab->current.members;
    for (size_t i = 0; i < members->count; i++) {
        if (members->list[i].election_port != 0)
            continue;
        struct member changed = members->list[i];
        if (member_choose_election_port(&changed)) {
            write_step(zab, &changed);
            return;
        }
    }
}

void membership_step(struct zab *zab)
{
    const struct members *members = &zab->current.members;
    const struct member *leaver = NULL;
    if (!may_change(zab) || !zab->counts)
        return;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        if (wants_seat(member) && !is_voting(zab, member)) {
            struct member changed = *member;
            if (step_towards_seat(zab, &changed)) {
                write_step(zab, &changed);
                return;
            }
        } else if (!wants_seat(member) && member->seated && may_unseat(zab, member) &&
                   (leaver == NULL || leaver->id == zab->options.id)) {
            leaver = member;
        }
    }
    if (leaver != NULL) {
        struct member changed = *leaver;
        changed.seated = false;
        changed.disk = 0;
        write_step(zab, &changed);
    } else {
        mend_election_port(zab);
    }
}

/* A newcomer that is not in touch gets no seat, so it weighs neither way. */
static bool check_quorum(const struct zab *zab, const struct members *members,
                         struct failure *failure)
{
    size_t seats = 0;
    size_t present = 0;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        bool in_touch = present_disk(zab, member->id) != 0;
        seats += wants_seat(member) && (member->seated || in_touch);
        present += wants_seat(member) && in_touch;
    }
    return present > seats / 2 ||
           failure_set(failure,
                       "the cluster would lose its quorum, with %zu of %zu voters in touch; start "
                       "the others, or remove those first",
                       present, seats > 0 ? seats : members_voters(members));
}

static bool record_wishes(struct members *members, const struct members *wanted,
                          struct failure *failure)
{
    for (size_t i = members->count; i-- > 0;) {
        struct member *member = &members->list[i];
        member->leaving = members_find(wanted, member->id) == NULL;
        if (member->leaving && !member->seated)
            members_remove(members, member->id);
    }
    for (size_t i = 0; i < wanted->count; i++) {
        struct member member = wanted->list[i];
        const struct member *old = members_find(members, member.id);
        member.leaving = false;
        member.seated = old != NULL && old->seated;
        member.disk = old != NULL ? old->disk : 0;
        if (!members_put(members, &member))
            return failure_set(failure, "a cluster has at most %d members", MEMBERS_LIMIT);
    }
    return members_voters(members) > 0 || failure_set(failure, "no voter would be left");
}

enum error zab_reconfigure(struct zab *zab, const struct members *wanted, struct failure *failure)
{
    if (!may_change(zab)) {
        failure_set(failure, "another change of members is being made; try again");
        return ERROR_WOULD_BLOCK;
    }
    struct configuration next = next_configuration(zab);
    if (!record_wishes(&next.members, wanted, failure))
        return ERROR_BAD_ARGUMENTS;
    if (!check_quorum(zab, &next.members, failure))
        return ERROR_NO_QUORUM;
    write_configuration(zab, &next);
    return ERROR_NONE;
}
