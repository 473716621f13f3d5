/* Reads that see every change. A read first learns its read point, a zxid that no finished change
 * is beyond, and then waits for the tree to reach that. Under a read lease the member knows the
 * point by itself. Otherwise it asks the leader with a barrier, whose answer may bring a lease.
 *
 * One barrier is out at a time, and all the reads that came before it share it. barriers.c and
 * zab/leases.c are the leader's side, and docs/replication.md says why this is safe. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/replica/internal.h"

struct read {
    struct list link;
    struct request *request;
    uint64_t since;   /* by zab.now */
    uint64_t barrier; /* the first that was sent after it came */
    uint64_t point;
};

static struct read *first_of(struct list *head)
{
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct read, link);
}

void reads_init(struct replica *replica)
{
    list_init(&replica->reads.asking);
    list_init(&replica->reads.applying);
}

/* With a role the member is readable and its mount has had a session, so a call that passes a
 * barrier can go on to write. But the role outlasts a planned election, and a new leader does not
 * yet know what is committed. */
static bool has_quorum(const struct replica *replica)
{
    return replica->service.role != ROLE_LOOKING && zab_is_serving(&replica->zab);
}

/* No other member can be elected, so this one needs no lease. */
static bool is_only_voter(const struct zab *zab)
{
    return zab->state == ZAB_LEADING && zab->quorum == 1 && zab->counts &&
           zab->commit >= zab->current.zxid;
}

uint64_t reads_lease_left(const struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    if (!has_quorum(replica))
        return 0;
    if (is_only_voter(zab))
        return UINT64_MAX;
    if (replica->reads.lease_channel != zab->channel ||
        members_find(&zab->current.members, zab->options.id) == NULL)
        return 0;
    /* The process may have been paused since the turn began. */
    uint64_t now = replica->platform->boot_us(replica->platform);
    return replica->reads.lease_end > now ? replica->reads.lease_end - now : 0;
}

/* Only while the lease runs. */
static uint64_t local_point(const struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    uint64_t received = zab->state == ZAB_LEADING ? zab->commit : zab->following.matched;
    return MAX(received, replica->reads.lease_point);
}

/* Only a read renews the lease, so an idle member costs writers nothing. */
static bool use_lease(struct replica *replica)
{
    uint64_t left = reads_lease_left(replica);
    replica->reads.renewal_due |= left <= replica->reads.lease_length / 2;
    return left > 0;
}

bool reads_is_current(struct service *service)
{
    struct replica *replica = replica_of(service);
    bool current = use_lease(replica) && tree_zxid(replica->tree) >= local_point(replica);
    replica->measured.local_reads += current;
    return current;
}

void reads_sync(struct service *service, struct request *request)
{
    struct replica *replica = replica_of(service);
    struct read *read = allocate(sizeof *read);
    read->request = request;
    read->since = replica->zab.now;
    read->barrier = replica->reads.barrier + 1;
    list_append(&replica->reads.asking, &read->link);
    replica->reads.arrived = true;
}

/* The reads that came before the barrier numbered `barrier` now know their point. */
static void give_point(struct replica *replica, uint64_t barrier, uint64_t point)
{
    struct read *read;
    while ((read = first_of(&replica->reads.asking)) != NULL && read->barrier <= barrier) {
        read->point = point;
        list_remove(&read->link);
        list_append(&replica->reads.applying, &read->link);
    }
}

/* A lease counts from the asking and is renewed half way, so it must last for some barriers. On a
 * link too slow for that it would only hold up writers. */
static uint64_t wanted_length(uint64_t barrier_time)
{
    if (2 * barrier_time > ZAB_LEASE_LIMIT)
        return 0;
    return MIN(MAX(3 * barrier_time, READ_LEASE_LEAST), ZAB_LEASE_LIMIT);
}

static bool barrier_is_out(const struct replica *replica)
{
    return replica->reads.unanswered && replica->reads.channel == replica->zab.channel;
}

