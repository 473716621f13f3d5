#include "cluster/history/rights.h"

#include <stdlib.h>

#include "engine/access.h"
#include "engine/mirror.h"

/* What has become of a node id. A node that ended with nothing denied needs none. */
struct fate {
    struct table_link link;
    unsigned granted;
    uint64_t successor; /* a node whose own fate counts too, or 0 */
};

/* What one transaction left of the rights on one node, after it had made other changes. Two that
 * have the same hash share one, which can only hide more. */
struct closing {
    struct table_link link;
    unsigned granted;
};

bool rights_are_unlimited(const struct rights *rights)
{
    return rights->caller->superuser &&
           (rights->top == 0 || rights->top == tree_root(rights->now)->id);
}

static bool is_top(const struct rights *rights, const struct node *node)
{
    return rights->top != 0 ? node->id == rights->top : node->parent == NULL;
}

static const struct node *top_in(const struct rights *rights, const struct tree *tree)
{
    return rights->top != 0 ? tree_node(tree, rights->top) : tree_root(tree);
}

struct slice rights_path(const struct rights *rights, const struct node *node,
                         struct buffer *storage)
{
    const struct node *top = node;
    while (top != NULL && !is_top(rights, top))
        top = top->parent;
    storage->length = 0;
    if (top == NULL)
        return slice_text("");
    size_t above = 0;
    for (const struct node *at = top; at->parent != NULL; at = at->parent)
        above += 1 + (size_t)at->name_length;
    if (node == top) {
        buffer_printf(storage, "/");
    } else {
        node_path(node, storage);
        buffer_consume(storage, above);
    }
    return buffer_slice(storage);
}

const struct node *rights_find(const struct rights *rights, const struct tree *tree,
                               struct slice path)
{
    const struct node *node;
    tree_resolve_below(tree, top_in(rights, tree), path, &(struct caller){.superuser = true},
                       &node);
    return node;
}

static unsigned granted_by_acl(const struct rights *rights, const struct node *node)
{
    const struct caller *caller = rights->caller;
    bool searchable = !node_is_unreadable(node) && acl_allows_search(node->acl, caller);
    return MAY_NAME | (searchable ? MAY_SEARCH : 0U) |
           (node_may(node, caller, PERMIT_READ) ? MAY_LIST : 0U) |
           (node_may_use_value(node, caller, PERMIT_READ) ? MAY_READ : 0U) |
           (node_may(node, caller, PERMIT_ADMIN) ? MAY_SEE_DIGESTS : 0U);
}

/* The same, unless a directory above it is closed or it has left the inquirer's subtree. Its old
 * name stays known even then. */
static unsigned granted_in_place(const struct rights *rights, const struct node *node)
{
    for (const struct node *at = node; !is_top(rights, at); at = at->parent)
        if (at->parent == NULL || !acl_allows_search(at->parent->acl, rights->caller))
            return MAY_NAME;
    return granted_by_acl(rights, node);
}

static struct fate *find_fate(const struct rights *rights, uint64_t id)
{
    struct table_link *link = table_find(&rights->fates, id);
    return link != NULL ? CONTAINER_OF(link, struct fate, link) : NULL;
}

static void add_fate(struct rights *rights, uint64_t id, unsigned granted, uint64_t successor)
{
    struct fate *fate = allocate(sizeof *fate);
    *fate = (struct fate){.granted = granted, .successor = successor};
    table_insert(&rights->fates, &fate->link, id);
}

static uint64_t closing_key(uint64_t id, uint64_t zxid)
{
    return slice_hash(slice_of(&id, sizeof id), zxid);
}

static struct closing *find_closing(const struct rights *rights, uint64_t id, uint64_t zxid)
{
    struct table_link *link = table_find(&rights->closings, closing_key(id, zxid));
    return link != NULL ? CONTAINER_OF(link, struct closing, link) : NULL;
}

void rights_free(struct rights *rights)
{
    table_for_each (link, &rights->fates)
        free(CONTAINER_OF(link, struct fate, link));
    table_free(&rights->fates);
    table_for_each (link, &rights->closings)
        free(CONTAINER_OF(link, struct closing, link));
    table_free(&rights->closings);
}

static void note_closing(struct rights *rights, const struct change *change, unsigned granted)
{
    if ((granted | MAY_SEE_DIGESTS) == MAY_ALL)
        return;
    struct closing *closing = find_closing(rights, change->node->id, change->zxid);
    if (closing == NULL) {
        closing = allocate(sizeof *closing);
        closing->granted = MAY_ALL;
        table_insert(&rights->closings, &closing->link,
                     closing_key(change->node->id, change->zxid));
    }
    closing->granted &= granted;
}

static void note_end(struct rights *rights, const struct change *change)
{
    const struct node *ended = change->kind == CHANGE_DELETED ? change->node : change->replaced;
    if (ended == NULL)
        return;
    unsigned granted = granted_in_place(rights, ended);
    uint64_t successor = ended != change->node ? change->node->id : 0;
    struct node_stat stat;
    tree_stat(rights->replay.tree, ended, &stat);
    /* An ACL that was never changed hides its digests at every instant by itself. */
    if (successor != 0 || (granted | (stat.aversion == 0 ? MAY_SEE_DIGESTS : 0U)) != MAY_ALL)
        add_fate(rights, ended->id, granted, successor);
}

