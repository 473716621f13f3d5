/* The user.zk.* attributes. Nothing else can be stored. */
#include <errno.h>
#include <inttypes.h>

#include "engine/access.h"
#include "fs/operations/operations.h"
#include "fs/owners/ancestry.h"
#include "fs/state.h"

#define PREFIX "user.zk."

enum form {
    AS_NUMBER,
    AS_HEX,
    AS_TIME
};

struct field {
    const char *name;
    const char *label; /* zkCli's */
    enum form form;
    int64_t value;
};

enum {
    FIELD_COUNT = 11
};

/* In the order of zkCli's `stat`. */
static void list_fields(struct node_stat stat, struct field fields[FIELD_COUNT])
{
    const struct field all[FIELD_COUNT] = {
        {"czxid", "cZxid", AS_HEX, (int64_t)stat.czxid},
        {"ctime", "ctime", AS_TIME, stat.ctime},
        {"mzxid", "mZxid", AS_HEX, (int64_t)stat.mzxid},
        {"mtime", "mtime", AS_TIME, stat.mtime},
        {"pzxid", "pZxid", AS_HEX, (int64_t)stat.pzxid},
        {"cversion", "cversion", AS_NUMBER, stat.cversion},
        {"version", "dataVersion", AS_NUMBER, stat.version},
        {"aversion", "aclVersion", AS_NUMBER, stat.aversion},
        {"ephemeral_owner", "ephemeralOwner", AS_HEX, (int64_t)stat.ephemeral_owner},
        {"data_length", "dataLength", AS_NUMBER, stat.data_length},
        {"num_children", "numChildren", AS_NUMBER, stat.num_children},
    };
    memcpy(fields, all, sizeof all);
}

static struct node_stat stat_of(const struct call *call, const struct node *node)
{
    struct node_stat stat;
    tree_stat(fs_tree(call->fs), node, &stat);
    return stat;
}

static void put_number(struct buffer *text, const struct field *field)
{
    if (field->form == AS_HEX)
        buffer_printf(text, "0x%" PRIx64, (uint64_t)field->value);
    else
        buffer_printf(text, "%" PRId64, field->value);
}

static void put_all_fields(const struct field fields[FIELD_COUNT], struct buffer *text)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        buffer_printf(text, "%s = ", fields[i].label);
        struct tm parts;
        char date[64];
        if (fields[i].form == AS_TIME && gmtime_r(&(time_t){fields[i].value / 1000}, &parts) &&
            strftime(date, sizeof date, "%a %b %d %H:%M:%S UTC %Y", &parts) > 0)
            buffer_printf(text, "%s", date);
        else
            put_number(text, &fields[i]);
        buffer_put_u8(text, '\n');
    }
}

/* False if the attribute is neither a field nor "stat". */
static bool put_from_stat(struct node_stat stat, const char *name, struct buffer *text)
{
    struct field fields[FIELD_COUNT];
    list_fields(stat, fields);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (strcmp(name, fields[i].name) == 0) {
            put_number(text, &fields[i]);
            return true;
        }
    }
    if (strcmp(name, "stat") != 0)
        return false;
    put_all_fields(fields, text);
    return true;
}

static int put_acl(struct call *call, const struct node *node, struct buffer *text)
{
    struct caller caller = call_caller(call);
    struct buffer entries = {0};
    bool visible = node_put_visible_acl(&entries, node, &caller);
    acl_format(text, buffer_slice(&entries));
    buffer_free(&entries);
    return visible ? 0 : EACCES;
}

/* Walks the node's granted locks, then its ephemeral. Start with NULL. */
static const struct hold *next_hold(const struct fs *fs, const struct node *node,
                                    const struct hold *hold)
{
    const struct node_holds *holds = tree_holds_on(fs_tree(fs), node->id);
    if (holds == NULL || (hold != NULL && hold == holds->ephemeral))
        return NULL;
    const struct list *next = hold != NULL ? hold->on_node.next : holds->granted.next;
    return next != &holds->granted ? CONTAINER_OF(next, struct hold, on_node) : holds->ephemeral;
}

static int put_holders(struct call *call, const struct node *node, struct buffer *text)
{
    for (const struct hold *hold = NULL; (hold = next_hold(call->fs, node, hold)) != NULL;) {
        buffer_printf(text, "%s%s", text->length > 0 ? "\n" : "", hold->session->host);
        if (hold->holder.pid != 0)
            buffer_printf(text, " %" PRIu32, hold->holder.pid);
    }
    return text->length > 0 ? 0 : ENODATA;
}

static int put_token(struct call *call, const struct node *node, struct buffer *text)
{
    struct ancestry caller;
    ancestry_begin(&caller, call->from.pid);
    for (const struct hold *hold = NULL; (hold = next_hold(call->fs, node, hold)) != NULL;) {
        pid_t holder = (pid_t)hold->holder.pid;
        if (hold->session->id == call->fs->session &&
            (holder == 0 ? hold->kind == HOLD_EPHEMERAL : ancestry_has(&caller, holder))) {
            buffer_printf(text, "0x%" PRIx64, hold->zxid);
            return 0;
        }
    }
    return ENOLCK;
}

static const struct {
    const char *name;
    int (*put)(struct call *call, const struct node *node, struct buffer *text);
} texts[] = {
    {"acl", put_acl},           {"holder", put_holders},
    {"token", put_token},       {"quota", quota_put_limits},
    {"usage", quota_put_usage},
};

