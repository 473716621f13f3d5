/* What one key may make a member hold. Its clients share these limits, and a request past one is
 * refused before it reaches the log, so that other keys and the members' users go on. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/pressure.h"
#include "cluster/gateway/internal.h"
#include "engine/stage.h"

static const struct {
    uint64_t most;
    enum error refusal;
    const char *cause;
} limits[BURDEN_KIND_COUNT] = {
    [BURDEN_RESULT_BYTES] = {LIMIT_KEY_RESULT_BYTES, ERROR_EXHAUSTED, "key_results"},
    [BURDEN_HOLD_BYTES] = {KEY_HOLD_BYTES, ERROR_NO_SPACE, "key_locks"},
    [BURDEN_STAGED_BYTES] = {LIMIT_STAGED_BYTES, ERROR_TOO_BIG, "key_staged_bytes"},
    [BURDEN_STAGED_PIECES] = {LIMIT_STAGED_PIECES, ERROR_TOO_BIG, "key_staged_bytes"},
};

void account_join(struct visitor *visitor)
{
    struct table *accounts = &visitor->gateway->accounts;
    struct table_link *link = table_find(accounts, visitor->pass.key);
    if (link == NULL) {
        struct key_account *account = allocate(sizeof *account);
        table_insert(accounts, link = &account->link, visitor->pass.key);
    }
    visitor->account = CONTAINER_OF(link, struct key_account, link);
    visitor->account->visitors++;
}

void account_leave(struct visitor *visitor)
{
    if (--visitor->account->visitors > 0)
        return;
    table_remove(&visitor->gateway->accounts, &visitor->account->link);
    free(visitor->account);
}

/* A client that acknowledges its results as they come is never refused for those of others. */
static bool has_few_results(const struct txn *txn)
{
    const struct pass *pass = &txn->pass;
    return txn->count <= FEW_RESULTS &&
           pass->number - MIN(pass->acknowledged, pass->number) <= FEW_RESULTS;
}

static struct burden burden_of(const struct tree *tree, const struct txn *txn)
{
    struct burden burden = {0};
    if (!has_few_results(txn))
        burden.of[BURDEN_RESULT_BYTES] = MAX(txn->count, 1) * BURDEN_OF_RESULT;
    /* An operation that makes a lock, a draft or a piece stands alone. */
    if (txn->count != 1)
        return burden;
    const struct op *op = &txn->ops[0];
    bool drafts = op->flags & OP_DRAFT;
    if (op->kind == OP_STAGE) {
        burden.of[BURDEN_STAGED_BYTES] = op->data.length;
        burden.of[BURDEN_STAGED_PIECES] = 1;
    } else if (drafts || op->kind == OP_LOCK) {
        bool is_new = tree_hold(tree, txn->session, drafts ? op->draft : op->key) == NULL;
        if (is_new)
            burden.of[BURDEN_HOLD_BYTES] = drafts ? BURDEN_OF_DRAFT : BURDEN_OF_LOCK;
        if (drafts)
            burden.of[BURDEN_HOLD_BYTES] += op->acl.length + op->target.path.length;
    }
    return burden;
}

/* The configuration has a line for each. */
static uint64_t count_members(const struct tree *tree)
{
    struct slice text = node_data(tree_config(tree));
    uint64_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == '\n';
    return MAX(count, 1);
}

enum error account_admit(struct visitor *visitor, const struct txn *txn, struct burden *burden)
{
    const struct tree *tree = visitor->gateway->service->tree;
    const struct client_key *key = tree_key(tree, visitor->pass.key);
    if (key == NULL)
        return ERROR_SESSION_EXPIRED;
    struct burden *coming = &visitor->account->coming;
    *burden = burden_of(tree, txn);
    for (enum burden_kind kind = 0; kind < BURDEN_KIND_COUNT; kind++) {
        /* Every other member may have let in as much at this moment. */
        if (burden->of[kind] != 0 &&
            key->burden.of[kind] + coming->of[kind] * count_members(tree) + burden->of[kind] >
                limits[kind].most) {
            pressure_refused(limits[kind].cause, "key %s", key->name);
            return limits[kind].refusal;
        }
    }
    for (enum burden_kind kind = 0; kind < BURDEN_KIND_COUNT; kind++)
        coming->of[kind] += burden->of[kind];
    return ERROR_NONE;
}

void account_settle(struct visitor *visitor, const struct burden *burden)
{
    for (enum burden_kind kind = 0; kind < BURDEN_KIND_COUNT; kind++)
        visitor->account->coming.of[kind] -= burden->of[kind];
}

bool account_count_buffers(struct visitor *visitor, const struct client_key *key)
{
    const struct gateway *gateway = visitor->gateway;
    struct key_account *account = visitor->account;
    if (account->counted_in != gateway->ticks)
        account->buffered = 0;
    account->counted_in = gateway->ticks;
    size_t bytes =
        gateway->transport.backlog(visitor->line) + gateway->transport.arriving(visitor->line);
    size_t excess = bytes - MIN(bytes, LINK_FREE_BYTES);
    if (excess > KEY_BUFFER_BYTES - account->buffered) {
        pressure_refused("key_buffers", "key %s", key->name);
        return false;
    }
    account->buffered += excess;
    return true;
}
