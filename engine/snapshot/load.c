/* Loading trusts nothing: a tree that it returns has every property that the engine relies on. A
 * node may come before its parent, so nodes are joined up only when the last slot has come. */
#include "engine/snapshot.h"

#include <stdlib.h>

#include "engine/path.h"
#include "engine/snapshot/format.h"
#include "engine/stage.h"
#include "engine/state/edit.h"
#include "engine/state/holds.h"
#include "engine/state/keys.h"
#include "engine/state/origins.h"
#include "engine/state/slots.h"
#include "engine/state/usage.h"

struct snapshot_loader {
    struct tree *tree;
    enum item_tag stage;
    bool failed;
    struct buffer parents; /* an id for each slot that is not retired */
    const struct acl *last_acl;
    struct origin *origin;
    uint64_t ephemeral_nodes;
    uint64_t vacant_slots; /* that may be used again */
};

static bool load_start(struct snapshot_loader *loader, struct reader *reader)
{
    (void)loader;
    return reader_varint(reader) == SNAPSHOT_FORMAT;
}

static struct node *load_slot(struct snapshot_loader *loader, struct reader *reader)
{
    struct node *node = slots_add(loader->tree);
    uint64_t id = reader_varint(reader);
    uint64_t parent = reader_varint(reader);
    buffer_put(&loader->parents, slice_of(&parent, sizeof parent));
    if ((uint32_t)id != node->id || id > INT64_MAX)
        reader_fail(reader);
    node->id = id;
    return node;
}

static bool load_vacant(struct snapshot_loader *loader, struct reader *reader)
{
    loader->vacant_slots += edit_may_reuse(load_slot(loader, reader));
    return true;
}

static bool load_retired_chunk(struct snapshot_loader *loader, struct reader *reader)
{
    return slots_add_retired(loader->tree, reader_bounded(reader, INT32_MAX));
}

static void load_counters(struct tree *tree, struct node *node, struct reader *reader)
{
    struct counters counters;
    counters.created = reader_varint(reader);
    counters.pzxid = reader_varint(reader);
    counters.children_time = state_read_time(reader);
    counters.moved = reader_varint(reader);
    counters.ttl_ms = reader_varint(reader) & LIMIT_TTL_MS;
    counters.touched = state_read_time(reader);
    counters.aversion = (int32_t)reader_bounded(reader, LIMIT_VERSION);
    edit_set_counters(tree, node, counters);
}

static bool load_node(struct snapshot_loader *loader, struct reader *reader)
{
    struct tree *tree = loader->tree;
    struct node *node = load_slot(loader, reader);
    uint32_t flags = reader_bounded(reader, 0x7f);
    node->type = flags & 3;
    node->life = flags >> ITEM_LIFE_SHIFT & 3;
    node->null_data = (flags & ITEM_NULL_DATA) != 0;
    node->reserved = node->id <= ID_QUOTA;
    node->czxid = reader_varint(reader);
    node->mzxid = reader_varint(reader);
    int64_t ctime = state_read_time(reader);
    edit_set_times(node, ctime, state_read_time(reader));
    node->version = (int32_t)reader_bounded(reader, LIMIT_VERSION);
    struct slice name = reader_counted(reader);
    struct slice data = reader_counted(reader);
    if ((node->id == ID_ROOT ? name.length > 0 : path_check_name(name) != ERROR_NONE) ||
        data.length > LIMIT_DATA_BYTES || (node->reserved && node->life != LIFE_PERSISTENT))
        return false;
    edit_set_value(tree, node, name, data);
    if (flags & ITEM_HAS_ACL) {
        uint32_t bits = reader_bounded(reader, UINT32_MAX);
        edit_set_acl(tree, node, reader_counted(reader), bits);
    } else if (loader->last_acl != NULL) {
        edit_set_acl(tree, node, loader->last_acl->entries, loader->last_acl->bits);
    }
    loader->last_acl = node->acl;
    if (flags & ITEM_HAS_COUNTERS)
        load_counters(tree, node, reader);
    loader->ephemeral_nodes += node->life == LIFE_EPHEMERAL;
    return node->acl != NULL;
}

/* The vacant slot whose last id is `id`, or NULL. */
static struct node *vacant_slot(const struct tree *tree, uint64_t id)
{
    if (slot_of_id(id) >= tree->ledger.slot_count)
        return NULL;
    struct node *node = state_slot(tree, slot_of_id(id));
    return node->id == id && node->bytes == NULL && edit_may_reuse(node) ? node : NULL;
}

static bool join_node(struct tree *tree, struct node *node, uint64_t parent)
{
    node->parent = node->id == ID_ROOT ? NULL : state_node(tree, parent);
    edit_close(tree, node);
    if (node->parent == NULL)
        return node->id == ID_ROOT;
    if (!node->parent->has_extra || node->parent->type != NODE_DIRECTORY ||
        node->parent->life == LIFE_EPHEMERAL ||
        children_find(tree, node->parent, node_name(node)) != NULL)
        return false;
    children_add(tree, node);
    return true;
}

