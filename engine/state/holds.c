#include "engine/state/holds.h"

#include <stdlib.h>

#include "engine/keys.h"
#include "engine/state/feed_items.h"
#include "engine/state/origins.h"
#include "engine/state/rivals.h"
#include "engine/state/usage.h"

static void toggle_session(struct tree *tree, const struct session *session)
{
    const uint64_t fields[] = {session->id, session->origin, session->timeout_ms, session->mount};
    state_toggle(tree, fields, COUNT_OF(fields), slice_text(session->host));
}

struct session *sessions_add(struct tree *tree, const struct session *model)
{
    struct session *session = allocate(sizeof *session);
    *session = *model;
    list_init(&session->holds);
    table_insert(&tree->sessions, &session->link, session->id);
    toggle_session(tree, session);
    tree->ledger.totals.sessions++;
    if (session->key != NULL)
        session->key->sessions++;
    return session;
}

void sessions_drop_key(struct tree *tree, struct session *session)
{
    if (session->key == NULL)
        return;
    session->key->sessions--;
    session->key = NULL;
    origins_remove(tree, origin_of_client(session->id));
}

void sessions_remove(struct tree *tree, struct session *session)
{
    CHECK(list_is_empty(&session->holds));
    tree->ledger.totals.sessions--;
    sessions_drop_key(tree, session);
    toggle_session(tree, session);
    table_remove(&tree->sessions, &session->link);
    free(session);
}

void sessions_move(struct tree *tree, struct session *session, uint32_t origin, uint32_t timeout_ms)
{
    toggle_session(tree, session);
    session->origin = origin;
    session->timeout_ms = timeout_ms;
    toggle_session(tree, session);
}

void sessions_describe(struct tree *tree, struct session *session, bool mount, struct slice host)
{
    toggle_session(tree, session);
    session->mount = mount;
    *slice_copy(session->host, host) = '\0';
    toggle_session(tree, session);
}

struct session *sessions_find(const struct tree *tree, uint64_t id)
{
    struct table_link *link = table_find(&tree->sessions, id);
    return link != NULL ? CONTAINER_OF(link, struct session, link) : NULL;
}

static uint64_t hash_of_key(uint64_t session, uint64_t key)
{
    return slice_hash(slice_of(&key, sizeof key), session);
}

struct hold *holds_find(const struct tree *tree, uint64_t session, uint64_t key)
{
    /* Should a submitter use a key twice, every member must still find the same hold. */
    struct hold *oldest = NULL;
    table_for_hash (link, &tree->holds_by_key, hash_of_key(session, key)) {
        struct hold *hold = CONTAINER_OF(link, struct hold, by_key);
        if (hold->session->id == session && hold->key == key &&
            (oldest == NULL || hold->serial < oldest->serial))
            oldest = hold;
    }
    return oldest;
}

/* A protocol client's holds have no key, so their link is free to list those that have a stamp. */
static bool is_contender(const struct hold *hold)
{
    return hold->key == 0 && hold->holder.pid == 0 && hold->holder.stamp != 0;
}

bool holds_have_contender(const struct tree *tree, uint64_t stamp)
{
    table_for_hash (link, &tree->holds_by_key, stamp) {
        if (is_contender(CONTAINER_OF(link, struct hold, by_key)))
            return true;
    }
    return false;
}

struct node_holds *holds_on(const struct tree *tree, uint64_t node)
{
    struct table_link *link = table_find(&tree->holds_by_node, node);
    return link != NULL ? CONTAINER_OF(link, struct node_holds, link) : NULL;
}

struct hold *holds_ephemeral(const struct tree *tree, const struct node *node)
{
    const struct node_holds *holds = node->life == LIFE_EPHEMERAL ? holds_on(tree, node->id) : NULL;
    return holds != NULL ? holds->ephemeral : NULL;
}

static void count_hold(struct tree *tree, const struct hold *hold, uint64_t sign)
{
    const struct draft *draft = hold->draft;
    uint64_t draft_bytes = draft != NULL ? draft->data.length : 0;
    const uint64_t fields[] = {
        hold->serial, hold->kind,   hold->session->id, hold->key,
        hold->node,   hold->zxid,   hold->holder.pid,  hold->holder.stamp,
        hold->held,   hold->wanted, draft_bytes,       draft != NULL && draft->superseded,
    };
    state_toggle(tree, fields, COUNT_OF(fields), slice_of("", 0));
    struct tree_totals *totals = &tree->ledger.totals;
    uint64_t *const counts[] = {
        [HOLD_EPHEMERAL] = &totals->ephemerals,
        [HOLD_LOCK] = &totals->locks,
        [HOLD_DRAFT] = &totals->drafts,
    };
    *counts[hold->kind] += sign;
    totals->data_bytes += sign * draft_bytes;
}

static void count_burden(const struct hold *hold, uint64_t sign)
{
    const struct draft *draft = hold->draft;
    if (hold->session->key == NULL || hold->kind == HOLD_EPHEMERAL)
        return;
    uint64_t *burden = hold->session->key->burden.of;
    burden[BURDEN_HOLD_BYTES] +=
        sign * (draft != NULL ? BURDEN_OF_DRAFT + draft->bytes.length : BURDEN_OF_LOCK);
    if (draft != NULL && draft->op.kind == OP_STAGE) {
        burden[BURDEN_STAGED_BYTES] += sign * draft->data.length;
        burden[BURDEN_STAGED_PIECES] += sign;
    }
}

