/* Just enough of a client to ask the harness and to keep a copy. */
#pragma once

#include "engine/feed.h"
#include "tests/unit/clients/harness.h"

struct guest {
    struct harness_line line;
    struct copy *copy;
    uint64_t session;
    uint64_t next;
    enum error error; /* of the last result */
    size_t results;
};

void guest_arrive(struct harness *harness, struct guest *guest, uint64_t key, uint64_t session);
void guest_leave(struct guest *guest);

/* Takes what the gateway has sent. */
void guest_listen(struct guest *guest);

/* As the superuser, under the next number. */
void guest_send(struct guest *guest, struct txn txn, uint64_t acknowledged);

/* Sends, settles and listens. It acknowledges no result. */
enum error guest_ask(struct harness *harness, struct guest *guest, struct op op);
