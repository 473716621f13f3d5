/* Opening and closing clients' links, and what the gateway does in each turn of the loop. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/gateway/internal.h"
#include "engine/apply.h"

static void send_parcel(struct visitor *visitor, const struct parcel *parcel)
{
    struct gateway *gateway = visitor->gateway;
    gateway->head.length = 0;
    parcel_encode_head(&gateway->head, parcel);
    gateway->transport.send(visitor->line, buffer_slice(&gateway->head), parcel->body);
    visitor->sent_at = gateway->now;
}

static size_t backlog_of(const struct visitor *visitor)
{
    return visitor->gateway->transport.backlog(visitor->line);
}

bool visitor_has_room(const struct visitor *visitor)
{
    return visitor->stage != VISITOR_GONE && backlog_of(visitor) < BACKLOG_PAUSE_BYTES;
}

void visitor_send(struct visitor *visitor, struct parcel parcel)
{
    if (visitor->stage == VISITOR_GONE)
        return;
    if (backlog_of(visitor) > BACKLOG_LIMIT_BYTES)
        visitor_dismiss(visitor, "this client does not read its answers", false);
    else
        send_parcel(visitor, &parcel);
}

void visitor_wake(struct visitor *visitor)
{
    if (!list_is_linked(&visitor->in_awake))
        list_append(&visitor->gateway->awake, &visitor->in_awake);
}

/* The rest waits for the next flush, so that no caller's visitor or list goes from under it. */
void gateway_hang_up(struct visitor *visitor)
{
    visitor->stage = VISITOR_GONE;
    visitor->gateway->next_tick = 0;
}

void visitor_dismiss(struct visitor *visitor, const char *why, bool for_good)
{
    if (visitor->stage == VISITOR_GONE)
        return;
    send_parcel(visitor, &(struct parcel){PARCEL_REFUSAL, for_good, .body = slice_text(why)});
    visitor->gateway->transport.close(visitor->line);
    gateway_hang_up(visitor);
}

static void clear_away(struct visitor *visitor)
{
    follow_end(visitor);
    queries_end(visitor);
    list_remove(&visitor->in_vouching);
    list_remove(&visitor->in_awake);
    if (visitor->references > 0)
        return;
    list_remove(&visitor->in_all);
    visitor->gateway->count--;
    account_leave(visitor);
    free(visitor);
}

struct visitor *gateway_accept(struct gateway *gateway, void *line, uint64_t key)
{
    struct visitor *visitor = allocate(sizeof *visitor);
    visitor->gateway = gateway;
    visitor->line = line;
    visitor->pass.key = key;
    visitor->heard_at = gateway->now;
    visitor->timeout = GREETING_PATIENCE;
    account_join(visitor);
    list_init(&visitor->relayed);
    list_init(&visitor->queries);
    list_append(&gateway->all, &visitor->in_all);
    gateway->count++;
    return visitor;
}

static bool take(struct visitor *visitor, const struct parcel *parcel)
{
    if (visitor->stage < VISITOR_QUEUED)
        return visitor->stage == VISITOR_GREETING && parcel->type == PARCEL_HELLO &&
               visitor_greet(visitor, parcel);
    switch (parcel->type) {
    case PARCEL_SUBMIT:
        return visitor_submit(visitor, parcel);
    case PARCEL_SYNC:
        return visitor_sync(visitor, parcel);
    case PARCEL_PING:
        return visitor_ping(visitor, parcel);
    case PARCEL_ASK:
    case PARCEL_MORE:
    case PARCEL_FORGET:
        return queries_take(visitor, parcel);
    default:
        return false;
    }
}

void gateway_receive(struct visitor *visitor, struct slice message)
{
    struct parcel parcel;
    visitor->heard_at = visitor->gateway->now;
    if (visitor->gateway->stopped)
        visitor_dismiss(visitor, "it is stopping", false);
    else if (!parcel_decode(message, &parcel) || !take(visitor, &parcel))
        visitor_dismiss(visitor, "this client sent a malformed message", false);
}

/* On a slow link a long request keeps the pings behind it, and the client would hear nothing. */
void gateway_receive_part(struct visitor *visitor)
{
    struct gateway *gateway = visitor->gateway;
    if (visitor->stage < VISITOR_QUEUED)
        return;
    visitor->heard_at = gateway->now;
    gateway->service->operations->touch(gateway->service, visitor->session);
    if (gateway->now - visitor->sent_at >= GATEWAY_TICK)
        visitor_send(visitor, (struct parcel){.type = PARCEL_PONG});
}

