/* .quorumfs/changes: the state of a path and then each change to it, with no gap between the two.
 * It follows the path, not a node, so it also hears of a path that does not exist yet. A reader
 * hears only what it could have found out with ls and stat. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/pressure.h"
#include "cluster/net/loop.h"
#include "engine/access.h"
#include "fs/control/files.h"
#include "fs/control/links.h"
#include "fs/control/paths.h"
#include "fs/control/protocol.h"
#include "fs/limits.h"

#define LINE_EFFORT 16 /* writing a line takes as long as passing over so many changes */

enum scope {
    OF_NODE,
    OF_CHILDREN,
    OF_TREE
};
static const char *const scope_words[] = {SCOPE_NODE, SCOPE_CHILDREN, SCOPE_TREE};

struct subscription {
    struct control_handle *handle;
    struct listener listener;
    enum scope scope;
    struct buffer path;
    struct links links;
    struct buffer identities;
    struct caller caller;
    uint64_t top; /* the node that is at the path now, or 0 */

    struct buffer lines;
    size_t taken; /* of `lines`, by reads */
    bool missed;  /* nothing is kept until the reader has had the lines and the path's state */
    struct deferred answer;
};

static const struct tree *tree_of(const struct subscription *subscription)
{
    return subscription->handle->service->tree;
}

static void wake(struct subscription *subscription)
{
    if (subscription->handle->reader != NULL)
        loop_defer(subscription->handle->loop, &subscription->answer);
}

static void miss(struct subscription *subscription)
{
    subscription->missed = true;
    list_remove(&subscription->listener.link);
    wake(subscription);
}

/* Each watcher looks at each change. Once one user's watchers have done too much of that in one
 * turn of the loop, they miss the rest, and are given the path's state in its place. */
static bool may_spend(struct subscription *subscription, size_t effort)
{
    struct account *account = subscription->handle->charge.account;
    uint64_t now = uv_now(subscription->handle->loop);
    account->heard = (account->heard_at == now ? account->heard : 0) + effort;
    account->heard_at = now;
    return account->heard <= USER_TURN_HEARD;
}

/* `node` is what the path leads to after the event, or NULL. */
static void add_line(struct subscription *subscription, uint64_t zxid, const char *event,
                     const struct node *node, struct slice path)
{
    if (subscription->missed)
        return;
    struct buffer *lines = &subscription->lines;
    size_t start = lines->length;
    buffer_printf(lines, "0x%" PRIx64 " %s ", zxid, event);
    if (node != NULL)
        buffer_printf(lines, "%" PRId32 " ", node->version);
    else
        buffer_printf(lines, EVENT_NO_VERSION " ");
    control_path_show(lines, path);
    buffer_put_u8(lines, '\n');
    if (start - subscription->taken > CONTROL_BACKLOG_BYTES ||
        control_take(subscription->handle, lines->length - start, "user_watchers") != 0) {
        lines->length = start;
        miss(subscription);
    }
    subscription->handle->charge.account->heard += LINE_EFFORT;
    wake(subscription);
}

static bool may_read(const struct subscription *subscription, const struct node *node)
{
    return node_may(node, &subscription->caller, PERMIT_READ);
}

/* Finds what is at the path, or NULL. False if the reader may not watch that. */
static bool find_top(const struct subscription *subscription, const struct node **top)
{
    enum error error = tree_resolve(tree_of(subscription), buffer_slice(&subscription->path),
                                    &subscription->caller, top);
    if (error != ERROR_NONE) {
        *top = NULL;
        return error != ERROR_NOT_ALLOWED;
    }
    return subscription->scope == OF_NODE || may_read(subscription, *top);
}

/* With NULL, after a time in which changes were missed. */
static void check_links(struct subscription *subscription, const struct change *change)
{
    const struct tree *tree = tree_of(subscription);
    if (!subscription->missed &&
        links_have_changed(&subscription->links, tree, &subscription->caller, change))
        add_line(subscription, change != NULL ? change->zxid : tree_zxid(tree), EVENT_LINKS, NULL,
                 buffer_slice(&subscription->path));
}

