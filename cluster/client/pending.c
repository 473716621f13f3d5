/* A client's transactions, from their submission to their results. A result arrives before the
 * changes that it made, and the request finishes once the copy has those changes. After a link is
 * lost, the next member sends the results of the transactions that were applied, and the client
 * sends the others again. */
#include "cluster/client/internal.h"
#include "engine/apply.h"

#define LARGE_RESULT_BYTES 4096

struct pending {
    struct list link;
    struct request *request; /* NULL once it has timed out */
    uint64_t session;
    uint64_t number;
    uint64_t since; /* it was submitted or, later, first sent */
    enum error refusal;
    struct buffer txn;
    uint64_t zxid; /* of its result, or 0 while there is none */
    struct buffer result;
};

static struct pending *pending_of(struct list *link)
{
    return CONTAINER_OF(link, struct pending, link);
}

static struct pending *first_of(const struct list *head)
{
    return list_is_empty(head) ? NULL : pending_of(head->next);
}

static void move_to(struct pending *pending, struct list *place)
{
    list_remove(&pending->link);
    list_append(place, &pending->link);
}

static void refuse(struct client *client, struct pending *pending, enum error refusal)
{
    pending->refusal = refusal;
    move_to(pending, &client->requests.refused);
}

void pending_submit(struct service *service, struct request *request, const struct txn *txn)
{
    struct client *client = client_of(service);
    struct pending *pending = allocate(sizeof *pending);
    *pending = (struct pending){.request = request, .session = txn->session, .since = client->now};
    client->measured.requests++;
    if (txn_encode(&pending->txn, txn))
        move_to(pending, &client->requests.waiting);
    else
        refuse(client, pending, ERROR_TOO_BIG);
}

static void finish(struct pending *pending, const struct result *result)
{
    list_remove(&pending->link);
    if (pending->request != NULL)
        pending->request->done(pending->request, result);
    buffer_free(&pending->txn);
    buffer_free(&pending->result);
    free(pending);
}

static bool decode(struct client *client, struct slice bytes, struct result *result)
{
    struct reader reader = reader_of(bytes);
    result_decode(&reader, result, &client->requests.results);
    return reader_finished(&reader);
}

bool pending_take_result(struct client *client, const struct parcel *parcel)
{
    struct result result;
    if (!decode(client, parcel->body, &result))
        return false;
    list_for_each (link, &client->requests.sent) {
        struct pending *pending = pending_of(link);
        if (pending->number != parcel->number || pending->zxid != 0)
            continue;
        client->requests.unanswered_bytes -= pending->txn.length;
        pending->zxid = result.zxid;
        buffer_put(&pending->result, parcel->body);
        if (result.zxid == 0)
            refuse(client, pending, result.error != ERROR_NONE ? result.error : ERROR_TIMED_OUT);
        break;
    }
    return true;
}

/* The results of a session that has ended went with it. */
void pending_settle(struct client *client, bool resumed, uint64_t next_number)
{
    struct list *front = client->requests.waiting.next;
    list_for_each (link, &client->requests.sent) {
        struct pending *pending = pending_of(link);
        if (pending->zxid != 0 && resumed)
            continue;
        if (resumed && pending->request != NULL && pending->number >= next_number)
            move_to(pending, front);
        else
            refuse(client, pending, ERROR_TIMED_OUT);
    }
    client->requests.unanswered_bytes = 0;
    client->requests.next_number = next_number;
}

static void ignore_result(struct request *request, const struct result *result)
{
    (void)request, (void)result;
}

/* Every member keeps a result until a later request acknowledges it, and it counts against the key
 * meanwhile. So a client that may now fall idle sends an empty one. */
static void acknowledge_soon(struct client *client)
{
    static struct request empty = {.done = ignore_result};
    if (list_is_empty(&client->requests.waiting) && client->stop_at == UINT64_MAX)
        pending_submit(&client->service, &empty, &(struct txn){0});
}

