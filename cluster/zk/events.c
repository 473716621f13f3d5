/* Changes to the tree, as the watch events that ZooKeeper would raise. An event joins a channel's
 * output while its change is applied, so it is ahead of any reply that could show the change. */
#include "cluster/zk/port.h"
#include "engine/access.h"

/* Where a node is, or was before a rename. */
struct location {
    const struct node *parent;
    struct slice name;
};

/* The events of one node, or of one subtree that came to a place or left it. */
struct notice {
    struct zk_server *server;
    uint64_t zxid;
    const struct node *top;
    struct location place; /* of `top` */
    /* The event being sent. */
    const struct node *node;
    enum zk_event_type type;
};

static struct location place_of(const struct notice *notice, const struct node *node)
{
    return node == notice->top ? notice->place : (struct location){node->parent, node_name(node)};
}

static void send_event(struct zk_channel *channel, uint64_t zxid, enum zk_event_type type,
                       struct slice path)
{
    zk_channel_send(channel, &(struct zk_message){.type = ZK_EVENT,
                                                  .xid = ZK_XID_EVENT,
                                                  .zxid = zxid,
                                                  .mode = (int32_t)type,
                                                  .path = path});
}

static bool may_hear(const struct notice *notice, const struct caller *caller)
{
    if (!node_may(notice->node, caller, PERMIT_READ))
        return false;
    for (const struct node *above = place_of(notice, notice->node).parent; above != NULL;
         above = place_of(notice, above).parent)
        if (!acl_allows_search(above->acl, caller))
            return false;
    return true;
}

static void disconnect(void *context, struct zk_watcher *watcher)
{
    (void)context;
    zk_channel_refuse(CONTAINER_OF(watcher, struct zk_channel, watcher), "watch_events", NULL);
}

/* False once the transaction has cost too much, and nobody who watches is left. */
static bool may_go_on(struct zk_server *server)
{
    if (server->fanout.steps > ZK_LIMIT_EVENT_STEPS && !server->fanout.abandoned) {
        server->fanout.abandoned = true;
        list_for_each (link, &server->channels) {
            struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
            if (!list_is_empty(&channel->watcher.watches))
                disconnect(NULL, &channel->watcher);
        }
    }
    return !server->fanout.abandoned;
}

static void deliver(void *context, struct zk_watcher *watcher)
{
    const struct notice *notice = context;
    struct zk_channel *channel = CONTAINER_OF(watcher, struct zk_channel, watcher);
    struct caller caller = zk_channel_caller(channel);
    if (channel->event_zxid != notice->zxid)
        channel->event_count = 0;
    channel->event_zxid = notice->zxid;
    size_t weight = 1 + notice->server->path.length / ZK_BYTES_AS_NODE;
    notice->server->fanout.events += weight;
    if (++channel->event_count > ZK_LIMIT_SHARE_EVENTS &&
        notice->server->fanout.events > ZK_LIMIT_EVENTS)
        disconnect(NULL, watcher);
    else if (may_hear(notice, &caller))
        send_event(channel, notice->zxid, notice->type, buffer_slice(&notice->server->path));
}

/* Fills the server's `path`, from its end. */
static struct slice make_path(const struct notice *notice, const struct node *node)
{
    size_t length = 0;
    for (struct location at = place_of(notice, node); at.parent != NULL;
         at = place_of(notice, at.parent)) {
        length += 1 + at.name.length;
        notice->server->fanout.steps += 1 + at.name.length / ZK_BYTES_AS_NODE;
    }
    struct buffer *path = &notice->server->path;
    path->length = 0;
    char *end = buffer_reserve(path, length + 1) + length;
    path->data[0] = '/';
    path->length = length > 0 ? length : 1;
    for (struct location at = place_of(notice, node); at.parent != NULL;
         at = place_of(notice, at.parent)) {
        end -= 1 + at.name.length;
        *end = '/';
        slice_copy(end + 1, at.name);
    }
    return buffer_slice(path);
}

static void fire(struct notice *notice, const struct node *node, enum zk_event_type type)
{
    if (!may_go_on(notice->server))
        return;
    notice->node = node;
    notice->type = type;
    zk_watches_fire(&notice->server->watches, make_path(notice, node), type, deliver, notice);
}

/* ZK_NODE_CREATED or ZK_NODE_DELETED. */
static void fire_with_parent(struct notice *notice, const struct node *node,
                             enum zk_event_type type)
{
    fire(notice, node, type);
    fire(notice, place_of(notice, node).parent, ZK_CHILDREN_CHANGED);
}

/* A subtree comes parents first, and goes children first. */
static void fire_subtree(struct notice *notice, const struct node **nodes, size_t count,
                         enum zk_event_type type)
{
    for (size_t i = 0; i < count; i++)
        fire_with_parent(notice, nodes[type == ZK_NODE_CREATED ? i : count - 1 - i], type);
}

/* For a subtree with too many nodes to tell of. The search is paid for before it begins. */
static void disconnect_watchers_of_move(const struct notice *there, const struct notice *here)
{
    struct zk_server *server = here->server;
    server->fanout.steps += ZK_WATCH_AS_STEPS * server->watches.watches.count;
    if (!may_go_on(server))
        return;
    struct buffer from = {0};
    buffer_put(&from, make_path(there, there->top));
    zk_watches_of_move(&server->watches, buffer_slice(&from), make_path(here, here->top),
                       disconnect, NULL);
    buffer_free(&from);
}