static int add_state(struct subscription *subscription)
{
    const struct node *top = NULL;
    if (!find_top(subscription, &top))
        return EACCES;
    subscription->top = top != NULL ? top->id : 0;
    subscription->missed = false;
    if (!list_is_linked(&subscription->listener.link))
        service_listen(subscription->handle->service, &subscription->listener);
    check_links(subscription, NULL);
    add_line(subscription, tree_zxid(tree_of(subscription)),
             top != NULL ? EVENT_EXISTS : EVENT_ABSENT, top, buffer_slice(&subscription->path));
    return subscription->missed ? ENOBUFS : 0;
}

/* Are the entries of `directory` in the scope, and may the reader list them? */
static bool covers(const struct subscription *subscription, const struct node *directory)
{
    if (subscription->scope == OF_NODE || subscription->top == 0)
        return false;
    const struct node *top = directory;
    while (subscription->scope == OF_TREE && top != NULL && top->id != subscription->top)
        top = top->parent;
    if (top == NULL || top->id != subscription->top)
        return false;
    for (; directory != top->parent; directory = directory->parent) {
        if (!may_read(subscription, directory) ||
            !acl_allows_search(directory->acl, &subscription->caller))
            return false;
    }
    return true;
}

static void tell_of_entry(struct subscription *subscription, uint64_t zxid, const char *event,
                          const struct node *node, const struct node *directory, struct slice name)
{
    if (!covers(subscription, directory))
        return;
    struct buffer path = {0};
    if (directory->parent != NULL)
        node_path(directory, &path);
    buffer_printf(&path, "/%.*s", SLICE_FORMAT(name));
    add_line(subscription, zxid, event, node, buffer_slice(&path));
    buffer_free(&path);
}

static void tell(struct subscription *subscription, const struct change *change, const char *event)
{
    const struct node *node = change->node;
    const struct node *after = change->kind == CHANGE_DELETED ? NULL : node;
    if (node->id == subscription->top)
        add_line(subscription, change->zxid, event, after, buffer_slice(&subscription->path));
    else if (node->parent != NULL)
        tell_of_entry(subscription, change->zxid, event, after, node->parent, node_name(node));
}

/* After a change that may have put another node at the path, or closed the way to it. */
static void follow_path(struct subscription *subscription, uint64_t zxid, const char *arrival)
{
    const struct node *top = NULL;
    if (!find_top(subscription, &top))
        miss(subscription);
    uint64_t id = top != NULL ? top->id : 0;
    if (id != subscription->top)
        add_line(subscription, zxid, top != NULL ? arrival : EVENT_MOVED_FROM, top,
                 buffer_slice(&subscription->path));
    subscription->top = id;
}

static bool could_be_top(const struct subscription *subscription, const struct node *node)
{
    const struct buffer *path = &subscription->path;
    size_t length = node->name_length;
    return length < path->length &&
           slice_equal(slice_of(path->data + path->length - length, length), node_name(node));
}

static void hear_rename(struct subscription *subscription, const struct change *change)
{
    const struct node *node = change->node;
    tell_of_entry(subscription, change->zxid, EVENT_MOVED_FROM, NULL, change->old_parent,
                  change->old_name);
    tell_of_entry(subscription, change->zxid, EVENT_MOVED_TO, node, node->parent, node_name(node));
    if (node->id == subscription->top || node_is_directory(node) ||
        could_be_top(subscription, node))
        follow_path(subscription, change->zxid, EVENT_MOVED_TO);
}

static void hear_change(struct listener *listener, const struct change *change, struct request *own)
{
    (void)own;
    struct subscription *subscription = CONTAINER_OF(listener, struct subscription, listener);
    if (!may_spend(subscription, 1 + links_effort(&subscription->links, change))) {
        pressure_refused("user_watchers", "uid %u", subscription->handle->charge.account->uid);
        miss(subscription);
        return;
    }
    check_links(subscription, change);
    switch (change->kind) {
    case CHANGE_CREATED:
        if (subscription->top != 0)
            tell(subscription, change, EVENT_CREATED);
        else if (could_be_top(subscription, change->node))
            follow_path(subscription, change->zxid, EVENT_CREATED);
        break;
    case CHANGE_DELETED:
        tell(subscription, change, EVENT_DELETED);
        if (change->node->id == subscription->top)
            subscription->top = 0;
        break;
    case CHANGE_DATA:
        tell(subscription, change, EVENT_CHANGED);
        break;
    case CHANGE_ACL:
        follow_path(subscription, change->zxid, EVENT_MOVED_TO);
        tell(subscription, change, EVENT_ATTRIBUTES);
        break;
    case CHANGE_MTIME:
        tell(subscription, change, EVENT_ATTRIBUTES);
        break;
    case CHANGE_RENAMED:
        hear_rename(subscription, change);
        break;
    default:
        break;
    }
}