struct request *pending_finish(struct client *client, uint64_t zxid, uint64_t next)
{
    struct pending *pending;
    while ((pending = first_of(&client->requests.sent)) != NULL && pending->zxid != 0) {
        if (pending->zxid > zxid)
            return pending->zxid == next ? pending->request : NULL;
        struct result result;
        decode(client, buffer_slice(&pending->result), &result);
        bool large = pending->result.length > LARGE_RESULT_BYTES;
        finish(pending, &result);
        if (large)
            acknowledge_soon(client);
    }
    return NULL;
}

static bool window_is_open(const struct client *client)
{
    const struct pending *oldest = first_of(&client->requests.sent);
    return client->service.role != ROLE_LOOKING && client->link.state == LINK_IS_ATTACHED &&
           client->requests.unanswered_bytes < CLIENT_WINDOW_BYTES &&
           (oldest == NULL ||
            client->requests.next_number - oldest->number < CLIENT_WINDOW_REQUESTS);
}

static void send_one(struct client *client, struct pending *pending)
{
    if (pending->session != 0 && pending->session != client->session.kept.id) {
        refuse(client, pending, ERROR_SESSION_EXPIRED);
        return;
    }
    if (pending->number == 0)
        pending->since = client->now;
    pending->number = client->requests.next_number++;
    client->requests.unanswered_bytes += pending->txn.length;
    move_to(pending, &client->requests.sent);
    client_send(client, (struct parcel){PARCEL_SUBMIT, pending->request->patient, pending->number,
                                        first_of(&client->requests.sent)->number - 1,
                                        .body = buffer_slice(&pending->txn)});
}

static void check_deadlines(struct client *client)
{
    uint64_t timeout = client_timeout(client);
    list_for_each (link, &client->requests.sent) {
        struct pending *pending = pending_of(link);
        struct request *request = pending->request;
        if (client->now - pending->since < timeout)
            break;
        if (request != NULL && !request->patient) {
            pending->request = NULL;
            request->done(request, &(struct result){.error = ERROR_TIMED_OUT});
        }
    }
    /* With a link, one waits only for those before it, which take no longer than the timeout. */
    uint64_t patience =
        QUORUM_WAIT + (client->now - client->requests.ready_at < QUORUM_WAIT ? timeout : 0);
    list_for_each (link, &client->requests.waiting) {
        struct pending *pending = pending_of(link);
        if (client->now - pending->since < patience)
            break;
        if (!pending->request->patient)
            refuse(client, pending, ERROR_NO_QUORUM);
    }
}

/* Only those refused so far, or a caller that tries again at once would keep this going. */
static void finish_refused(struct client *client)
{
    struct list *last = client->requests.refused.previous;
    for (bool more = !list_is_empty(&client->requests.refused); more;) {
        struct pending *pending = pending_of(list_pop(&client->requests.refused));
        more = &pending->link != last;
        finish(pending, &(struct result){.error = pending->refusal});
    }
}

void pending_flush(struct client *client)
{
    if (client->copy.cluster != 0)
        pending_finish(client, tree_zxid(client->service.tree), 0);
    while (window_is_open(client) && !list_is_empty(&client->requests.waiting))
        send_one(client, first_of(&client->requests.waiting));
    if (client->service.role != ROLE_LOOKING)
        client->requests.ready_at = client->now;
    check_deadlines(client);
    finish_refused(client);
}

bool pending_are_due(const struct client *client)
{
    return !list_is_empty(&client->requests.refused) ||
           (!list_is_empty(&client->requests.waiting) && window_is_open(client));
}

void pending_fail_all(struct client *client)
{
    list_for_each (link, &client->requests.sent)
        refuse(client, pending_of(link), ERROR_TIMED_OUT);
    list_for_each (link, &client->requests.waiting)
        refuse(client, pending_of(link), ERROR_NO_QUORUM);
    finish_refused(client);
}