static int put_attribute(struct call *call, const struct node *node, const char *name,
                         struct buffer *text)
{
    if (put_from_stat(stat_of(call, node), name, text))
        return 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (strcmp(name, texts[i].name) == 0)
            return texts[i].put(call, node, text);
    }
    return ENODATA;
}

/* A copying tool sets what is listed. That makes an ACL explicit, so one that only shows a mode is
 * left for chmod to copy. It also removes what its source lacks, which must not happen to a quota.
 */
static bool is_listed(const struct node *node, const char *name)
{
    if (strcmp(name, "quota") == 0 || strcmp(name, "usage") == 0)
        return false;
    return strcmp(name, "acl") != 0 || node_acl_is_explicit(node) ||
           (node->acl->bits & ACL_INHERITED) != 0;
}

static void put_names(struct call *call, const struct node *node, struct buffer *names)
{
    struct field fields[FIELD_COUNT];
    list_fields(stat_of(call, node), fields);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_printf(names, PREFIX "%s%c", fields[i].name, '\0');
    buffer_printf(names, PREFIX "stat%c", '\0');
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer value = {0};
        if (is_listed(node, texts[i].name) && texts[i].put(call, node, &value) == 0)
            buffer_printf(names, PREFIX "%s%c", texts[i].name, '\0');
        buffer_free(&value);
    }
}

/* With `size` 0, the caller asks only for the length. */
static void reply_text(struct call *call, int error, struct buffer *text, size_t size)
{
    if (error == 0 && size == 0)
        fuse_reply_xattr(call_end(call), text->length);
    else if (error != 0 || text->length > size)
        call_reply(call, error != 0 ? error : ERANGE);
    else
        call_reply_data(call, buffer_slice(text));
    buffer_free(text);
}

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

void serve_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t size)
{
    /* Told so once, ls stops asking every file for its security label. */
    if (!has_prefix(name, PREFIX)) {
        fuse_reply_err(request, has_prefix(name, "user.") ? ENODATA : EOPNOTSUPP);
        return;
    }
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    const struct node *node = inode_node(fs, inode);
    struct call *call = call_begin(fs, request);
    if (node == NULL && (strcmp(name, PREFIX "token") == 0 || strcmp(name, PREFIX "holder") == 0))
        node = locks_successor(fs, inode);
    struct buffer text = {0};
    /* If the node has gone since the lookup, ESTALE has the kernel look the name up again. It does
     * so only once, which is too few for the version of a file that is replaced all the time. */
    int error = inode->node != 0 && !inode->deleted_here ? ESTALE : ENODATA;
    if (node != NULL)
        error = put_attribute(call, node, name + strlen(PREFIX), &text);
    else if (inode->last_stat != NULL &&
             put_from_stat(*inode->last_stat, name + strlen(PREFIX), &text))
        error = 0;
    reply_text(call, error, &text, size);
}

void serve_listxattr(fuse_req_t request, fuse_ino_t number, size_t size)
{
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    const struct node *node = inode_node(fs, inode);
    struct call *call = call_begin(fs, request);
    struct buffer names = {0};
    /* The kernel gives a link no user attributes, and .data's are listed on its directory. */
    if (node != NULL && inode->type != S_IFLNK && inode->kind == INODE_NODE)
        put_names(call, node, &names);
    reply_text(call, 0, &names, size);
}

/* Is it one of ours that describes the node, and so cannot be stored? */
static bool is_computed(const char *name)
{
    if (!has_prefix(name, PREFIX))
        return false;
    name += strlen(PREFIX);
    struct field fields[FIELD_COUNT];
    list_fields((struct node_stat){0}, fields); /* for their names */
    bool found = strcmp(name, "stat") == 0;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        found |= strcmp(name, fields[i].name) == 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        found |= strcmp(name, texts[i].name) == 0;
    return found && strcmp(name, "acl") != 0 && strcmp(name, "quota") != 0;
}

void serve_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value,
                    size_t size, int flags)
{
    (void)flags;
    struct fs *fs = fs_of(request);
    struct inode *inode = inode_from(fs, number);
    const struct node *node = inode_node(fs, inode);
    /* rsync -X and tar --xattrs set all that their source lists, and complain of any refusal. */
    if (is_computed(name)) {
        fuse_reply_err(request, 0);
        return;
    }
    if (strcmp(name, PREFIX "quota") == 0 && node != NULL) {
        quota_set(call_begin(fs, request), node, slice_of(value, size));
        return;
    }
    if (strcmp(name, PREFIX "acl") != 0 || node == NULL || inode->kind != INODE_NODE) {
        fuse_reply_err(request, EOPNOTSUPP);
        return;
    }
    struct call *call = call_begin(fs, request);
    struct buffer entries = {0};
    struct failure ignored;
    call->through = inode;
    call->raised = RAISED_ALL;
    if (!acl_parse(&entries, slice_of(value, size), &ignored))
        call_reply(call, EINVAL);
    else
        call_submit(
            call, &(struct op){OP_SET_ACL, .target.base = node->id, .acl = buffer_slice(&entries)},
            1, call_finish, NULL);
    buffer_free(&entries);
}

/* rsync -X removes what its source lacks, and fails if it cannot. They are back at once. */
void serve_removexattr(fuse_req_t request, fuse_ino_t number, const char *name)
{
    struct fs *fs = fs_of(request);
    const struct node *node = inode_node(fs, inode_from(fs, number));
    if (strcmp(name, PREFIX "quota") == 0 && node != NULL)
        quota_remove(call_begin(fs, request), node);
    else
        fuse_reply_err(request, has_prefix(name, PREFIX) ? 0 : ENODATA);
}