static void hear_reload(struct listener *listener, const struct tree *old)
{
    (void)old;
    miss(CONTAINER_OF(listener, struct subscription, listener));
}

static void drop_taken(struct subscription *subscription)
{
    control_return(subscription->handle, subscription->taken);
    buffer_consume(&subscription->lines, subscription->taken);
    subscription->taken = 0;
    if (subscription->lines.length == 0)
        buffer_free(&subscription->lines);
}

static void answer_reader(struct deferred *answer)
{
    struct subscription *subscription = CONTAINER_OF(answer, struct subscription, answer);
    struct buffer *lines = &subscription->lines;
    struct control_handle *handle = subscription->handle;
    /* The reader for which this was deferred may have been interrupted since. */
    if (handle->reader == NULL)
        return;
    struct call *call = control_take_reader(handle);
    int error = lines->length == 0 ? add_state(subscription) : 0;
    if (error != 0) {
        call_reply(call, error);
        return;
    }
    size_t count = MIN(lines->length - subscription->taken, handle->reader_size);
    call_reply_data(call, slice_of(lines->data + subscription->taken, count));
    subscription->taken += count;
    /* A shell reads one byte at a time, which must not move the whole backlog each time. */
    if (subscription->taken > lines->length / 2)
        drop_taken(subscription);
}

static void read_changes(struct control_handle *handle, struct call *call, size_t size)
{
    struct subscription *subscription = handle->state;
    if (control_await(handle, call, size) &&
        (subscription->lines.length > 0 || subscription->missed))
        wake(subscription);
}

static void unsubscribe(struct control_handle *handle)
{
    struct subscription *subscription = handle->state;
    if (subscription == NULL)
        return;
    list_remove(&subscription->listener.link);
    list_remove(&subscription->answer.link);
    charge_set(&handle->charge, OPEN_FILE_BYTES);
    buffer_free(&subscription->lines);
    buffer_free(&subscription->path);
    buffer_free(&subscription->links.paths);
    buffer_free(&subscription->identities);
    free(subscription);
    handle->state = NULL;
}

static int parse_request(struct subscription *subscription, struct slice text)
{
    struct slice line = slice_cut(&text, '\n');
    struct slice word = slice_cut(&line, ' ');
    for (enum scope scope = OF_NODE; scope <= OF_TREE; scope++) {
        if (slice_is(word, scope_words[scope])) {
            struct name last;
            subscription->scope = scope;
            int error = control_path_parse(line, &subscription->path, &last);
            if (error == 0)
                error = links_parse(&subscription->links, text);
            return error == 0 && (last.flags.set & NAME_SEQ) ? EINVAL : error;
        }
    }
    return EINVAL;
}

static int subscribe(struct control_handle *handle, struct call *call, struct slice request)
{
    struct subscription *subscription = allocate(sizeof *subscription);
    handle->state = subscription;
    subscription->handle = handle;
    subscription->answer.run = answer_reader;
    subscription->listener = (struct listener){.changed = hear_change, .reloaded = hear_reload};

    subscription->caller = call_caller(call);
    buffer_put(&subscription->identities, subscription->caller.identities);
    subscription->caller.identities = buffer_slice(&subscription->identities);

    int error = control_take(
        handle, WATCHER_BYTES + request.length + subscription->identities.length, "user_watchers");
    if (error == 0)
        error = parse_request(subscription, request);
    if (error == 0)
        error = add_state(subscription);
    if (error != 0)
        unsubscribe(handle);
    return error;
}

static void write_request(struct control_handle *handle, struct call *call, struct slice data)
{
    int error = handle->state == NULL ? subscribe(handle, call, data) : EBUSY;
    if (error != 0)
        call_reply(call, error);
    else
        call_reply_written(call, data.length);
}

const struct control_file changes_file = {
    .name = CONTROL_CHANGES,
    .mode = 0666,
    .reads_tree = true,
    .read = read_changes,
    .write = write_request,
    .release = unsubscribe,
};