/* Sums up each subtree, children first. Returns how many nodes the root reaches. */
static uint64_t count_usage(struct tree *tree)
{
    const struct node *root = tree_root(tree);
    for (const struct node *at = root, *next; at != NULL; at = next) {
        next = tree_next_within(tree, root, at);
        /* The walk has now left these subtrees for good. */
        for (; at != root && (next == NULL || at != next->parent); at = at->parent)
            usage_link_to_parent(tree, state_node(tree, at->id));
    }
    return node_usage(tree, root).nodes;
}

static bool join_nodes(struct snapshot_loader *loader)
{
    struct tree *tree = loader->tree;
    for (uint64_t id = ID_ROOT; id <= ID_QUOTA; id++)
        if (state_node(tree, id) == NULL)
            return false;
    const uint64_t *parents = (const void *)loader->parents.data;
    for (uint32_t slot = 0; slot < tree->ledger.slot_count; slot++) {
        if (chunk_is_retired(&tree->chunks.items[slot / SLOTS_PER_CHUNK]))
            continue;
        struct node *node = state_slot(tree, slot);
        if (node->bytes == NULL)
            node->parent = vacant_slot(tree, *parents++);
        else if (!join_node(tree, node, *parents++))
            return false;
    }
    buffer_free(&loader->parents);
    slots_count_all(tree);
    /* Nodes that are each other's ancestors are not found from the root. */
    return count_usage(tree) == tree->ledger.totals.nodes;
}

static bool load_key(struct snapshot_loader *loader, struct reader *reader)
{
    uint64_t top = reader_varint(reader);
    struct client_key model = {.id = reader_varint(reader)};
    model.read_only = reader_bounded(reader, 1);
    slice_copy(model.secret, reader_take(reader, sizeof model.secret));
    struct slice name = reader_counted(reader);
    if (model.id == 0 || keys_find(loader->tree, model.id) != NULL || !key_name_is_legal(name) ||
        state_node(loader->tree, top) == NULL)
        return false;
    slice_copy(model.name, name);
    keys_add(loader->tree, top, &model);
    return true;
}

static bool load_graves(struct snapshot_loader *loader, struct reader *reader)
{
    struct share *share = shares_find(loader->tree, reader_varint(reader));
    if (share == NULL || share->graves.count > 0)
        return false;
    for (uint32_t left = reader_bounded(reader, LIMIT_GRAVES); left > 0; left--)
        vector_append(&share->graves, reader_varint(reader));
    return true;
}

static bool load_session(struct snapshot_loader *loader, struct reader *reader)
{
    struct session model = {.id = reader_varint(reader)};
    model.origin = reader_bounded(reader, UINT32_MAX);
    model.timeout_ms = reader_bounded(reader, INT32_MAX);
    enum item_owner owner = reader_bounded(reader, ITEM_OF_CLIENT_MOUNT);
    model.mount = owner != ITEM_OF_PROTOCOL_CLIENT;
    if (owner == ITEM_OF_CLIENT_MOUNT &&
        (model.key = keys_find(loader->tree, reader_varint(reader))) == NULL)
        return false;
    slice_copy(model.password, reader_take(reader, sizeof model.password));
    slice_copy(model.host, reader_take(reader, reader_bounded(reader, LIMIT_HOST_BYTES)));
    if (model.id == 0 || sessions_find(loader->tree, model.id) != NULL)
        return false;
    sessions_add(loader->tree, &model);
    return true;
}

static struct draft *load_draft(struct reader *reader)
{
    struct draft *draft = allocate(sizeof *draft);
    draft->superseded = reader_bounded(reader, 1);
    struct op op;
    op_decode(reader, &op);
    draft_set_op(draft, &op);
    bool piece = op.kind == OP_STAGE && op.flags == OP_RESERVE;
    uint32_t length = reader_bounded(reader, piece ? LIMIT_PIECE_BYTES : LIMIT_DATA_BYTES);
    buffer_put(&draft->data, reader_take(reader, length));
    if ((op.kind != OP_CREATE && op.kind != OP_SET_DATA && !piece) || (op.flags & OP_DRAFT))
        reader_fail(reader);
    return draft;
}

static bool load_hold(struct snapshot_loader *loader, struct reader *reader)
{
    struct tree *tree = loader->tree;
    uint64_t serial = reader_varint(reader);
    struct hold model = {.kind = reader_bounded(reader, HOLD_DRAFT)};
    model.session = sessions_find(tree, reader_varint(reader));
    model.key = reader_varint(reader);
    model.node = reader_varint(reader);
    hold_read_standing(reader, &model);
    if (model.session == NULL || serial <= tree->last_serial || model.held > model.wanted ||
        (model.kind == HOLD_LOCK) != (model.wanted != LOCK_MODE_NONE) ||
        (model.kind != HOLD_EPHEMERAL && model.key == 0))
        return false;
    const struct node *node = state_node(tree, model.node);
    if (model.kind == HOLD_EPHEMERAL &&
        (node == NULL || node->life != LIFE_EPHEMERAL || holds_ephemeral(tree, node) != NULL))
        return false;
    if (model.kind == HOLD_DRAFT)
        model.draft = load_draft(reader);
    if (model.kind == HOLD_DRAFT && (model.draft->op.kind == OP_STAGE) != (model.node == 0))
        reader_fail(reader);
    tree->last_serial = serial - 1;
    holds_add(tree, &model);
    return true;
}

