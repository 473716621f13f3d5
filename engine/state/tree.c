#include "engine/tree.h"

#include "engine/state/holds.h"

void tree_listen(struct tree *tree, change_listener *listener, void *context)
{
    tree->listener = listener;
    tree->listener_context = context;
}

uint64_t tree_zxid(const struct tree *tree)
{
    return tree->zxid;
}

uint64_t tree_digest(const struct tree *tree)
{
    return tree->ledger.digest;
}

struct tree_totals tree_totals(const struct tree *tree)
{
    return tree->ledger.totals;
}

const struct node *tree_root(const struct tree *tree)
{
    return state_slot(tree, slot_of_id(ID_ROOT));
}

const struct node *tree_config(const struct tree *tree)
{
    return state_node(tree, ID_CONFIG);
}

const struct node *tree_node(const struct tree *tree, uint64_t id)
{
    return state_node(tree, id);
}

const struct node *tree_slot(const struct tree *tree, uint32_t slot)
{
    const struct node *node = slot < tree->ledger.slot_count ? state_slot(tree, slot) : NULL;
    return node != NULL && node->bytes != NULL ? node : NULL;
}

const struct node *tree_child(const struct tree *tree, const struct node *parent, struct slice name)
{
    return children_find(tree, parent, name);
}

const struct session *tree_session(const struct tree *tree, uint64_t id)
{
    const struct session *session = sessions_find(tree, id);
    return session != NULL && !session_is_closing(session) ? session : NULL;
}

const struct hold *tree_hold(const struct tree *tree, uint64_t session, uint64_t key)
{
    return holds_find(tree, session, key);
}

const struct node_holds *tree_holds_on(const struct tree *tree, uint64_t node)
{
    return holds_on(tree, node);
}

enum error tree_resolve(const struct tree *tree, struct slice path, const struct caller *caller,
                        const struct node **node)
{
    return tree_resolve_below(tree, tree_root(tree), path, caller, node);
}

enum error tree_resolve_below(const struct tree *tree, const struct node *top, struct slice path,
                              const struct caller *caller, const struct node **node)
{
    *node = NULL;
    if (top == NULL || path.length == 0 || path.data[0] != '/')
        return ERROR_NO_NODE;
    struct slice rest = slice_of(path.data + 1, path.length - 1);
    if (rest.length > 0 && rest.data[rest.length - 1] == '/')
        return ERROR_NO_NODE;
    const struct node *at = top;
    while (rest.length > 0) {
        if (!acl_allows_search(at->acl, caller))
            return ERROR_NOT_ALLOWED;
        at = children_find(tree, at, slice_cut(&rest, '/'));
        if (at == NULL)
            return ERROR_NO_NODE;
    }
    *node = at;
    return ERROR_NONE;
}

void tree_stat(const struct tree *tree, const struct node *node, struct node_stat *stat)
{
    struct counters counters = node_counters(node);
    const struct hold *ephemeral = holds_ephemeral(tree, node);
    uint32_t children = node_child_count(node);
    *stat = (struct node_stat){
        .czxid = node->czxid,
        .mzxid = node->mzxid,
        .pzxid = counters.pzxid,
        .ctime = node->ctime,
        .mtime = node->mtime,
        /* Each child that was made and is no longer here was also deleted. */
        .cversion = (int64_t)(2 * counters.created - children),
        .ephemeral_owner = ephemeral != NULL ? ephemeral->session->id : 0,
        .version = node->version,
        .aversion = counters.aversion,
        .data_length = node->data_length,
        .num_children = children,
    };
}

/* Counts the children that the caller may find, and queues them unless all are leaves. */
static size_t count_children(const struct node *node, const struct caller *caller,
                             struct buffer *queue)
{
    if (!node->has_extra || !acl_allows_search(node->acl, caller))
        return 0;
    if (node_extra(node)->below.stored.nodes != node_child_count(node))
        node_child_slots(node, queue);
    return node_child_count(node);
}

size_t tree_count_below(const struct tree *tree, const struct node *top,
                        const struct caller *caller)
{
    struct buffer queue = {0};
    size_t count = count_children(top, caller, &queue);
    for (size_t i = 0; i < queue.length / sizeof(uint32_t); i++) {
        const uint32_t *slots = (const void *)queue.data;
        if (i + FETCH_AHEAD < queue.length / sizeof *slots)
            __builtin_prefetch(&state_slot(tree, slots[i + FETCH_AHEAD])->version);
        count += count_children(state_slot(tree, slots[i]), caller, &queue);
    }
    buffer_free(&queue);
    return count;
}

const struct node *tree_next_within(const struct tree *tree, const struct node *top,
                                    const struct node *node)
{
    if (node == NULL)
        return top;
    for (size_t cursor = 0;; node = node->parent) {
        const struct node *next = tree_next_child(tree, node, &cursor);
        if (next != NULL || node == top)
            return next;
        cursor = children_cursor_after(tree, node);
    }
}

const struct session *tree_next_session(const struct tree *tree, const struct session *session)
{
    struct table_link *link = table_after(&tree->sessions, session != NULL ? &session->link : NULL);
    return link != NULL ? CONTAINER_OF(link, struct session, link) : NULL;
}
