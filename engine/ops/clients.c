/* Client mounts' sessions and transactions. A member vouches only for the key in a transaction's
 * pass. All else is the client's word, and is held to that key here and in find_dentry. */
#include <openssl/crypto.h>

#include "engine/ops/ops.h"
#include "engine/state/keys.h"
#include "engine/state/origins.h"

static struct session *session_to_resume(const struct run *run, const struct client_key *key)
{
    const struct session *session = tree_session(run->tree, run->op->key);
    bool own = session != NULL && session->key == key &&
               CRYPTO_memcmp(session->password, run->op->data.data, SESSION_PASSWORD_BYTES) == 0;
    return own ? sessions_find(run->tree, session->id) : NULL;
}

static enum error resume(struct run *run, struct session *session)
{
    struct origin *origin = origins_find(run->tree, origin_of_client(session->id));
    if (run->pass->attempt <= origin->incarnation)
        return ERROR_SESSION_MOVED;
    origin->incarnation = run->pass->attempt;
    session_move_here(run, session);
    if (run_has(run, OP_RESTART)) {
        origin_acknowledge(origin, origin->next);
        session_end_drafts(run->tree, session);
    }
    return ERROR_NONE;
}

enum error op_session_attach(struct run *run)
{
    struct tree *tree = run->tree;
    const struct op *op = run->op;
    struct client_key *key = run->pass != NULL ? keys_find(tree, run->pass->key) : NULL;
    if (key == NULL)
        return ERROR_NOT_ALLOWED;
    if (op->number == 0 || op->number > LIMIT_CLIENT_TIMEOUT_MS ||
        op->data.length != SESSION_PASSWORD_BYTES || op->target.path.length > LIMIT_HOST_BYTES ||
        tree->zxid == 0 || sessions_find(tree, tree->zxid) != NULL)
        return ERROR_BAD_ARGUMENTS;
    struct session *session = session_to_resume(run, key);
    if (session != NULL)
        return resume(run, session);
    if (key->sessions >= LIMIT_KEY_SESSIONS)
        return ERROR_EXHAUSTED;
    struct session model = {tree->zxid, run->origin, (uint32_t)op->number, .mount = true,
                            .key = key};
    slice_copy(model.password, op->data);
    slice_copy(model.host, op->target.path);
    origin_set_key(origins_attach(tree, origin_of_client(model.id), run->pass->attempt), key);
    run->result->id = model.id;
    run->result->created = true;
    state_tell(tree, (struct change){CHANGE_SESSION_OPENED, .session = sessions_add(tree, &model)});
    return ERROR_NONE;
}

enum error client_take_turn(struct tree *tree, const struct txn *txn)
{
    const struct pass *pass = &txn->pass;
    const struct session *session = tree_session(tree, txn->session);
    if (session == NULL || session->key == NULL || session->key->id != pass->key)
        return ERROR_SESSION_EXPIRED;
    struct origin *origin = origins_find(tree, origin_of_client(session->id));
    if (origin->incarnation != pass->attempt)
        return ERROR_SESSION_MOVED;
    origin_acknowledge(origin, pass->acknowledged);
    buffer_fit(&origin->results); /* or each session could keep the room of its largest */
    if (pass->number < origin->next || pass->number - origin->acknowledged > LIMIT_CLIENT_RESULTS ||
        origin_results(origin).rest.length > LIMIT_CLIENT_RESULT_BYTES)
        return ERROR_BAD_ARGUMENTS;
    /* The member refused those in between, and may not have lived to say so. */
    while (origin->next < pass->number)
        origin_record(origin, &(struct result){.error = ERROR_NO_QUORUM});
    return ERROR_NONE;
}

/* A kind that is not named here is refused, so a new one is safe until someone has judged it. */
static bool key_allows(const struct client_key *key, const struct op *op)
{
    /* A stamp with no key marks a contender, which could bar the lock of a file anywhere. */
    if ((op->flags & OP_CONTENDS) ||
        (op->life == LIFE_EPHEMERAL && op->key == 0 && op->holder.stamp != 0))
        return false;
    switch (op->kind) {
    case OP_CHECK:
    case OP_CHECK_CHILDREN:
    case OP_RELEASE:
    case OP_SESSION_CLOSE:
        return true;
    case OP_CREATE:
    case OP_DELETE:
    case OP_SET_DATA:
    case OP_SET_ACL:
    case OP_SET_OWNERSHIP:
    case OP_SET_MTIME:
    case OP_MAKE_DIRECTORY:
    case OP_RENAME:
    case OP_LOCK:
    case OP_STAGE:
    case OP_COMMIT:
    case OP_DELETE_TREE:
    case OP_RAISE_SEQUENCE:
        return !key->read_only;
    default:
        return false;
    }
}

/* Every member keeps a result until its client acknowledges it, and a key may have many sessions.
 */
static bool has_room_for_result(const struct tree *tree, const struct client_key *key,
                                const struct txn *txn)
{
    size_t bytes = txn->count * BURDEN_OF_RESULT;
    size_t own = origin_results(origins_find(tree, origin_of_client(txn->session))).rest.length;
    return txn->count == 1 || bytes + own <= LIMIT_FREE_RESULT_BYTES ||
           bytes + key->burden.of[BURDEN_RESULT_BYTES] <= LIMIT_KEY_RESULT_BYTES;
}

enum error client_admit(struct tree *tree, const struct txn *txn)
{
    const struct client_key *key = keys_find(tree, txn->pass.key);
    for (size_t i = 0; i < txn->count; i++) {
        if (!key_allows(key, &txn->ops[i])) {
            tree->result.failed = i;
            return ERROR_NOT_ALLOWED;
        }
    }
    return has_room_for_result(tree, key, txn) ? ERROR_NONE : ERROR_EXHAUSTED;
}

void client_keep_result(struct tree *tree, const struct txn *txn)
{
    struct origin *origin = origins_find(tree, origin_of_client(txn->session));
    if (origin == NULL)
        return;
    uint64_t top = keys_find(tree, txn->pass.key)->share->top;
    struct op_result *results = (void *)tree->op_results.data;
    for (size_t i = 0; i < tree->result.count; i++)
        results[i].id = results[i].id == top ? ID_ROOT : results[i].id;
    origin_record(origin, &tree->result);
}

struct node *run_top(const struct run *run)
{
    return state_node(run->tree, run_is_confined(run) ? run->session->key->share->top : ID_ROOT);
}

bool run_may_lock_absent(const struct run *run, uint64_t id)
{
    return !run_is_confined(run) || share_has_buried(run->session->key->share, id);
}