static bool has_session(const struct visitor *visitor)
{
    const struct tree *tree = visitor->gateway->service->tree;
    return tree_session(tree, visitor->session) != NULL &&
           tree_next_request(tree, origin_of_client(visitor->session), visitor->pass.attempt) != 0;
}

static void review(struct visitor *visitor)
{
    const struct gateway *gateway = visitor->gateway;
    const struct client_key *key = tree_key(gateway->service->tree, visitor->pass.key);
    bool attached = visitor->stage >= VISITOR_QUEUED;
    if (visitor->stage == VISITOR_GONE)
        return;
    if (key == NULL)
        visitor_dismiss(visitor, "the key was revoked, or its directory deleted", true);
    else if (attached && !has_session(visitor))
        visitor_dismiss(visitor, "the session has ended or moved", false);
    else if (gateway->now - gateway->quorum_at >= MIN(visitor->timeout / 5, NO_QUORUM_PATIENCE))
        visitor_dismiss(visitor, "it has no quorum", false);
    else if (gateway->now - visitor->heard_at > MAX(visitor->timeout, NO_QUORUM_PATIENCE))
        visitor_dismiss(visitor, "this client fell silent", false);
    else if (visitor->fetch != NULL && gateway->now - visitor->fetched_at > STALL_PATIENCE)
        visitor_dismiss(visitor, "the transfer of the subtree has stalled", false);
    else if (!account_count_buffers(visitor, key))
        visitor_dismiss(visitor, "the links of this key hold too much memory", false);
}

static void tick(struct gateway *gateway)
{
    uint64_t members_zxid = tree_config(gateway->service->tree)->mzxid;
    gateway->ticks++;
    list_for_each (link, &gateway->all) {
        struct visitor *visitor = CONTAINER_OF(link, struct visitor, in_all);
        review(visitor);
        if (visitor->stage == VISITOR_GONE)
            clear_away(visitor);
        else if (visitor->stage >= VISITOR_QUEUED && members_zxid != gateway->members_zxid)
            visitor_send_members(visitor);
    }
    gateway->members_zxid = members_zxid;
    gateway->next_tick = gateway->now + GATEWAY_TICK;
}

uint64_t gateway_flush(struct gateway *gateway)
{
    uint64_t boot = gateway->transport.boot_us(gateway->transport.context);
    gateway->now += MIN(boot - gateway->boot, 2 * GATEWAY_TICK);
    gateway->boot = boot;
    if (gateway->service->role != ROLE_LOOKING)
        gateway->quorum_at = gateway->now;
    if (list_is_empty(&gateway->all))
        return UINT64_MAX;
    gateway->busy = false;
    follow_flush(gateway);
    gateway_vouch(gateway);
    if (gateway->now >= gateway->next_tick)
        tick(gateway);
    uint64_t due = gateway->next_tick;
    if (!gateway->vouch_is_out && !list_is_empty(&gateway->unvouched))
        due = MIN(due, gateway->next_vouch);
    return gateway->busy || due <= gateway->now ? boot : boot + due - gateway->now;
}

/* Feeds belong to a tree, so no place in one holds in the next. */
static void hear_reload(struct listener *listener, const struct tree *old)
{
    (void)old;
    struct gateway *gateway = CONTAINER_OF(listener, struct gateway, listener);
    list_for_each (link, &gateway->all)
        visitor_dismiss(CONTAINER_OF(link, struct visitor, in_all), "it fell behind", false);
}

struct gateway *gateway_create(struct service *service, const struct gateway_transport *transport)
{
    struct gateway *gateway = allocate(sizeof *gateway);
    gateway->service = service;
    gateway->transport = *transport;
    gateway->listener.reloaded = hear_reload;
    list_init(&gateway->all);
    list_init(&gateway->awake);
    list_init(&gateway->queue);
    list_init(&gateway->unvouched);
    list_init(&gateway->vouching);
    service_listen(service, &gateway->listener);
    return gateway;
}

void gateway_stop(struct gateway *gateway)
{
    gateway->stopped = true;
    list_remove(&gateway->listener.link);
    list_for_each (link, &gateway->all) {
        struct visitor *visitor = CONTAINER_OF(link, struct visitor, in_all);
        visitor_dismiss(visitor, "it is stopping", false);
        clear_away(visitor);
    }
}

void gateway_destroy(struct gateway *gateway)
{
    gateway_stop(gateway);
    CHECK(list_is_empty(&gateway->all));
    table_free(&gateway->audiences);
    table_free(&gateway->accounts);
    buffer_free(&gateway->head);
    buffer_free(&gateway->scratch);
    buffer_free(&gateway->ops);
    free(gateway);
}
