#include <errno.h>
#include <stdlib.h>

#include "cluster/base/metrics.h"
#include "cluster/base/pressure.h"
#include "fs/state.h"

struct account *account_of(struct fs *fs, uid_t uid)
{
    struct table_link *link = table_find(&fs->accounts.by_uid, uid);
    if (link != NULL)
        return CONTAINER_OF(link, struct account, link);
    struct account *account = allocate(sizeof *account);
    *account = (struct account){&fs->accounts, uid, .superuser = fs_is_superuser(fs, uid)};
    table_insert(&fs->accounts.by_uid, &account->link, uid);
    return account;
}

void accounts_free(struct fs *fs)
{
    table_for_each (link, &fs->accounts.by_uid)
        free(CONTAINER_OF(link, struct account, link));
    table_free(&fs->accounts.by_uid);
}

/* Small things have a reserve, so that one whose writes are refused can still lock and look. */
bool account_has_room(const struct account *account, size_t bytes)
{
    size_t limit = account->superuser ? SUPERUSER_BYTES : USER_BYTES;
    if (!account->superuser && account->accounts->users_bytes >= ALL_USERS_BYTES)
        limit = CROWDED_USER_BYTES;
    if (bytes <= SMALL_BYTES)
        limit += limit / RESERVE_SHARE;
    return account->bytes + bytes <= limit;
}

int account_ask(const struct account *account, size_t bytes, const char *cause)
{
    if (account_has_room(account, bytes))
        return 0;
    pressure_refused(cause, "uid %u", account->uid);
    return ENOBUFS;
}

void charge_set(struct charge *charge, size_t bytes)
{
    struct account *account = charge->account;
    if (account != NULL)
        account->bytes = account->bytes - charge->bytes + bytes;
    if (account != NULL && !account->superuser)
        account->accounts->users_bytes = account->accounts->users_bytes - charge->bytes + bytes;
    charge->bytes = bytes;
}

struct charge charge_to(struct account *account, size_t bytes)
{
    struct charge charge = {.account = account};
    charge_set(&charge, bytes);
    return charge;
}

void charge_move(struct charge *charge, struct account *account)
{
    struct charge moved = charge_to(account, charge->bytes);
    charge_set(charge, 0);
    *charge = moved;
}

void accounts_metrics(const struct fs *fs, struct buffer *text)
{
    metrics_put_heading(text, "user_memory_bytes", "What the mount holds for this user's calls");
    table_for_each (link, &fs->accounts.by_uid) {
        const struct account *account = CONTAINER_OF(link, struct account, link);
        if (account->bytes >= CROWDED_USER_BYTES)
            buffer_printf(text, "quorumfs_user_memory_bytes{uid=\"%u\"} %zu\n", account->uid,
                          account->bytes);
    }
}
