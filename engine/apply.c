#include "engine/apply.h"

#include "engine/ops/ops.h"
#include "engine/state/feed_items.h"
#include "engine/state/origins.h"
#include "engine/state/slots.h"

void envelope_encode(struct buffer *bytes, const struct envelope *envelope)
{
    buffer_put_varint(bytes, envelope->origin);
    buffer_put_varint(bytes, envelope->incarnation);
    buffer_put_varint(bytes, envelope->number);
    buffer_put_varint(bytes, envelope->acknowledged);
    buffer_put_varint(bytes, envelope->refusal);
}

void envelope_decode(struct reader *reader, struct envelope *envelope)
{
    envelope->origin = reader_bounded(reader, UINT32_MAX);
    envelope->incarnation = reader_varint(reader);
    envelope->number = reader_varint(reader);
    envelope->acknowledged = reader_varint(reader);
    envelope->refusal = reader_bounded(reader, ERROR_COUNT - 1);
}

struct attempt {
    struct run run;
    const struct txn *txn;
    struct op_result *results;
};

static enum error run_all(void *context)
{
    struct attempt *attempt = context;
    struct run *run = &attempt->run;
    struct tree *tree = run->tree;
    for (size_t i = 0; i < attempt->txn->count; i++) {
        run->op = &attempt->txn->ops[i];
        run->result = &attempt->results[i];
        run->first = i == 0;
        tree->result.failed = i;
        if (attempt->txn->count > 1 && op_stands_alone(run->op))
            return ERROR_BAD_ARGUMENTS;
        TRY(run_operation(run));
        if (tree->trial && tree->ledger.rewritten > LIMIT_TXN_REWRITTEN_BYTES)
            return ERROR_TOO_BIG;
        if (tree->trial && tree->ledger.climbed > LIMIT_TXN_CLIMBED && !tree->format_1)
            return ERROR_TOO_BIG;
    }
    tree->result.failed = 0;
    return ERROR_NONE;
}

static enum error find_session(struct run *run, const struct txn *txn)
{
    if (txn->session == 0)
        return ERROR_NONE;
    run->session = sessions_find(run->tree, txn->session);
    if (run->session == NULL)
        return ERROR_SESSION_EXPIRED;
    bool moving = txn->count == 1 && txn->ops[0].kind == OP_SESSION_MOVE;
    bool here = run->origin == 0 || run->origin == run->session->origin;
    return here || moving ? ERROR_NONE : ERROR_SESSION_MOVED;
}

static enum error begin_attempt(struct attempt *attempt, struct tree *tree, uint32_t origin,
                                const struct txn *txn)
{
    *attempt = (struct attempt){
        .run = {.tree = tree, .caller = &txn->caller, .origin = origin},
        .txn = txn,
        .results = (void *)buffer_reserve(&tree->op_results, txn->count * sizeof(struct op_result)),
    };
    attempt->run.pass = txn->pass.key != 0 ? &txn->pass : NULL;
    tree->format_1 = txn->format_1;
    tree->ledger.rewritten = 0;
    tree->ledger.climbed = 0;
    return find_session(&attempt->run, txn);
}

struct copies tree_rehearse(struct tree *tree, const struct txn *txn)
{
    struct rehearsal rehearsal = {0};
    struct attempt attempt;
    if (txn_copies_at_most(txn, 1).count == 0 ||
        begin_attempt(&attempt, tree, 0, txn) != ERROR_NONE)
        return rehearsal.copies;
    attempt.run.rehearsal = &rehearsal;
    tree->zxid++; /* a step can check the zxid that an earlier one has left */
    edit_trial(tree, run_all, &attempt);
    tree->zxid--;
    return rehearsal.copies;
}

