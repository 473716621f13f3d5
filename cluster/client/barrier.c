/* Keeping a client mount's reads up to date. A client holds no read lease, so each read asks its
 * member for a barrier, and waits until the copy has reached the zxid in the answer. One barrier is
 * out at a time, and all the reads that came before it was sent share it. */
#include "cluster/client/internal.h"

struct read {
    struct list link;
    struct request *request;
    uint64_t since;
    uint64_t barrier; /* the first that was sent after it came */
    uint64_t point;   /* 0 until that is answered */
};

static struct read *first_of(struct client *client)
{
    struct list *head = &client->reads.all;
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct read, link);
}

void barrier_sync(struct service *service, struct request *request)
{
    struct client *client = client_of(service);
    struct read *read = allocate(sizeof *read);
    *read = (struct read){
        .request = request, .since = client->now, .barrier = client->reads.barrier + 1};
    list_append(&client->reads.all, &read->link);
    client->reads.unasked = true;
}

bool barrier_take_point(struct client *client, const struct parcel *point)
{
    if (!client->reads.unanswered || point->number != client->reads.barrier)
        return false;
    client->reads.unanswered = false;
    list_for_each (link, &client->reads.all) {
        struct read *read = CONTAINER_OF(link, struct read, link);
        if (read->point == 0 && read->barrier <= point->number)
            read->point = point->zxid;
    }
    return true;
}

void barrier_interrupt(struct client *client)
{
    client->reads.unasked |= client->reads.unanswered;
    client->reads.unanswered = false;
}

static void finish_first(struct client *client, enum error error)
{
    struct read *read = CONTAINER_OF(list_pop(&client->reads.all), struct read, link);
    struct request *request = read->request;
    free(read);
    request->done(request,
                  &(struct result){.error = error, .zxid = tree_zxid(client->service.tree)});
}

/* A link that is up may be slow, or be bringing a whole copy. */
void barrier_flush(struct client *client)
{
    bool linked = client->link.state == LINK_IS_ATTACHED;
    uint64_t patience = QUORUM_WAIT + (linked ? client_timeout(client) : 0);
    for (struct read *read; (read = first_of(client)) != NULL;) {
        if (read->point != 0 && client->copy.cluster != 0 &&
            tree_zxid(client->service.tree) >= read->point)
            finish_first(client, ERROR_NONE);
        else if (client->now - read->since >= patience)
            finish_first(client, linked ? ERROR_TIMED_OUT : ERROR_NO_QUORUM);
        else
            break;
    }
    if (client->reads.unasked && !client->reads.unanswered &&
        client->service.role != ROLE_LOOKING) {
        client->reads.unasked = false;
        client->reads.unanswered = true;
        client->measured.barriers++;
        client_send(client, (struct parcel){PARCEL_SYNC, .number = ++client->reads.barrier});
    }
}

void barrier_fail_all(struct client *client)
{
    while (first_of(client) != NULL)
        finish_first(client, ERROR_NO_QUORUM);
}
