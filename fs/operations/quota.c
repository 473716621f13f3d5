/* Quotas on the mount: the attributes user.zk.quota and user.zk.usage, and what `df` shows. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "cluster/base/size.h"
#include "cluster/base/text.h"
#include "engine/access.h"
#include "engine/base/vector.h"
#include "engine/memory.h"
#include "engine/quota.h"
#include "fs/operations/operations.h"
#include "fs/state.h"

#define BLOCK_BYTES 512
#define SMALL_NODE_BYTES 128 /* for the number of nodes that still fit */

static const struct {
    const char *name;
    size_t offset;
    bool in_bytes;
} keys[] = {
    {"nodes", offsetof(struct quota, hard.nodes), false},
    {"bytes", offsetof(struct quota, hard.bytes), true},
    {"soft_nodes", offsetof(struct quota, soft.nodes), false},
    {"soft_bytes", offsetof(struct quota, soft.bytes), true},
};

static uint64_t *limit_of(struct quota *quota, size_t key)
{
    return (uint64_t *)(void *)((char *)quota + keys[key].offset);
}

int quota_put_limits(struct call *call, const struct node *node, struct buffer *text)
{
    struct quota quota;
    if (!node_quota(fs_tree(call->fs), node, &quota))
        return ENODATA;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*limit_of(&quota, i) != QUOTA_UNLIMITED)
            buffer_printf(text, "%s%s=%" PRIu64, text->length > 0 ? "," : "", keys[i].name,
                          *limit_of(&quota, i));
    return 0;
}

int quota_put_usage(struct call *call, const struct node *node, struct buffer *text)
{
    struct caller caller = call_caller(call);
    if (!node_may(node, &caller, PERMIT_READ))
        return EACCES;
    struct usage usage = node_usage(fs_tree(call->fs), node);
    buffer_printf(text, "nodes=%" PRIu64 ",bytes=%" PRIu64, usage.nodes, usage.bytes);
    return 0;
}

static bool parse_bytes(struct slice text, uint64_t *bytes)
{
    struct buffer copy = {0};
    struct failure ignored;
    buffer_printf(&copy, "%.*s", SLICE_FORMAT(text));
    bool parsed = copy.length == text.length && size_parse(copy.data, bytes, &ignored);
    buffer_free(&copy);
    return parsed;
}

static bool parse_limit(struct slice pair, struct quota *quota)
{
    struct slice name = slice_trim(slice_cut(&pair, '='));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint64_t *limit = limit_of(quota, i);
        if (text_lists(keys[i].name, name) && *limit == QUOTA_UNLIMITED)
            return keys[i].in_bytes ? parse_bytes(pair, limit)
                                    : slice_to_number(slice_trim(pair), INT64_MAX, limit);
    }
    return false;
}

/* "nodes=1000,bytes=10M". It must set a limit, so that an empty variable removes no quota. */
static bool parse_quota(struct slice text, struct quota *quota)
{
    *quota = QUOTA_NONE;
    text = slice_trim(text);
    do {
        if (!parse_limit(slice_cut(&text, ','), quota))
            return false;
    } while (text.length > 0);
    return true;
}

static int check_change(struct call *call, const struct node *node)
{
    if (!tree_keeps_quotas(fs_tree(call->fs)))
        return EOPNOTSUPP;
    if (!call_caller(call).superuser)
        return EPERM;
    for (; node != NULL; node = node->parent)
        if (slice_is(node_name(node), QUOTA_LIMITS_NAME) ||
            slice_is(node_name(node), QUOTA_STATS_NAME) || (node->reserved && node->parent != NULL))
            return EINVAL;
    return 0;
}

static struct op create_op(struct slice path, const struct buffer *acl, enum node_type type,
                           uint32_t flags, struct slice data)
{
    return (struct op){
        OP_CREATE,   flags, .target.path = path, .data = data, .acl = buffer_slice(acl),
        .type = type};
}

