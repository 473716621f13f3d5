/* What a client asks of the service: its session, its transactions, barriers and lease. */
#include <stdlib.h>

#include "cluster/gateway/internal.h"
#include "cluster/zab/members.h"
#include "engine/apply.h"

struct relayed {
    struct request request;
    struct visitor *visitor;
    uint64_t number;
    size_t bytes;
    struct burden burden;
    uint64_t published; /* the draft, or 0 */
    struct list link;
};

static void send_result(void *context, uint64_t number, const struct result *result)
{
    struct visitor *visitor = context;
    struct buffer *bytes = &visitor->gateway->scratch;
    bytes->length = 0;
    result_encode(bytes, result);
    visitor_send(visitor,
                 (struct parcel){PARCEL_RESULT, .number = number, .body = buffer_slice(bytes)});
}

void visitor_send_members(struct visitor *visitor)
{
    struct buffer *addresses = &visitor->gateway->scratch;
    addresses->length = 0;
    struct slice lines = node_data(tree_config(visitor->gateway->service->tree));
    while (lines.length > 0) {
        struct member member;
        struct endpoint secure;
        struct failure unused;
        if (member_parse(slice_cut(&lines, '\n'), &member, &secure, &unused))
            buffer_put_counted(addresses, slice_text(member.address));
    }
    visitor_send(visitor, (struct parcel){PARCEL_MEMBERS, .body = buffer_slice(addresses)});
}

static void welcome(struct visitor *visitor, uint64_t next, uint64_t zxid)
{
    struct gateway *gateway = visitor->gateway;
    struct buffer *body = &gateway->scratch;
    body->length = 0;
    buffer_put_varint(body, visitor->session);
    buffer_put_varint(body, gateway->transport.cluster(gateway->transport.context));
    buffer_put_varint(body, gateway->service->member_id);
    visitor_send(visitor, (struct parcel){PARCEL_WELCOME, .number = next, .zxid = zxid,
                                          .body = buffer_slice(body)});
}

static void on_attached(struct request *attach, const struct result *result)
{
    struct visitor *visitor = CONTAINER_OF(attach, struct visitor, attach);
    visitor->references--;
    if (result->error != ERROR_NONE)
        visitor_dismiss(visitor,
                        result->error == ERROR_EXHAUSTED ? "too many clients use this key"
                                                         : error_text(result->error),
                        false);
    if (visitor->stage == VISITOR_GONE)
        return;
    const struct tree *tree = visitor->gateway->service->tree;
    visitor->session = result->ops[0].id;
    uint64_t origin = origin_of_client(visitor->session);
    tree_each_result(tree, origin, send_result, visitor);
    welcome(visitor, tree_next_request(tree, origin, visitor->pass.attempt), result->zxid);
    visitor_send_members(visitor);
    const struct client_key *key = tree_key(tree, visitor->pass.key);
    if (visitor->zxid < key->since)
        visitor->zxid = 0;
    follow_begin(visitor, key->share->top);
}

bool visitor_greet(struct visitor *visitor, const struct parcel *hello)
{
    struct gateway *gateway = visitor->gateway;
    struct client_greeting greeting;
    if (hello->number != CLIENT_PROTOCOL_VERSION) {
        visitor_dismiss(visitor, "it runs quorumfs " QUORUMFS_VERSION "; run the same here", false);
        return true;
    }
    if (!client_greeting_decode(hello->body, &greeting))
        return false;
    if (gateway->service->role == ROLE_LOOKING) {
        visitor_dismiss(visitor, "it has no quorum", false);
        return true;
    }
    bool same_cluster = greeting.cluster == gateway->transport.cluster(gateway->transport.context);
    visitor->zxid = same_cluster ? greeting.zxid : 0;
    visitor->timeout = greeting.timeout_ms * UINT64_C(1000);
    visitor->pass.attempt = greeting.attempt;
    visitor->stage = VISITOR_ATTACHING;
    visitor->references++;
    visitor->attach.done = on_attached;
    struct op op = {
        .kind = OP_SESSION_ATTACH,
        .flags = greeting.restarted ? OP_RESTART : 0,
        .target.path = greeting.host,
        .data = greeting.password,
        .number = greeting.timeout_ms,
        .key = greeting.session,
    };
    service_submit(gateway->service, &visitor->attach,
                   &(struct txn){.ops = &op, .count = 1, .pass = visitor->pass});
    return true;
}

