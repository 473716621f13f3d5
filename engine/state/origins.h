/* Each member's and client mount's place in its numbered requests, and the results that it has not
 * acknowledged. */
#pragma once

#include "engine/apply.h"
#include "engine/state/state.h"

struct origin {
    struct table_link link; /* keyed by the member's id, or by origin_of_client */
    uint64_t incarnation;
    uint64_t acknowledged;
    uint64_t next;
    /* From `start` on: a result, after its length, for each number between those two. */
    struct buffer results;
    size_t start;
    struct client_key *key; /* that the results count towards, or NULL */
};

struct origin *origins_find(const struct tree *tree, uint64_t id);

/* Starts the origin afresh, unless it is in this incarnation already. */
struct origin *origins_attach(struct tree *tree, uint64_t id, uint64_t incarnation);
void origins_remove(struct tree *tree, uint64_t id);
void origins_clear(struct tree *tree);

/* For a client mount's origin, once. */
void origin_set_key(struct origin *origin, struct client_key *key);

/* Keeps the result of the origin's next request. */
void origin_record(struct origin *origin, const struct result *result);
void origin_acknowledge(struct origin *origin, uint64_t number);

/* A reader of the results that are kept. */
struct reader origin_results(const struct origin *origin);