/* Adds the hold to the digest, the totals and its node's usage, or with UINT64_MAX takes it out. */
static void account(struct tree *tree, struct node_holds *holds, const struct hold *hold,
                    uint64_t sign)
{
    const struct draft *draft = hold->draft;
    const struct node *node = draft != NULL ? state_node(tree, hold->node) : NULL;
    struct weight before = node != NULL ? usage_of_node(tree, node) : (struct weight){0};
    count_hold(tree, hold, sign);
    count_burden(hold, sign);
    if (draft == NULL)
        return;
    tree->ledger.acl_bytes += sign * draft->op.acl.length;
    if (draft->op.kind == OP_CREATE) {
        holds->drafted_children += sign;
        holds->drafted_children_bytes += sign * draft->data.length;
    } else {
        holds->drafted_value_bytes += sign * draft->data.length;
    }
    if (node != NULL)
        usage_changed(tree, node, before);
}

void holds_open(struct tree *tree, struct hold *hold)
{
    CHECK(!tree->trial);
    struct node_holds *holds = holds_on(tree, hold->node);
    account(tree, holds, hold, UINT64_MAX);
    tree->hold_was_on = hold->node;
    list_remove(&hold->on_node);
    rivals_leave(tree, hold);
    if (holds->ephemeral == hold)
        holds->ephemeral = NULL;
    if (holds->ephemeral == NULL && list_is_empty(&holds->granted) &&
        list_is_empty(&holds->waiting) && list_is_empty(&holds->drafts)) {
        table_remove(&tree->holds_by_node, &holds->link);
        free(holds);
    }
}

static void insert_by_serial(struct list *head, struct hold *hold)
{
    struct list *place = head;
    while (place->previous != head && hold_of(place->previous)->serial > hold->serial)
        place = place->previous;
    list_append(place, &hold->on_node);
}

void holds_close(struct tree *tree, struct hold *hold)
{
    CHECK(!tree->trial);
    struct node_holds *holds = holds_on(tree, hold->node);
    if (holds == NULL) {
        holds = allocate(sizeof *holds);
        list_init(&holds->granted);
        list_init(&holds->waiting);
        list_init(&holds->drafts);
        table_insert(&tree->holds_by_node, &holds->link, hold->node);
    }
    account(tree, holds, hold, 1);
    if (hold->kind == HOLD_EPHEMERAL) {
        CHECK(holds->ephemeral == NULL);
        holds->ephemeral = hold;
    } else if (hold->kind == HOLD_DRAFT) {
        list_append(&holds->drafts, &hold->on_node);
        rivals_join(tree, hold);
    } else if (hold->held == LOCK_MODE_NONE) {
        insert_by_serial(&holds->waiting, hold);
    } else {
        bool first = hold->wanted == LOCK_MODE_EXCLUSIVE;
        list_append(first ? holds->granted.next : &holds->granted, &hold->on_node);
    }
    if (tree->shares.count > 0)
        feeds_note_hold(tree, FEED_HOLD, hold);
    tree->hold_was_on = 0;
}

struct hold *holds_add(struct tree *tree, const struct hold *model)
{
    struct hold *hold = allocate(sizeof *hold);
    *hold = *model;
    hold->serial = ++tree->last_serial;
    list_append(&tree->holds, &hold->in_tree);
    list_append(&hold->session->holds, &hold->in_session);
    if (hold->key != 0)
        table_insert(&tree->holds_by_key, &hold->by_key, hash_of_key(hold->session->id, hold->key));
    else if (is_contender(hold))
        table_insert(&tree->holds_by_key, &hold->by_key, hold->holder.stamp);
    holds_close(tree, hold);
    return hold;
}

static void draft_free(struct draft *draft)
{
    if (draft == NULL)
        return;
    buffer_free(&draft->bytes);
    buffer_free(&draft->data);
    free(draft);
}

void holds_remove(struct tree *tree, struct hold *hold)
{
    holds_open(tree, hold);
    tree->hold_was_on = 0;
    list_remove(&hold->in_tree);
    list_remove(&hold->in_session);
    if (hold->key != 0 || is_contender(hold))
        table_remove(&tree->holds_by_key, &hold->by_key);
    state_tell(tree, (struct change){CHANGE_HOLD_ENDED, .hold = hold});
    draft_free(hold->draft);
    free(hold);
}

void hold_put_standing(struct buffer *bytes, const struct hold *hold)
{
    buffer_put_varint(bytes, hold->zxid);
    buffer_put_varint(bytes, hold->holder.pid);
    buffer_put_varint(bytes, hold->holder.stamp);
    buffer_put_varint(bytes, hold->held);
    buffer_put_varint(bytes, hold->wanted);
}

void hold_read_standing(struct reader *reader, struct hold *hold)
{
    hold->zxid = reader_varint(reader);
    hold->holder.pid = reader_bounded(reader, UINT32_MAX);
    hold->holder.stamp = reader_varint(reader);
    hold->held = reader_bounded(reader, LOCK_MODE_EXCLUSIVE);
    hold->wanted = reader_bounded(reader, LOCK_MODE_EXCLUSIVE);
}

void draft_set_op(struct draft *draft, const struct op *op)
{
    /* Encoding is the one way to copy all that an operation points to. */
    struct buffer bytes = {0};
    op_encode(&bytes, op);
    struct reader reader = reader_of(buffer_slice(&bytes));
    op_decode(&reader, &draft->op);
    buffer_free(&draft->bytes);
    draft->bytes = bytes;
}