/* These say that this member or this link will not do, and nothing of the request itself. */
static bool is_of_the_link(enum error error)
{
    return error == ERROR_NO_QUORUM || error == ERROR_TIMED_OUT || error == ERROR_SESSION_MOVED ||
           error == ERROR_SESSION_EXPIRED;
}

static void on_relayed(struct request *request, const struct result *result)
{
    struct relayed *relayed = CONTAINER_OF(request, struct relayed, request);
    struct visitor *visitor = relayed->visitor;
    visitor->references--;
    list_remove(&relayed->link);
    visitor->unanswered--;
    visitor->unanswered_bytes -= relayed->bytes;
    account_settle(visitor, &relayed->burden);
    if (is_of_the_link(result->error))
        visitor_dismiss(visitor, error_text(result->error), false);
    send_result(visitor, relayed->number, result);
    visitor->owes_through = true;
    visitor_wake(visitor);
    free(relayed);
}

/* The engine passes over the numbers of requests that were refused before the log, but only so
 * many. On a new link the client goes on from the last number that was applied. */
static bool is_too_far_ahead(const struct visitor *visitor, uint64_t number)
{
    uint64_t next = tree_next_request(visitor->gateway->service->tree,
                                      origin_of_client(visitor->session), visitor->pass.attempt);
    return number >= next + LIMIT_CLIENT_RESULTS;
}

static uint64_t draft_published_by(const struct txn *txn)
{
    return txn->count == 1 && !(txn->ops[0].flags & OP_DRAFT) ? txn->ops[0].draft : 0;
}

/* Full memory does not stop the publishing of a draft, so one draft must not serve many requests.
 */
static bool is_being_published(const struct visitor *visitor, uint64_t draft)
{
    if (draft == 0)
        return false;
    list_for_each (link, &visitor->relayed)
        if (CONTAINER_OF(link, struct relayed, link)->published == draft)
            return true;
    return false;
}

bool visitor_submit(struct visitor *visitor, const struct parcel *submit)
{
    struct gateway *gateway = visitor->gateway;
    struct txn txn;
    if (visitor->unanswered >= CLIENT_WINDOW_REQUESTS ||
        visitor->unanswered_bytes >= CLIENT_WINDOW_BYTES || submit->number == 0 ||
        !txn_decode(submit->body, &txn, &gateway->ops) ||
        txn.requester.command.length > COMMAND_BYTES ||
        is_being_published(visitor, draft_published_by(&txn)))
        return false;
    if (is_too_far_ahead(visitor, submit->number)) {
        visitor_dismiss(visitor, "it has refused too many requests in a row", false);
        return true;
    }
    txn.session = visitor->session;
    txn.format_1 = false;
    txn.pass = visitor->pass;
    txn.pass.number = submit->number;
    txn.pass.acknowledged = submit->acknowledged;

    /* A patient request gets past a full disk, and is never failed: the next link brings it. */
    bool patient = submit->flag && txn_is_essential(&txn);
    struct burden burden;
    enum error refusal = account_admit(visitor, &txn, &burden);
    if (refusal != ERROR_NONE) {
        if (patient || is_of_the_link(refusal))
            visitor_dismiss(visitor, "its key was revoked, or has reached a limit", false);
        send_result(visitor, submit->number, &(struct result){.error = refusal});
        return true;
    }
    struct relayed *relayed = allocate(sizeof *relayed);
    *relayed =
        (struct relayed){{on_relayed, patient}, visitor, submit->number,
                         submit->body.length,   burden,  .published = draft_published_by(&txn)};
    list_append(&visitor->relayed, &relayed->link);
    visitor->references++;
    visitor->unanswered++;
    visitor->unanswered_bytes += relayed->bytes;
    service_submit(gateway->service, &relayed->request, &txn);
    return true;
}

