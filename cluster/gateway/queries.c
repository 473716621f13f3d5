/* A client's questions about the past. The client asks for each piece of an answer, so one that
 * nobody reads waits in the historian's pipe and holds up nothing else on the link. */
#include <stdlib.h>

#include "cluster/gateway/internal.h"

struct relayed_query {
    struct list link;
    struct visitor *visitor;
    uint64_t number;
    struct query *query;
    bool wanted;
};

static void send_piece(void *context)
{
    struct relayed_query *relayed = context;
    char piece[PIECE_BYTES];
    ssize_t count =
        relayed->wanted ? relayed->query->historian->read(relayed->query, piece, sizeof piece) : -1;
    if (count < 0)
        return;
    relayed->wanted = false;
    visitor_send(relayed->visitor, (struct parcel){PARCEL_ANSWER, .number = relayed->number,
                                                   .body = slice_of(piece, (size_t)count)});
}

static void forget(struct relayed_query *relayed)
{
    relayed->query->historian->end(relayed->query);
    list_remove(&relayed->link);
    free(relayed);
}

static bool ask(struct visitor *visitor, const struct parcel *parcel)
{
    const struct service *service = visitor->gateway->service;
    struct reader reader = reader_of(parcel->body);
    struct inquirer inquirer = {{parcel->flag, reader_counted(&reader)},
                                .top = visitor->audience->link.key};
    if (reader.failed || parcel->body.length > LIMIT_ACL_BYTES + 2 * LIMIT_PATH_BYTES ||
        tree_key(service->tree, visitor->pass.key) == NULL)
        return false;
    struct relayed_query *relayed = allocate(sizeof *relayed);
    relayed->visitor = visitor;
    relayed->number = parcel->number;
    relayed->query = service->historian->ask(service->historian, &inquirer, reader.rest);
    relayed->query->readable = send_piece;
    relayed->query->context = relayed;
    list_append(&visitor->queries, &relayed->link);
    return true;
}

bool queries_take(struct visitor *visitor, const struct parcel *parcel)
{
    struct relayed_query *found = NULL;
    size_t count = 0;
    list_for_each (link, &visitor->queries) {
        struct relayed_query *relayed = CONTAINER_OF(link, struct relayed_query, link);
        found = relayed->number == parcel->number ? relayed : found;
        count++;
    }
    if (parcel->type == PARCEL_ASK)
        return found == NULL && count < CLIENT_QUERIES && ask(visitor, parcel);
    if (found == NULL)
        return false;
    if (parcel->type == PARCEL_FORGET) {
        forget(found);
    } else {
        found->wanted = true;
        send_piece(found);
    }
    return true;
}

void queries_end(struct visitor *visitor)
{
    list_for_each (link, &visitor->queries)
        forget(CONTAINER_OF(link, struct relayed_query, link));
}