static bool load_origin(struct snapshot_loader *loader, struct reader *reader)
{
    uint64_t id = reader_varint(reader);
    if (origins_find(loader->tree, id) != NULL)
        return false;
    loader->origin = origins_attach(loader->tree, id, reader_varint(reader));
    loader->origin->acknowledged = reader_varint(reader);
    loader->origin->next = loader->origin->acknowledged + 1;
    return loader->origin->acknowledged <= INT64_MAX;
}

static bool load_result(struct snapshot_loader *loader, struct reader *reader)
{
    struct result result;
    result_decode(reader, &result, &loader->tree->op_results);
    if (loader->origin == NULL || reader->failed)
        return false;
    origin_record(loader->origin, &result);
    return true;
}

/* Feeds begin where the snapshot ends. False if a client's session lacks its origin. */
static bool settle_clients(struct tree *tree)
{
    table_for_each (link, &tree->shares)
        CONTAINER_OF(link, struct share, link)->feed.after = tree->zxid;
    table_for_each (link, &tree->sessions) {
        struct client_key *key = CONTAINER_OF(link, struct session, link)->key;
        if (key == NULL)
            continue;
        struct origin *origin = origins_find(tree, origin_of_client(link->key));
        if (origin == NULL || origin->key != NULL)
            return false;
        origin_set_key(origin, key);
    }
    return true;
}

static bool load_end(struct snapshot_loader *loader, struct reader *reader)
{
    struct tree *tree = loader->tree;
    tree->zxid = reader_varint(reader);
    tree->ledger.vacant = vacant_slot(tree, reader_varint(reader));
    uint64_t last_serial = reader_varint(reader);
    if (last_serial < tree->last_serial || last_serial > INT64_MAX || !settle_clients(tree))
        return false;
    tree->last_serial = last_serial;
    const struct node *vacant = tree->ledger.vacant;
    for (; vacant != NULL && loader->vacant_slots > 0; loader->vacant_slots--)
        vacant = vacant->parent;
    return vacant == NULL && loader->vacant_slots == 0 &&
           loader->ephemeral_nodes == tree->ledger.totals.ephemerals &&
           reader_varint(reader) == tree->ledger.digest;
}

static const struct {
    bool (*load)(struct snapshot_loader *loader, struct reader *reader);
    enum item_tag stage;
} items[] = {
    [ITEM_START] = {load_start, ITEM_START},
    [ITEM_NODE] = {load_node, ITEM_NODE},
    [ITEM_VACANT] = {load_vacant, ITEM_NODE},
    [ITEM_SESSION] = {load_session, ITEM_SESSION},
    [ITEM_HOLD] = {load_hold, ITEM_HOLD},
    [ITEM_ORIGIN] = {load_origin, ITEM_ORIGIN},
    [ITEM_RESULT] = {load_result, ITEM_ORIGIN},
    [ITEM_END] = {load_end, ITEM_END},
    [ITEM_RETIRED_CHUNK] = {load_retired_chunk, ITEM_NODE},
    [ITEM_KEY] = {load_key, ITEM_SESSION},
    [ITEM_GRAVES] = {load_graves, ITEM_SESSION},
};

static bool load_item(struct snapshot_loader *loader, struct reader *reader)
{
    uint8_t tag = reader_u8(reader);
    if (tag < ITEM_START || tag >= COUNT_OF(items) || items[tag].stage < loader->stage ||
        loader->stage == ITEM_END || (loader->stage == 0) != (tag == ITEM_START))
        return false;
    if (loader->stage <= ITEM_NODE && items[tag].stage > ITEM_NODE && !join_nodes(loader))
        return false;
    loader->stage = items[tag].stage;
    return items[tag].load(loader, reader) && !reader->failed;
}

struct snapshot_loader *snapshot_load_begin(uint64_t seed)
{
    struct snapshot_loader *loader = allocate(sizeof *loader);
    loader->tree = state_create(seed);
    return loader;
}

bool snapshot_load_piece(struct snapshot_loader *loader, struct slice piece)
{
    struct reader reader = reader_of(piece);
    while (!loader->failed && reader.rest.length > 0)
        loader->failed = !load_item(loader, &reader);
    return !loader->failed;
}

struct tree *snapshot_load_end(struct snapshot_loader *loader)
{
    struct tree *tree = loader->tree;
    if (loader->failed || loader->stage != ITEM_END) {
        tree_destroy(tree);
        tree = NULL;
    }
    buffer_free(&loader->parents);
    free(loader);
    return tree;
}