/* ZooKeeper has no rename. Clients hear of what they would have had to do in its place. */
static void fire_rename(struct notice *here, const struct change *change)
{
    struct zk_fanout *fanout = &here->server->fanout;
    struct buffer subtree = {0};
    size_t count = 0;
    for (const struct node *node = NULL;
         (count < 2 || fanout->renamed + count <= ZK_LIMIT_RENAME_NODES) &&
         (node = tree_next_within(here->server->service->tree, change->node, node)) != NULL;
         count++)
        buffer_put(&subtree, slice_of((const void *)&node, sizeof(void *)));
    const struct node **nodes = (const struct node **)(void *)subtree.data;
    fanout->renamed += count > 1 ? count : 0;

    struct notice there = *here;
    there.place = (struct location){change->old_parent, change->old_name};
    if (count > 1 && fanout->renamed > ZK_LIMIT_RENAME_NODES) {
        disconnect_watchers_of_move(&there, here);
        count = 1;
    }
    fire_subtree(&there, nodes, count, ZK_NODE_DELETED);
    if (change->replaced != NULL && !node_is_directory(change->node)) {
        fire(here, change->node, ZK_DATA_CHANGED);
    } else {
        if (change->replaced != NULL)
            fire_with_parent(here, change->replaced, ZK_NODE_DELETED);
        fire_subtree(here, nodes, count, ZK_NODE_CREATED);
    }
    buffer_free(&subtree);
}

void zk_events_of_change(struct zk_server *server, const struct change *change)
{
    const struct node *node = change->node;
    if (server->watches.paths.count == 0 || node == NULL)
        return;
    if (server->fanout.zxid != change->zxid)
        server->fanout = (struct zk_fanout){.zxid = change->zxid};
    if (!may_go_on(server))
        return;
    struct notice notice = {.server = server,
                            .zxid = change->zxid,
                            .top = node,
                            .place = {node->parent, node_name(node)}};
    if (change->kind == CHANGE_CREATED)
        fire_with_parent(&notice, node, ZK_NODE_CREATED);
    else if (change->kind == CHANGE_DELETED)
        fire_with_parent(&notice, node, ZK_NODE_DELETED);
    else if (change->kind == CHANGE_DATA)
        fire(&notice, node, ZK_DATA_CHANGED);
    else if (change->kind == CHANGE_RENAMED)
        fire_rename(&notice, change);
}

/* A node that was renamed to a path is new there, however old its zxids are. */
static bool has_moved_since(const struct node *node, uint64_t zxid)
{
    for (; node != NULL; node = node->parent)
        if (node_moved_zxid(node) > zxid)
            return true;
    return false;
}

/* The event that a watch of this list has missed since `zxid`, or 0. */
static enum zk_event_type missed_event(const struct zk_channel *channel, enum zk_watch_list list,
                                       struct slice path, uint64_t zxid)
{
    const struct tree *tree = channel->server->service->tree;
    struct caller caller = zk_channel_caller(channel);
    const struct node *node;
    enum error error = tree_resolve(tree, path, &caller, &node);
    if (error == ERROR_NOT_ALLOWED || list == ZK_LIST_PERSISTENT || list == ZK_LIST_RECURSIVE)
        return 0;
    if (list == ZK_LIST_EXISTS)
        return error == ERROR_NONE ? ZK_NODE_CREATED : 0;
    if (error != ERROR_NONE)
        return ZK_NODE_DELETED;
    struct node_stat stat;
    tree_stat(tree, node, &stat);
    if ((list == ZK_LIST_DATA ? stat.mzxid : stat.pzxid) <= zxid && !has_moved_since(node, zxid))
        return 0;
    return list == ZK_LIST_DATA ? ZK_DATA_CHANGED : ZK_CHILDREN_CHANGED;
}

bool zk_events_catch_up(struct zk_channel *channel, const struct zk_message *request)
{
    static const enum zk_watch_kind kinds[ZK_LIST_COUNT] = {
        [ZK_LIST_DATA] = ZK_WATCH_DATA,           [ZK_LIST_EXISTS] = ZK_WATCH_DATA,
        [ZK_LIST_CHILDREN] = ZK_WATCH_CHILDREN,   [ZK_LIST_PERSISTENT] = ZK_WATCH_PERSISTENT,
        [ZK_LIST_RECURSIVE] = ZK_WATCH_RECURSIVE,
    };
    uint64_t since = request->number > 0 ? (uint64_t)request->number : 0;
    size_t passed = 0;
    for (enum zk_watch_list list = 0; list < ZK_LIST_COUNT; list++) {
        struct slice paths = request->watches[list].items;
        for (struct slice path; zk_next_string(&paths, &path);) {
            if (passed++ < channel->watches_restored)
                continue;
            if (zk_server_is_spent(channel->server))
                return false;
            zk_server_spend(channel->server, 1 + path.length / ZK_BYTES_AS_NODE);
            channel->watches_restored++;
            enum zk_event_type type = missed_event(channel, list, path, since);
            if (type != 0)
                send_event(channel, UINT64_MAX, type, path);
            else
                zk_watch_add(&channel->server->watches, &channel->watcher, path, kinds[list]);
        }
    }
    channel->watches_restored = 0;
    return true;
}