/* Makes the nodes that zkCli's setquota would. */
static void submit_quota(struct call *call, const struct node *node, const struct quota *quota)
{
    struct buffer limits = {0};
    struct buffer stats = {0};
    struct buffer text = {0};
    struct buffer acl = {0};
    buffer_printf(&limits, QUOTA_PATH);
    if (node->parent != NULL)
        node_path(node, &limits);
    buffer_printf(&stats, "%s/" QUOTA_STATS_NAME, limits.data);
    buffer_printf(&limits, "/" QUOTA_LIMITS_NAME);
    quota_encode(&text, quota);
    acl_put(&acl, (struct acl_entry){PERMIT_READ, slice_text("world"), slice_text("anyone")});

    VECTOR(struct op) ops = {0};
    struct slice nothing = slice_text("");
    for (size_t end = sizeof QUOTA_PATH; end < limits.length; end++)
        if (limits.data[end] == '/')
            vector_append(&ops, create_op(slice_of(limits.data, end), &acl, NODE_DIRECTORY, OP_KEEP,
                                          nothing));
    vector_append(
        &ops, create_op(buffer_slice(&limits), &acl, NODE_FILE, OP_OVERWRITE, buffer_slice(&text)));
    vector_append(&ops, create_op(buffer_slice(&stats), &acl, NODE_FILE, OP_KEEP, nothing));
    call_submit(call, ops.items, ops.count, call_finish, NULL);
    vector_free(&ops);
    buffer_free(&limits);
    buffer_free(&stats);
    buffer_free(&text);
    buffer_free(&acl);
}

void quota_set(struct call *call, const struct node *node, struct slice text)
{
    struct quota quota;
    int error = check_change(call, node);
    if (error != 0 || !parse_quota(text, &quota))
        call_reply(call, error != 0 ? error : EINVAL);
    else
        submit_quota(call, node, &quota);
}

void quota_remove(struct call *call, const struct node *node)
{
    static const char *const names[] = {QUOTA_LIMITS_NAME, QUOTA_STATS_NAME};
    const struct tree *tree = fs_tree(call->fs);
    struct quota quota;
    int error = node_quota(tree, node, &quota) ? check_change(call, node) : ENODATA;
    if (error != 0) {
        call_reply(call, error);
        return;
    }
    VECTOR(struct op) ops = {0};
    const struct node *shadow = node_shadow(tree, node);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (tree_child(tree, shadow, slice_text(names[i])) != NULL)
            vector_append(&ops,
                          ((struct op){OP_DELETE, .target = {shadow->id, slice_text(names[i])}}));
    /* As delquota does, take away the shadows that this leaves empty. */
    for (size_t gone = ops.count; !shadow->reserved && node_child_count(shadow) == gone; gone = 1) {
        vector_append(&ops, ((struct op){OP_DELETE, .target.base = shadow->id}));
        shadow = shadow->parent;
    }
    call_submit(call, ops.items, ops.count, call_finish, NULL);
    vector_free(&ops);
}

struct room {
    const struct tree *tree;
    struct usage used;
    struct usage free;
};

static void narrow(uint64_t *shown_used, uint64_t *shown_free, uint64_t used, uint64_t limit)
{
    uint64_t left = limit > used ? limit - used : 0;
    if (limit != QUOTA_UNLIMITED && left <= *shown_free) {
        *shown_used = used;
        *shown_free = left;
    }
}

static void narrow_to_quota(void *context, const struct node *top, const struct quota *quota)
{
    struct room *room = context;
    struct usage used = node_usage_with_drafts(room->tree, top);
    narrow(&room->used.nodes, &room->free.nodes, used.nodes, quota->hard.nodes);
    narrow(&room->used.bytes, &room->free.bytes, used.bytes, quota->hard.bytes);
}

/* The tree is in memory, so that is its room, unless a hard quota on the way leaves less. */
void serve_statfs(fuse_req_t request, fuse_ino_t number)
{
    struct fs *fs = fs_of(request);
    const struct tree *tree = fs_tree(fs);
    uint64_t used = tree_memory(tree);
    uint64_t limit = fs->service->tree_memory_limit;
    uint64_t left = limit == 0 ? uv_get_free_memory() : limit - MIN(used, limit);
    struct room room = {tree, {tree_totals(tree).nodes, used}, {left / SMALL_NODE_BYTES, left}};
    const struct node *node = inode_node(fs, inode_from(fs, number));
    if (node != NULL)
        node_each_quota(tree, node, narrow_to_quota, &room);
    struct statvfs facts = {
        .f_bsize = BLOCK_BYTES,
        .f_frsize = BLOCK_BYTES,
        .f_blocks = howmany(room.used.bytes + room.free.bytes, BLOCK_BYTES),
        .f_bfree = room.free.bytes / BLOCK_BYTES,
        .f_bavail = room.free.bytes / BLOCK_BYTES,
        .f_files = room.used.nodes + room.free.nodes,
        .f_ffree = room.free.nodes,
        .f_namemax = fs->channel.name_limit,
    };
    fuse_reply_statfs(request, &facts);
}
