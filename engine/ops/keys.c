/* Adding and revoking client keys. */
#include "engine/state/keys.h"
#include "engine/closing.h"
#include "engine/ops/ops.h"

static struct client_key *key_named(const struct tree *tree, uint64_t top, struct slice name)
{
    const struct share *share = shares_find(tree, top);
    if (share == NULL)
        return NULL;
    list_for_each (link, &share->keys) {
        struct client_key *key = CONTAINER_OF(link, struct client_key, in_share);
        if (slice_is(name, key->name))
            return key;
    }
    return NULL;
}

static enum error find_top(struct run *run)
{
    return run->caller->superuser ? find_target(run, PERMIT_ADMIN) : ERROR_NOT_ALLOWED;
}

enum error op_key_add(struct run *run)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    TRY(find_top(run));
    if (op->key == 0 || op->data.length != CLIENT_SECRET_BYTES || !key_name_is_legal(op->to.path))
        return ERROR_BAD_ARGUMENTS;
    if (!node_is_directory(run->node))
        return ERROR_NOT_DIRECTORY;
    if (run->node->life != LIFE_PERSISTENT)
        return ERROR_EPHEMERAL_PARENT;
    if (keys_find(tree, op->key) != NULL || key_named(tree, run->node->id, op->to.path) != NULL)
        return ERROR_NODE_EXISTS;
    if (tree->keys.count >= LIMIT_KEYS)
        return ERROR_EXHAUSTED;
    value_set_type(tree, run->node, NODE_DIRECTORY);
    struct client_key model = {op->key, .read_only = op->number != 0};
    slice_copy(model.name, op->to.path);
    slice_copy(model.secret, op->data);
    keys_add(tree, run->node->id, &model);
    return ERROR_NONE;
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The sessions end in an order that every member agrees on. Those with too many holds for one
 * record go on closing without their key. */
static void revoke_key(struct tree *tree, struct client_key *key)
{
    VECTOR(uint64_t) ids = {0};
    if (key->sessions > 0) {
        table_for_each (link, &tree->sessions)
            if (CONTAINER_OF(link, struct session, link)->key == key)
                vector_append(&ids, link->key);
    }
    if (ids.count > 0)
        qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    for (size_t i = 0, holds = HOLDS_PER_CLOSE; i < ids.count; i++) {
        holds = session_close_up_to(tree, sessions_find(tree, ids.items[i]), holds);
        struct session *closing = sessions_find(tree, ids.items[i]);
        if (closing != NULL)
            sessions_drop_key(tree, closing);
    }
    vector_free(&ids);
    keys_remove(tree, key);
}

enum error op_key_revoke(struct run *run)
{
    TRY(find_top(run));
    struct client_key *key = key_named(run->tree, run->node->id, run->op->to.path);
    if (key == NULL)
        return ERROR_NO_NODE;
    run->node = NULL;
    revoke_key(run->tree, key);
    return ERROR_NONE;
}

void keys_revoke_lost(struct tree *tree)
{
    while (tree->lost_tops.count > 0) {
        uint64_t top = tree->lost_tops.items[--tree->lost_tops.count];
        for (struct share *share; (share = shares_find(tree, top)) != NULL;)
            revoke_key(tree, CONTAINER_OF(share->keys.next, struct client_key, in_share));
    }
}
