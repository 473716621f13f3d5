/* A client's historian, which passes each question to the member and its answer back. An answer
 * that loses its link ends with a part that says to ask again. */
#include <sys/param.h>

#include "cluster/client/internal.h"
#include "cluster/history/answer.h"

struct far_query {
    struct query query;
    struct client *client;
    struct list link; /* while the member has it */
    uint64_t number;
    bool wanted; /* a piece is on its way */
    bool ended;
    struct buffer bytes;
    size_t whole; /* of those, the ones that end at the end of a part; only they are passed on */
};

static struct far_query *far_of(struct query *query)
{
    return CONTAINER_OF(query, struct far_query, query);
}

static void cut_short(struct far_query *far, enum part_kind kind, const char *why)
{
    far->bytes.length = far->whole;
    part_encode(&far->bytes, &(struct part){kind, .text = slice_text(why)});
    far->whole = far->bytes.length;
    far->ended = true;
}

static struct query *ask(struct historian *historian, const struct inquirer *inquirer,
                         struct slice question)
{
    struct client *client = CONTAINER_OF(historian, struct client, historian);
    struct far_query *far = allocate(sizeof *far);
    far->query.historian = historian;
    far->client = client;
    size_t count = 0;
    list_for_each (link, &client->queries)
        count++;
    if (client->link.state != LINK_IS_ATTACHED) {
        cut_short(far, PART_NOT_NOW, "the mount has no quorum; see 'quorumfs status'");
    } else if (count >= CLIENT_QUERIES) {
        cut_short(far, PART_BUSY, "too many other queries are running on this mount");
    } else {
        far->number = ++client->last_query;
        list_append(&client->queries, &far->link);
        client->scratch.length = 0;
        buffer_put_counted(&client->scratch, inquirer->caller.identities);
        buffer_put(&client->scratch, question);
        client_send(client, (struct parcel){PARCEL_ASK, inquirer->caller.superuser, far->number,
                                            .body = buffer_slice(&client->scratch)});
    }
    return &far->query;
}

static ssize_t read_answer(struct query *query, char *to, size_t most)
{
    struct far_query *far = far_of(query);
    size_t count = MIN(most, far->whole);
    slice_copy(to, slice_of(far->bytes.data, count));
    if (count > 0)
        buffer_consume(&far->bytes, count);
    far->whole -= count;
    if (far->whole == 0 && !far->ended && !far->wanted) {
        far->wanted = true;
        client_send(far->client, (struct parcel){PARCEL_MORE, .number = far->number});
    }
    return count > 0 || far->ended ? (ssize_t)count : -1;
}

static void end(struct query *query)
{
    struct far_query *far = far_of(query);
    if (list_is_linked(&far->link))
        client_send(far->client, (struct parcel){PARCEL_FORGET, .number = far->number});
    list_remove(&far->link);
    buffer_free(&far->bytes);
    free(far);
}

static void take_piece(struct far_query *far, struct slice piece)
{
    far->wanted = false;
    far->ended = piece.length == 0;
    buffer_put(&far->bytes, piece);
    struct reader parts = reader_of(buffer_slice(&far->bytes));
    reader_take(&parts, far->whole);
    while (reader_take(&parts, reader_u32(&parts)), !parts.failed)
        far->whole = far->bytes.length - parts.rest.length;
    far->query.readable(far->query.context);
}

void questions_take_answer(struct client *client, const struct parcel *answer)
{
    list_for_each (link, &client->queries) {
        struct far_query *far = CONTAINER_OF(link, struct far_query, link);
        if (far->number == answer->number && far->wanted) {
            take_piece(far, answer->body);
            return;
        }
    }
}

void questions_interrupt(struct client *client)
{
    for (struct list *link; (link = list_pop(&client->queries)) != NULL;) {
        struct far_query *far = CONTAINER_OF(link, struct far_query, link);
        if (!far->ended)
            cut_short(far, PART_NOT_NOW,
                      "the mount lost its link to the member that was answering");
        far->query.readable(far->query.context);
    }
}

void questions_start(struct client *client)
{
    list_init(&client->queries);
    client->historian = (struct historian){ask, read_answer, end};
    client->service.historian = &client->historian;
}
