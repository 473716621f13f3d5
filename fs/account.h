/* Accounts: what each user makes the mount hold, and how much of the loop's turn they have had.
 *
 * Whatever is held for a caller has a charge, which counts it in that user's account. Counting
 * never fails. Before a request takes more, it asks the account for room, and fails with ENOBUFS if
 * there is none. A request that gives something back never asks. limits.h has the amounts. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "engine/base/buffer.h"
#include "engine/base/table.h"

struct fs;

/* It lasts as long as the mount. */
struct account {
    struct accounts *accounts;
    uid_t uid;
    bool superuser;
    size_t bytes;
    uint64_t turn; /* in which `served_ns` was counted: see dispatch/waiting.c */
    uint64_t served_ns;
    uint64_t rests_until_ns; /* after a costly request, or 0 */
    uint64_t next_txn_ms;    /* before which no long transaction begins: see control/txn.c */
    uint64_t heard_at;       /* the loop's time when `heard` was counted: see control/changes.c */
    size_t heard;
    struct table_link link;
};

struct accounts {
    struct table by_uid;
    size_t users_bytes; /* of all but the superuser */
};

/* A zeroed charge belongs to nobody yet. Set it to 0 bytes before it is freed. */
struct charge {
    struct account *account;
    size_t bytes;
};

struct account *account_of(struct fs *fs, uid_t uid);
void accounts_free(struct fs *fs);

bool account_has_room(const struct account *account, size_t bytes);

/* 0 if there is room. Otherwise counts a refusal of that `cause`, a literal, and gives ENOBUFS. */
int account_ask(const struct account *account, size_t bytes, const char *cause);

void charge_set(struct charge *charge, size_t bytes);
void charge_move(struct charge *charge, struct account *account);

/* A new charge. */
struct charge charge_to(struct account *account, size_t bytes);

/* Appends Prometheus text. */
void accounts_metrics(const struct fs *fs, struct buffer *text);