static void send_point(struct visitor *visitor)
{
    visitor_send(visitor, (struct parcel){PARCEL_POINT, .number = visitor->barrier,
                                          .zxid = tree_zxid(visitor->gateway->service->tree)});
    visitor->barrier = 0;
    visitor->owes_through = true;
    visitor_wake(visitor);
}

static void on_synced(struct request *sync, const struct result *result)
{
    struct visitor *visitor = CONTAINER_OF(sync, struct visitor, sync);
    visitor->references--;
    if (result->error != ERROR_NONE)
        visitor_dismiss(visitor, error_text(result->error), false);
    else if (visitor->stage != VISITOR_GONE)
        send_point(visitor);
}

bool visitor_sync(struct visitor *visitor, const struct parcel *sync)
{
    struct service *service = visitor->gateway->service;
    if (visitor->barrier != 0 || sync->number == 0)
        return false;
    visitor->barrier = sync->number;
    if (service_is_current(service)) {
        send_point(visitor);
        return true;
    }
    visitor->references++;
    visitor->sync.done = on_synced;
    service_sync(service, &visitor->sync);
    return true;
}

static void await_vouching(struct visitor *visitor)
{
    if (!list_is_linked(&visitor->in_vouching))
        list_append(&visitor->gateway->unvouched, &visitor->in_vouching);
}

bool visitor_ping(struct visitor *visitor, const struct parcel *ping)
{
    visitor->ping = ping->number;
    await_vouching(visitor);
    return true;
}

/* The pong also moves an idle client's zxid on, so that any member's feed still reaches it. */
static void on_vouched(struct request *vouch, const struct result *result)
{
    struct gateway *gateway = CONTAINER_OF(vouch, struct gateway, vouch);
    gateway->vouch_is_out = false;
    for (struct list *link; (link = list_pop(&gateway->vouching)) != NULL;) {
        struct visitor *visitor = CONTAINER_OF(link, struct visitor, in_vouching);
        if (result->error != ERROR_NONE || visitor->ping != visitor->vouched_ping)
            await_vouching(visitor);
        if (result->error != ERROR_NONE || visitor->stage == VISITOR_GONE ||
            tree_session(gateway->service->tree, visitor->session) == NULL)
            continue;
        gateway->scratch.length = 0;
        buffer_put_varint(&gateway->scratch, gateway->count);
        visitor_send(visitor, (struct parcel){PARCEL_PONG, .number = visitor->vouched_ping,
                                              .body = buffer_slice(&gateway->scratch)});
        visitor->owes_through = true;
        visitor_wake(visitor);
    }
}

/* All the pings that have come share one exchange with the leader. */
void gateway_vouch(struct gateway *gateway)
{
    struct service *service = gateway->service;
    if (gateway->vouch_is_out || list_is_empty(&gateway->unvouched) ||
        gateway->now < gateway->next_vouch)
        return;
    for (struct list *link; (link = list_pop(&gateway->unvouched)) != NULL;) {
        struct visitor *visitor = CONTAINER_OF(link, struct visitor, in_vouching);
        visitor->vouched_ping = visitor->ping;
        service->operations->touch(service, visitor->session);
        list_append(&gateway->vouching, link);
    }
    gateway->vouch_is_out = true;
    gateway->next_vouch = gateway->now + VOUCH_PERIOD;
    gateway->vouch.done = on_vouched;
    gateway->busy = true;
    service->operations->vouch(service, &gateway->vouch);
}
