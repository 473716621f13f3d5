/* This member's own requests, from their submission to their results. Each gets its number when it
 * is first sent, and all that are unanswered go again to each new leader: the engine applies a
 * number once. */
#include <stdlib.h>

#include "cluster/replica/internal.h"
#include "engine/memory.h"

struct pending {
    struct list link;
    struct request *request; /* NULL once it has timed out; its number must still be used up */
    uint64_t number;
    uint64_t submitted; /* by `boot` */
    uint64_t since;     /* it was submitted or, later, first sent */
    enum error refusal;
    bool essential;
    struct memory_need need;
    size_t *share; /* its caller's, of the bytes that wait */
    size_t length;
    char txn[];
};

static struct pending *pending_of(struct list *link)
{
    return CONTAINER_OF(link, struct pending, link);
}

static struct pending *first_of(struct list *head)
{
    return list_is_empty(head) ? NULL : pending_of(head->next);
}

static size_t cost_of(const struct pending *pending)
{
    return sizeof *pending + pending->length;
}

static void begin_incarnation(struct replica *replica)
{
    replica->requests.incarnation = replica->platform->random(replica->platform);
    replica->requests.last_number = 0;
    replica->requests.acknowledged = 0;
    replica->requests.channel = UINT64_MAX;
    replica->requests.attached = false;
}

void requests_init(struct replica *replica)
{
    list_init(&replica->requests.waiting);
    list_init(&replica->requests.sent);
    list_init(&replica->requests.refused);
    begin_incarnation(replica);
}

static bool queue_is_full(const struct replica *replica, size_t share)
{
    size_t all = replica->requests.waiting_bytes;
    return all >= QUEUE_BYTES || (all >= QUEUE_BYTES / 4 && share >= QUEUE_SHARE_BYTES);
}

/* A client mount names its users itself, so its key stands for them all. */
size_t requests_share_of(const struct replica *replica, const struct txn *txn)
{
    struct slice name = txn->pass.key != 0 ? slice_of(&txn->pass.key, sizeof txn->pass.key)
                                           : txn->caller.identities;
    return slice_hash(name, replica->requests.incarnation) % QUEUE_SHARES;
}

void requests_submit(struct service *service, struct request *request, const struct txn *txn)
{
    struct replica *replica = replica_of(service);
    struct buffer *bytes = &replica->scratch;
    enum error refusal = ERROR_NONE;
    bytes->length = 0;
    size_t *share = &replica->requests.shares[requests_share_of(replica, txn)];
    /* A client mount's word is not enough, and it sends a refused request again by itself. */
    if (queue_is_full(replica, *share) && (!request->patient || txn->pass.key != 0)) {
        refusal = ERROR_NO_QUORUM;
        excess_refused_caller("member_queue", &txn->caller);
    } else if (!txn_encode(bytes, txn)) {
        refusal = ERROR_TOO_BIG;
        excess_refused_caller("transaction_size", &txn->caller);
    }

    struct pending *pending = reallocate(NULL, sizeof *pending + bytes->length);
    *pending = (struct pending){
        .request = request,
        .submitted = replica->platform->boot_us(replica->platform),
        .since = replica->zab.now,
        .refusal = refusal,
        .essential = txn_is_essential(txn),
        .share = share,
        .length = bytes->length,
    };
    slice_copy(pending->txn, buffer_slice(bytes));
    if (refusal == ERROR_NONE) {
        pending->need = (struct memory_need){txn_growth(replica->tree, txn), txn_is_locking(txn),
                                             txn->pass.key};
        list_append(&replica->requests.waiting, &pending->link);
        replica->requests.waiting_bytes += cost_of(pending);
        *share += cost_of(pending);
    } else {
        list_append(&replica->requests.refused, &pending->link);
    }
}

static void finish(struct replica *replica, struct pending *pending, const struct result *result)
{
    struct request *request = pending->request;
    pending->request = NULL;
    if (request == NULL)
        return;
    if (replica->boot > pending->submitted)
        histogram_add(&replica->measured.requests, replica->boot - pending->submitted);
    replica->measured.failed_requests += error_is_of_service(result->error);
    if (result->error == ERROR_QUOTA)
        excess_refused("quota", slice_of(pending->txn, pending->length));
    request->done(request, result);
}