static enum error run_transaction(struct tree *tree, uint32_t origin, const struct txn *txn)
{
    struct attempt attempt;
    TRY(begin_attempt(&attempt, tree, origin, txn));
    if (txn->count > 1)
        TRY(edit_trial(tree, run_all, &attempt));
    attempt.run.tried = txn->count > 1;
    enum error error = run_all(&attempt);
    CHECK(error == ERROR_NONE || txn->count == 1);
    keys_revoke_lost(tree);
    feeds_note_quotas(tree);
    if (!txn->format_1)
        slots_sweep(tree);
    tree->result.count = error == ERROR_NONE ? txn->count : 0;
    tree->result.ops = attempt.results;
    return error;
}

static enum error run_encoded(struct tree *tree, uint32_t origin, struct slice bytes)
{
    struct txn txn;
    if (!txn_decode(bytes, &txn, &tree->ops))
        return ERROR_BAD_ARGUMENTS;
    bool attaches = txn.count == 1 && txn.ops[0].kind == OP_SESSION_ATTACH && txn.pass.number == 0;
    if (txn.pass.key == 0 || attaches)
        return run_transaction(tree, origin, &txn);
    TRY(client_take_turn(tree, &txn));
    tree->result.error = client_admit(tree, &txn) ?: run_transaction(tree, origin, &txn);
    client_keep_result(tree, &txn);
    return tree->result.error;
}

static void begin_record(struct tree *tree, uint64_t zxid, int64_t time)
{
    tree->zxid = zxid;
    tree->format_1 = false;
    tree->over_soft_quota = 0;
    tree->time = time < 0 ? 0 : time > LIMIT_TIME_MS ? LIMIT_TIME_MS : time;
}

const struct result *tree_apply(struct tree *tree, uint64_t zxid, int64_t time,
                                const struct envelope *envelope, struct slice txn)
{
    begin_record(tree, zxid, time);
    tree->result = (struct result){.zxid = zxid};
    struct origin *origin = NULL;
    if (envelope->origin != 0) {
        if (envelope->number == 0) {
            origins_attach(tree, envelope->origin, envelope->incarnation);
            return &tree->result;
        }
        origin = origins_find(tree, envelope->origin);
        if (origin == NULL || origin->incarnation != envelope->incarnation ||
            origin->next != envelope->number)
            return NULL;
        origin_acknowledge(origin, envelope->acknowledged);
    }
    tree->result.error = envelope->refusal != ERROR_NONE ? envelope->refusal
                                                         : run_encoded(tree, envelope->origin, txn);
    if (origin != NULL)
        origin_record(origin, &tree->result);
    return &tree->result;
}

void tree_advance(struct tree *tree, uint64_t zxid)
{
    tree->zxid = zxid;
}

void tree_set_config(struct tree *tree, uint64_t zxid, int64_t time, struct slice text)
{
    CHECK(text.length <= LIMIT_DATA_BYTES);
    begin_record(tree, zxid, time);
    struct node *config = state_node(tree, ID_CONFIG);
    edit_open(tree, config);
    edit_set_data(tree, config, 0, text);
    config->mzxid = zxid;
    edit_set_times(config, config->ctime, tree->time);
    edit_close(tree, config);
    state_tell(tree, (struct change){CHANGE_DATA, .node = config});
}

void tree_end_sessions(struct tree *tree, uint64_t zxid, int64_t time)
{
    begin_record(tree, zxid, time);
    /* Those with holds go in an order that every member agrees on. For the rest none matters. */
    while (!list_is_empty(&tree->holds))
        session_close(tree, CONTAINER_OF(tree->holds.next, struct hold, in_tree)->session);
    table_for_each (link, &tree->sessions)
        session_close(tree, CONTAINER_OF(link, struct session, link));
    keys_revoke_lost(tree);
    origins_clear(tree);
}

void tree_each_due(struct tree *tree, int64_t time, size_t effort,
                   void (*visit)(void *context, uint64_t node), void *context)
{
    for (size_t i = 0; i < effort && i < tree->mortal_count; i++) {
        struct list *link = list_pop(&tree->mortals);
        list_append(&tree->mortals, link);
        const struct node *node = CONTAINER_OF(link, struct node_extra, in_mortals)->node;
        if (node_is_due(node, time))
            visit(context, node->id);
    }
}
