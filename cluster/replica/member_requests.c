/* Asking the leader for a change of members, and waiting until this member's tree shows it. They go
 * one at a time, in the order of asking. */
#include <stdlib.h>

#include "cluster/replica/internal.h"

struct member_change {
    struct list link;
    struct member_request *request;
    struct buffer body;
    uint64_t serial;
    uint64_t since;
    uint64_t channel;
    uint32_t leader; /* that it was last sent to; 0 if it never was, or was turned away as busy */
    uint32_t epoch;  /* that leader's */
    bool repeated;
    uint64_t zxid; /* of its record, once the leader has accepted it */
    bool recorded;
    enum error error;
    struct failure why;
};

static struct member_change *first_change(struct replica *replica)
{
    if (list_is_empty(&replica->changes))
        return NULL;
    return CONTAINER_OF(replica->changes.next, struct member_change, link);
}

void member_requests_add(struct service *service, struct member_request *request)
{
    struct replica *replica = replica_of(service);
    struct member_change *change = allocate(sizeof *change);
    change->request = request;
    change->serial = ++replica->change_serial;
    change->since = replica->zab.now;
    buffer_put_varint(&change->body, request->action);
    buffer_put_counted(&change->body, request->joining);
    buffer_put_counted(&change->body, request->leaving);
    buffer_put_counted(&change->body, request->members);
    if (change->body.length > CHUNK_BYTES) {
        change->error = ERROR_BAD_ARGUMENTS;
        failure_set(&change->why, "the list of members is too long");
    }
    list_append(&replica->changes, &change->link);
    replica->busy = true;
}

bool member_requests_answered(struct replica *replica, const struct message *changed)
{
    struct reader reader = reader_of(changed->body);
    enum error error = reader_bounded(&reader, ERROR_COUNT - 1);
    struct member_change *change = first_change(replica);
    if (reader.failed || change == NULL || change->serial != changed->number)
        return !reader.failed;
    failure_set(&change->why, "%.*s", SLICE_FORMAT(reader.rest));
    if (error == ERROR_WOULD_BLOCK)
        change->leader = 0;
    else
        change->error = error;
    change->zxid = changed->zxid;
    replica->busy |= change->error != ERROR_NONE;
    return true;
}

static void finish(struct replica *replica, struct member_change *change)
{
    list_remove(&change->link);
    replica->busy = true;
    change->request->done(change->request, change->error, change->why.message);
    buffer_free(&change->body);
    free(change);
}

static void give_up(struct member_change *change)
{
    if (change->leader != 0 || change->repeated) {
        change->error = ERROR_TIMED_OUT;
        failure_set(&change->why, "the change was sent but is not complete; see quorumfs status");
    } else if (change->why.message[0] != '\0') {
        change->error = ERROR_WOULD_BLOCK;
    } else {
        change->error = ERROR_NO_QUORUM;
        failure_set(&change->why, "there is no quorum; start a majority of the voters");
    }
}

bool member_requests_fail_one(struct replica *replica)
{
    struct member_change *change = first_change(replica);
    if (change == NULL)
        return false;
    give_up(change);
    finish(replica, change);
    return true;
}

static void send_if_due(struct replica *replica, struct member_change *change)
{
    const struct zab *zab = &replica->zab;
    bool due = change->leader != 0 ? change->channel != zab->channel
                                   : change->epoch == 0 || replica->ticking;
    if (!due || !zab_is_serving(zab))
        return;
    change->repeated |= change->leader != 0;
    change->channel = zab->channel;
    change->leader = zab->leader;
    change->epoch = zab->promise.epoch;
    change->zxid = 0;
    replica_send(replica, zab->leader,
                 (struct message){MESSAGE_CHANGE, change->repeated ? MESSAGE_REPEATED : 0,
                                  .zxid = change->request->from_config, .number = change->serial,
                                  .body = buffer_slice(&change->body)});
}

/* A newcomer that is away or far behind is not waited for: the leader seats it when it can. */
static bool seats_have_settled(struct replica *replica, struct member_change *change, bool late)
{
    const struct members *members = &replica->applied.members;
    const struct member *unseated = NULL;
    bool removed = members_find(members, replica->service.member_id) == NULL;
    for (size_t i = 0; i < members->count && !removed; i++) {
        const struct member *member = &members->list[i];
        bool wants_seat = !member->observer && !member->leaving;
        if (wants_seat == member->seated)
            continue;
        bool coming = zab_standing(&replica->zab, member->id).live ||
                      replica->zab.now - change->since < DIAL_WAIT;
        if (member->seated || (coming && !late))
            return false;
        unseated = member;
    }
    size_t voters = members_voters(members);
    change->why.message[0] = '\0';
    if (unseated != NULL)
        failure_set(&change->why, "member %u gets its vote once it is running and has caught up",
                    unseated->id);
    else if (voters % 2 == 0)
        failure_set(&change->why, "%zu voters survive no more failures than %zu; use an odd number",
                    voters, voters - 1);
    return true;
}

static bool is_complete(struct replica *replica, struct member_change *change, bool late)
{
    const struct zab *zab = &replica->zab;
    if (change->request->action == MEMBER_STEP_DOWN)
        return change->leader != 0 && zab->leader != change->leader && zab_is_serving(zab);
    /* Only a later record of the same epoch proves that this one was not overwritten. */
    uint64_t applied = replica->applied.zxid;
    change->recorded |= change->zxid != 0 && applied >= change->zxid &&
                        zxid_epoch(applied) == zxid_epoch(change->zxid);
    return change->recorded && seats_have_settled(replica, change, late);
}

void member_requests_flush(struct replica *replica)
{
    struct member_change *change = first_change(replica);
    if (change == NULL)
        return;
    uint64_t waited = replica->zab.now - change->since;
    bool late = waited >= QUORUM_WAIT + (change->epoch != 0 ? replica_session_timeout(replica) : 0);
    if (change->error != ERROR_NONE || is_complete(replica, change, late))
        finish(replica, change);
    else if (late)
        member_requests_fail_one(replica);
    else if (!change->recorded)
        send_if_due(replica, change);
}