static void finish_first_sent(struct replica *replica, const struct result *result)
{
    struct pending *pending = pending_of(list_pop(&replica->requests.sent));
    replica->requests.sent_bytes -= cost_of(pending);
    replica->requests.sent_growth -= pending->need.growth;
    replica->requests.acknowledged = pending->number;
    finish(replica, pending, result);
    free(pending);
}

static void stop_waiting(struct replica *replica, struct pending *pending, struct list *to)
{
    list_remove(&pending->link);
    replica->requests.waiting_bytes -= cost_of(pending);
    *pending->share -= cost_of(pending);
    list_append(to, &pending->link);
}

static void refuse(struct replica *replica, struct pending *pending, enum error refusal)
{
    pending->refusal = refusal;
    stop_waiting(replica, pending, &replica->requests.refused);
}

static bool finish_one_refused(struct replica *replica)
{
    struct list *link = list_pop(&replica->requests.refused);
    if (link == NULL)
        return false;
    finish(replica, pending_of(link), &(struct result){.error = pending_of(link)->refusal});
    free(pending_of(link));
    return true;
}

bool requests_fail_one(struct replica *replica)
{
    if (!list_is_empty(&replica->requests.sent)) {
        finish_first_sent(replica, &(struct result){.error = ERROR_TIMED_OUT});
        return true;
    }
    if (!list_is_empty(&replica->requests.waiting))
        refuse(replica, first_of(&replica->requests.waiting), ERROR_NO_QUORUM);
    return finish_one_refused(replica);
}

static bool is_next_own(struct replica *replica, const struct record *record)
{
    const struct pending *first = first_of(&replica->requests.sent);
    if (first == NULL || record->kind != RECORD_REQUEST)
        return false;
    struct reader reader = reader_of(record->body);
    struct envelope envelope;
    envelope_decode(&reader, &envelope);
    return envelope.origin == replica->service.member_id &&
           envelope.incarnation == replica->requests.incarnation &&
           envelope.number == first->number;
}

void requests_apply(struct replica *replica, const struct record *record)
{
    bool own = is_next_own(replica, record);
    replica->requests.applying = own ? first_of(&replica->requests.sent)->request : NULL;
    const struct result *result = memory_apply(replica, record);
    replica->requests.applying = NULL;
    if (own && result != NULL)
        finish_first_sent(replica, result);
}

static uint64_t next_in_tree(const struct replica *replica)
{
    return tree_next_request(replica->tree, replica->service.member_id,
                             replica->requests.incarnation);
}

static void take_stored_result(void *context, uint64_t number, const struct result *result)
{
    struct replica *replica = context;
    const struct pending *first = first_of(&replica->requests.sent);
    if (first != NULL && first->number == number)
        finish_first_sent(replica, result);
}

void requests_reloaded(struct replica *replica)
{
    if (next_in_tree(replica) != 0)
        tree_each_result(replica->tree, replica->service.member_id, take_stored_result, replica);
}

static void check_attachment(struct replica *replica)
{
    if (next_in_tree(replica) != 0) {
        replica->requests.attached = true;
    } else if (replica->requests.attached) {
        /* Another process has used this member's id, and what became of the sent ones is lost. */
        while (!list_is_empty(&replica->requests.sent))
            requests_fail_one(replica);
        begin_incarnation(replica);
    }
}

static void forward_batch(struct replica *replica, struct buffer *batch)
{
    if (batch->length > 0)
        replica_send(replica, replica->zab.leader,
                     (struct message){MESSAGE_FORWARD, .body = buffer_slice(batch)});
    batch->length = 0;
}

/* Each entry is whether it is essential, a length, and the body of a record. */
static void add_to_batch(struct replica *replica, struct buffer *batch,
                         const struct pending *pending)
{
    struct envelope envelope = {
        .origin = replica->service.member_id,
        .incarnation = replica->requests.incarnation,
        .number = pending->number,
        .acknowledged = replica->requests.acknowledged,
        .refusal = pending->refusal,
    };
    bool refused = pending->refusal != ERROR_NONE;
    buffer_put_u8(batch, pending->essential || refused);
    buffer_put_u32(batch, 0);
    size_t start = batch->length;
    envelope_encode(batch, &envelope);
    buffer_put(batch, slice_of(pending->txn, refused ? 0 : pending->length));
    buffer_patch_u32(batch, start - sizeof(uint32_t), (uint32_t)(batch->length - start));
    if (batch->length >= CHUNK_BYTES)
        forward_batch(replica, batch);
}