static void note_change(struct replay *replay, const struct change *change)
{
    struct rights *rights = CONTAINER_OF(replay, struct rights, replay);
    bool follows_others = rights->last_changed == change->zxid;
    rights->last_changed = change->zxid;
    if (follows_others && change->kind == CHANGE_ACL)
        note_closing(rights, change, granted_by_acl(rights, change->node));
    if (follows_others && change->kind == CHANGE_RENAMED)
        note_closing(rights, change, granted_in_place(rights, change->node));
    note_end(rights, change);
}

void rights_learn(struct rights *rights, const struct past *past, size_t base)
{
    if (rights_are_unlimited(rights))
        return;
    if (rights->bases_learnt == 0)
        rights->learnt_from = past->committed;
    rights->replay = (struct replay){.past = past, .changed = note_change};
    while (past->base_count - rights->bases_learnt > base) {
        size_t next = past->base_count - ++rights->bases_learnt;
        if (!replay_open(&rights->replay, next))
            continue;
        rights->missed_ends |= !replay_to(&rights->replay, moment_of_zxid(rights->learnt_from));
        rights->learnt_from = past->bases[next];
        replay_close(&rights->replay);
    }
}

/* For a node that has no fate. That of a directory is kept, since all below it will ask again. */
static unsigned granted_at_last(struct rights *rights, uint64_t id)
{
    const struct node *node = tree_node(rights->now, id);
    if (node == NULL)
        return rights->missed_ends ? MAY_NAME : MAY_ALL;
    unsigned granted = granted_in_place(rights, node);
    if (node_child_count(node) > 0)
        add_fate(rights, id, granted, 0);
    return granted;
}

/* A file that is saved again and again has a long line of successors, which is followed once. */
static unsigned granted_since(struct rights *rights, uint64_t id)
{
    struct buffer line = {0};
    struct fate *fate;
    while (id != 0 && (fate = find_fate(rights, id)) != NULL) {
        buffer_put(&line, slice_of((const void *)&fate, sizeof(struct fate *)));
        id = fate->successor;
    }
    unsigned granted = id != 0 ? granted_at_last(rights, id) : MAY_ALL;
    struct fate **fates = (void *)line.data;
    for (size_t i = line.length / sizeof(struct fate *); i-- > 0;) {
        granted = fates[i]->granted &= granted;
        fates[i]->successor = 0;
    }
    buffer_free(&line);
    return granted;
}

size_t count_names(struct slice path)
{
    size_t count = 0;
    for (size_t i = 0; i + 1 < path.length; i++)
        count += path.data[i] == '/';
    return count;
}

/* May one go through a directory to a node that is `distance` names below it? */
static bool passes(unsigned granted, size_t distance, const struct sighting *sighting)
{
    return (granted & MAY_SEARCH) && (distance > sighting->unknown_names || (granted & MAY_LIST));
}

static unsigned granted_at_path_now(const struct rights *rights, const struct sighting *sighting)
{
    const struct node *at = top_in(rights, rights->now);
    struct slice rest = slice_of(sighting->path.data + 1, sighting->path.length - 1);
    for (size_t distance = count_names(sighting->path); distance > 0 && at != NULL; distance--) {
        if (!passes(granted_by_acl(rights, at), distance, sighting))
            return 0;
        at = tree_child(rights->now, at, slice_cut(&rest, '/'));
    }
    return at != NULL ? granted_by_acl(rights, at) : MAY_ALL;
}

static unsigned granted_then_and_since(struct rights *rights, const struct node *node,
                                       uint64_t during)
{
    const struct closing *closing = during != 0 ? find_closing(rights, node->id, during) : NULL;
    return granted_by_acl(rights, node) & granted_since(rights, node->id) &
           (closing != NULL ? closing->granted : MAY_ALL);
}

unsigned rights_on(struct rights *rights, struct sighting sighting)
{
    const struct change *move = sighting.before_move;
    if (rights_are_unlimited(rights))
        return granted_by_acl(rights, sighting.node);
    const struct node *at = sighting.node;
    for (size_t distance = 1; at->parent != NULL && !is_top(rights, at); distance++) {
        at = move != NULL && at == move->node ? move->old_parent : at->parent;
        if (!passes(granted_then_and_since(rights, at, sighting.during), distance, &sighting))
            return 0;
    }
    return granted_then_and_since(rights, sighting.node, sighting.during) &
           granted_at_path_now(rights, &sighting);
}

bool rights_reach(struct rights *rights, const struct tree *tree, struct slice path)
{
    const struct node *at = top_in(rights, tree);
    struct slice rest = slice_of(path.data + 1, path.length - 1);
    while (at != NULL && rest.length > 0) {
        unsigned granted = rights_are_unlimited(rights) ? granted_by_acl(rights, at)
                                                        : granted_then_and_since(rights, at, 0);
        if (!(granted & MAY_SEARCH))
            return false;
        at = tree_child(tree, at, slice_cut(&rest, '/'));
    }
    return granted_at_path_now(rights, &(struct sighting){.path = path}) != 0;
}

struct slice rights_show_acl(struct slice entries, unsigned granted, struct buffer *storage)
{
    if (granted & MAY_SEE_DIGESTS)
        return entries;
    storage->length = 0;
    acl_put_masked(storage, entries);
    return buffer_slice(storage);
}