static void send_barrier(struct replica *replica)
{
    const struct zab *zab = &replica->zab;
    replica->reads.unanswered = true;
    replica->reads.channel = zab->channel;
    /* Not read afresh: a leader dates its own lease by this turn's time, and the two must agree. */
    replica->reads.sent_at = replica->boot;
    replica->reads.lease_length = wanted_length(replica->reads.barrier_time);
    replica_send(replica, zab->leader,
                 (struct message){MESSAGE_BARRIER, .zxid = zab->following.matched,
                                  .number = ++replica->reads.barrier,
                                  .lease = replica->reads.lease_length});
}

void reads_answered(struct replica *replica, const struct message *answer)
{
    if (!barrier_is_out(replica) || answer->number != replica->reads.barrier)
        return;
    replica->reads.unanswered = false;
    give_point(replica, answer->number, answer->commit);

    /* One slow answer, as after a pause, should not make writers wait through a long lease. */
    uint64_t took = replica->boot - replica->reads.sent_at;
    replica->reads.barrier_time = MIN(took, replica->reads.barrier_time + READ_LEASE_LEAST / 4);
    histogram_add(&replica->measured.barriers, took);
    if (answer->lease == 0)
        return;
    replica->reads.lease_end = replica->reads.sent_at + answer->lease;
    replica->reads.lease_point = answer->commit;
    replica->reads.lease_channel = replica->zab.channel;
    replica->measured.read_leases++;
}

void reads_ask(struct replica *replica)
{
    replica->reads.arrived = false;
    if (!list_is_empty(&replica->reads.asking) && use_lease(replica))
        give_point(replica, UINT64_MAX, local_point(replica));
    bool wanted = replica->reads.renewal_due || !list_is_empty(&replica->reads.asking);
    replica->reads.renewal_due = false;
    if (wanted && has_quorum(replica) && !barrier_is_out(replica))
        send_barrier(replica);
}

static void finish_first(struct replica *replica, struct list *reads, enum error error)
{
    struct read *read = CONTAINER_OF(list_pop(reads), struct read, link);
    struct request *request = read->request;
    free(read);
    replica->measured.failed_reads += error != ERROR_NONE;
    request->done(request, &(struct result){.error = error, .zxid = tree_zxid(replica->tree)});
}

/* A read that knows its point waits for as long as its member is catching up with that. */
static uint64_t time_waited(const struct replica *replica, const struct read *read)
{
    if (read->point != 0 && has_quorum(replica))
        return replica_starved_for(replica, read->since);
    return replica->zab.now - read->since;
}

/* With a quorum the links may be slow, or this member's own disk. */
static void fail_overdue(struct replica *replica, struct list *reads, uint64_t patience,
                         enum error error)
{
    if (!has_quorum(replica) || patience < QUORUM_WAIT)
        patience = QUORUM_WAIT;
    struct read *read;
    while ((read = first_of(reads)) != NULL && time_waited(replica, read) >= patience)
        finish_first(replica, reads, has_quorum(replica) ? error : ERROR_NO_QUORUM);
}

void reads_finish(struct replica *replica)
{
    struct read *read;
    while ((read = first_of(&replica->reads.applying)) != NULL &&
           tree_zxid(replica->tree) >= read->point)
        finish_first(replica, &replica->reads.applying, ERROR_NONE);
    fail_overdue(replica, &replica->reads.applying, replica_session_timeout(replica),
                 ERROR_TIMED_OUT);
    fail_overdue(replica, &replica->reads.asking,
                 BARRIER_WAIT_TIMEOUTS * replica->zab.options.timeout, ERROR_NO_QUORUM);
}

bool reads_are_due(const struct replica *replica)
{
    bool unasked = !list_is_empty(&replica->reads.asking) && !barrier_is_out(replica);
    return replica->reads.arrived || replica->reads.renewal_due || (unasked && has_quorum(replica));
}

bool reads_fail_one(struct replica *replica)
{
    struct list *reads = &replica->reads.applying;
    if (list_is_empty(reads))
        reads = &replica->reads.asking;
    if (list_is_empty(reads))
        return false;
    finish_first(replica, reads, ERROR_NO_QUORUM);
    return true;
}