static bool lacks_room(struct replica *replica, const struct pending *pending)
{
    enum store_room room = store_room(replica->store, pending->length);
    if (pending->essential)
        return room == STORE_ROOM_NONE && !pending->request->patient;
    if (memory_judge(replica, pending->need) != MEMORY_REFUSES)
        return room != STORE_ROOM_ANY || replica->zab.cluster_full;
    excess_refused("max_memory", slice_of(pending->txn, pending->length));
    return true;
}

static bool window_is_open(const struct replica *replica)
{
    return replica->requests.attached && replica->requests.sent_bytes < WINDOW_BYTES &&
           replica->requests.last_number - replica->requests.acknowledged < WINDOW_REQUESTS;
}

/* The first that waits, if it may go now or is to be refused now. */
static struct pending *next_to_send(const struct replica *replica)
{
    if (!window_is_open(replica) || list_is_empty(&replica->requests.waiting))
        return NULL;
    struct pending *pending = pending_of(replica->requests.waiting.next);
    return memory_judge(replica, pending->need) != MEMORY_WAITS ? pending : NULL;
}

static void send_requests(struct replica *replica)
{
    struct buffer *batch = &replica->scratch;
    batch->length = 0;
    if (replica->requests.channel != replica->zab.channel) {
        replica->requests.channel = replica->zab.channel;
        if (!replica->requests.attached)
            add_to_batch(replica, batch, &(struct pending){.essential = true});
        list_for_each (link, &replica->requests.sent)
            add_to_batch(replica, batch, pending_of(link));
    }
    struct pending *pending;
    while ((pending = next_to_send(replica)) != NULL) {
        if (lacks_room(replica, pending)) {
            /* Refusing here keeps even the refusal out of the log. A patient one is answered in
             * its turn, as a protocol client needs, so its refusal goes in its place. */
            if (!pending->request->patient) {
                refuse(replica, pending, ERROR_NO_SPACE);
                continue;
            }
            pending->refusal = ERROR_NO_SPACE;
            pending->need.growth = 0;
        }
        replica->requests.sent_growth += pending->need.growth;
        stop_waiting(replica, pending, &replica->requests.sent);
        replica->requests.sent_bytes += cost_of(pending);
        pending->number = ++replica->requests.last_number;
        pending->since = replica->zab.now;
        add_to_batch(replica, batch, pending);
    }
    forward_batch(replica, batch);
}

static void check_deadlines(struct replica *replica)
{
    uint64_t now = replica->zab.now;
    uint64_t timeout = replica_session_timeout(replica);
    list_for_each (link, &replica->requests.sent) {
        struct pending *pending = pending_of(link);
        if (replica_starved_for(replica, pending->since) < timeout)
            break;
        if (pending->request != NULL && !pending->request->patient) {
            pending->refusal = ERROR_TIMED_OUT;
            finish(replica, pending, &(struct result){.error = ERROR_TIMED_OUT});
        }
    }
    /* With a quorum, one waits only for those before it, which take no longer than the timeout. */
    uint64_t patience =
        QUORUM_WAIT + (now - replica->requests.ready_at < QUORUM_WAIT ? timeout : 0);
    enum error refusal = replica->zab.short_of_room ? ERROR_NO_SPACE : ERROR_NO_QUORUM;
    list_for_each (link, &replica->requests.waiting) {
        struct pending *pending = pending_of(link);
        if (replica_starved_for(replica, pending->since) < patience)
            break;
        if (!pending->request->patient)
            refuse(replica, pending, refusal);
    }
}

void requests_flush(struct replica *replica)
{
    check_attachment(replica);
    if (zab_is_serving(&replica->zab)) {
        send_requests(replica);
        if (replica->requests.attached)
            replica->requests.ready_at = replica->zab.now;
    }
    if (replica->ticking)
        check_deadlines(replica);

    /* Only those refused so far, or a caller that tries again at once would keep this going. */
    struct list *last = replica->requests.refused.previous;
    for (bool more = !list_is_empty(&replica->requests.refused); more;) {
        more = replica->requests.refused.next != last;
        finish_one_refused(replica);
    }
}

bool requests_are_due(const struct replica *replica)
{
    return !list_is_empty(&replica->requests.refused) ||
           (next_to_send(replica) != NULL && zab_is_serving(&replica->zab));
}
