/* The requests that are answered from this member's tree, with no call to the service. */
#include "cluster/base/pressure.h"
#include "cluster/zk/port.h"
#include "engine/access.h"
#include "engine/quota.h"

#define TYPICAL_NAME_BYTES 64

static const struct tree *tree_of(const struct zk_channel *channel)
{
    return channel->server->service->tree;
}

/* Finds a node on which the client has one of `permissions`, if any are named. */
static enum zk_code find(const struct zk_channel *channel, struct slice path, uint32_t permissions,
                         const struct node **node)
{
    struct caller caller = zk_channel_caller(channel);
    enum error error = tree_resolve(tree_of(channel), path, &caller, node);
    if (error != ERROR_NONE)
        return zk_code_of(error);
    return permissions == 0 || node_may(*node, &caller, permissions) ? ZK_OK : ZK_NO_AUTH;
}

static void watch(struct zk_channel *channel, struct slice path, enum zk_watch_kind kind)
{
    zk_watch_add(&channel->server->watches, &channel->watcher, path, kind);
}

/* Fills in the stat, and returns the data. That of a quota's statistics is made up afresh. */
static struct slice describe(struct zk_channel *channel, const struct node *node,
                             struct node_stat *stat)
{
    struct buffer *text = &channel->server->path;
    tree_stat(tree_of(channel), node, stat);
    text->length = 0;
    if (!node_put_quota_stats(tree_of(channel), node, text))
        return node_data(node);
    stat->data_length = (uint32_t)text->length;
    return buffer_slice(text);
}

static enum zk_code exists(struct zk_channel *channel, const struct zk_message *request,
                           struct zk_message *reply)
{
    const struct node *node;
    enum zk_code code = find(channel, request->path, PERMIT_READ, &node);
    if (code == ZK_NO_NODE && memchr(request->path.data, '\0', request->path.length) != NULL)
        return ZK_BAD_ARGUMENTS;
    if (code == ZK_OK)
        describe(channel, node, &reply->stat);
    if (request->watch && code != ZK_NO_AUTH)
        watch(channel, request->path, ZK_WATCH_DATA);
    return code;
}

bool zk_read_prepare(struct zk_channel *channel, const struct zk_message *request)
{
    struct zk_server *server = channel->server;
    const struct node *node;
    if ((request->type != ZK_GET_CHILDREN && request->type != ZK_GET_CHILDREN2) ||
        find(channel, request->path, PERMIT_READ, &node) != ZK_OK)
        return true;
    if (channel->listing != NULL && channel->listing->parent != node->id) {
        zk_listing_free(channel->listing);
        channel->listing = NULL;
    }
    if (channel->listing == NULL && node_child_count(node) <= ZK_LIMIT_TURN_NODES)
        return true;
    zk_server_spend(server, ZK_LIMIT_TURN_NODES + 1);
    if (channel->listing != NULL)
        return zk_listing_advance(channel->listing, tree_of(channel), ZK_LIMIT_TURN_NODES);
    channel->listing = zk_listing_begin(node);
    list_append(&server->listings, &channel->listing->link);
    return false;
}

static struct zk_list list_children(struct zk_channel *channel, const struct node *parent)
{
    if (channel->listing != NULL)
        return zk_listing_finish(channel->listing);
    struct buffer *names = &channel->server->items;
    uint32_t count = 0;
    size_t cursor = 0;
    const struct node *child;
    names->length = 0;
    while (names->length <= ZK_LIMIT_REPLY_BYTES &&
           (child = tree_next_child(tree_of(channel), parent, &cursor)) != NULL) {
        zk_put_string(names, node_name(child));
        count++;
    }
    zk_server_spend(channel->server, count);
    return (struct zk_list){count, buffer_slice(names)};
}

/* ZK_GET_DATA, ZK_GET_CHILDREN and ZK_GET_CHILDREN2. */
static enum zk_code get(struct zk_channel *channel, const struct zk_message *request,
                        struct zk_message *reply)
{
    const struct node *node;
    enum zk_code code = find(channel, request->path, PERMIT_READ, &node);
    if (code != ZK_OK)
        return code;
    struct slice data = describe(channel, node, &reply->stat);
    if (request->type == ZK_GET_DATA) {
        struct caller caller = zk_channel_caller(channel);
        if (!node_may_use_value(node, &caller, PERMIT_READ))
            return ZK_NO_AUTH;
        reply->data = data;
        reply->null_data = node->null_data;
    } else {
        reply->list = list_children(channel, node);
    }
    if (request->watch)
        watch(channel, request->path,
              request->type == ZK_GET_DATA ? ZK_WATCH_DATA : ZK_WATCH_CHILDREN);
    return ZK_OK;
}

static enum zk_code get_acl(struct zk_channel *channel, const struct zk_message *request,
                            struct zk_message *reply)
{
    const struct node *node;
    enum zk_code code = find(channel, request->path, 0, &node);
    if (code != ZK_OK)
        return code;
    struct caller caller = zk_channel_caller(channel);
    struct buffer *entries = &channel->server->results;
    entries->length = 0;
    if (!node_put_visible_acl(entries, node, &caller))
        return ZK_NO_AUTH;
    reply->list = zk_acl_to_wire(&channel->server->items, buffer_slice(entries));
    tree_stat(tree_of(channel), node, &reply->stat);
    return ZK_OK;
}

/* What a private directory holds is not counted. */
static enum zk_code count_descendants(struct zk_channel *channel, const struct zk_message *request,
                                      struct zk_message *reply)
{
    const struct node *node;
    enum zk_code code = find(channel, request->path, PERMIT_READ, &node);
    if (code != ZK_OK)
        return code;
    struct caller caller = zk_channel_caller(channel);
    reply->mode = (int32_t)tree_count_below(tree_of(channel), node, &caller);
    zk_server_spend(channel->server, (size_t)reply->mode);
    return ZK_OK;
}

static enum zk_code too_long(const struct zk_channel *channel)
{
    pressure_refused("reply_size", "%s", channel->address->host);
    return ZK_MARSHALLING_ERROR;
}

static enum zk_code list_ephemerals(struct zk_channel *channel, struct slice prefix,
                                    struct zk_list *list)
{
    struct zk_server *server = channel->server;
    const struct session *session = tree_session(tree_of(channel), channel->session);
    size_t names = 0;
    size_t bytes = 0;
    server->items.length = 0;
    if (session == NULL)
        return ZK_OK;
    list_for_each (link, &session->holds) {
        const struct hold *hold = CONTAINER_OF(link, struct hold, in_session);
        if (hold->kind != HOLD_EPHEMERAL)
            continue;
        zk_server_spend(server, 1);
        server->path.length = 0;
        node_path(tree_node(tree_of(channel), hold->node), &server->path);
        bytes += server->path.length;
        if (++names > ZK_LIMIT_UNSLICED_NAMES || bytes > ZK_LIMIT_EPHEMERAL_PATH_BYTES)
            return too_long(channel);
        if (slice_starts_with(buffer_slice(&server->path), prefix)) {
            zk_put_string(&server->items, buffer_slice(&server->path));
            list->count++;
        }
    }
    list->items = buffer_slice(&server->items);
    return ZK_OK;
}

static size_t count_names(const struct zk_channel *channel, struct slice operations)
{
    size_t count = 0;
    const struct node *node;
    for (struct zk_message operation; zk_next_operation(&operations, &operation);)
        if (operation.type == ZK_GET_CHILDREN && find(channel, operation.path, 0, &node) == ZK_OK)
            count += node_child_count(node);
    return count;
}

static struct zk_list read_each(struct zk_channel *channel, struct zk_list operations)
{
    struct buffer *results = &channel->server->results;
    struct zk_message operation;
    results->length = 0;
    while (results->length <= ZK_LIMIT_REPLY_BYTES &&
           zk_next_operation(&operations.items, &operation)) {
        struct zk_message result = {0};
        operation.watch = false; /* as in ZooKeeper */
        result.code = get(channel, &operation, &result);
        result.type = result.code == ZK_OK ? operation.type : ZK_ERROR;
        zk_put_result(results, &result);
    }
    return (struct zk_list){operations.count, buffer_slice(results)};
}

static enum zk_code add_watch(struct zk_channel *channel, const struct zk_message *request)
{
    if (request->mode != ZK_ADD_PERSISTENT && request->mode != ZK_ADD_RECURSIVE)
        return ZK_MARSHALLING_ERROR;
    watch(channel, request->path,
          request->mode == ZK_ADD_RECURSIVE ? ZK_WATCH_RECURSIVE : ZK_WATCH_PERSISTENT);
    return ZK_OK;
}

/* ZK_CHECK_WATCHES and ZK_REMOVE_WATCHES. */
static enum zk_code find_watches(struct zk_channel *channel, const struct zk_message *request)
{
    static const int32_t types[ZK_WATCH_KINDS] = {[ZK_WATCH_DATA] = ZK_WATCHER_DATA,
                                                  [ZK_WATCH_CHILDREN] = ZK_WATCHER_CHILDREN,
                                                  [ZK_WATCH_PERSISTENT] = ZK_WATCHER_PERSISTENT,
                                                  [ZK_WATCH_RECURSIVE] = ZK_WATCHER_RECURSIVE};
    if (request->mode < ZK_WATCHER_CHILDREN || request->mode > ZK_WATCHER_RECURSIVE)
        return ZK_MARSHALLING_ERROR;
    bool found = false;
    for (enum zk_watch_kind kind = 0; kind < ZK_WATCH_KINDS; kind++)
        if (request->mode == ZK_WATCHER_ANY || request->mode == types[kind])
            found |= zk_watch_find(&channel->server->watches, &channel->watcher, request->path,
                                   kind, request->type == ZK_REMOVE_WATCHES);
    return found ? ZK_OK : ZK_NO_WATCHER;
}

static enum zk_code fill_reply(struct zk_channel *channel, const struct zk_message *request,
                               struct zk_message *reply)
{
    switch (request->type) {
    case ZK_EXISTS:
        return exists(channel, request, reply);
    case ZK_GET_DATA:
    case ZK_GET_CHILDREN:
    case ZK_GET_CHILDREN2:
        return get(channel, request, reply);
    case ZK_GET_ACL:
        return get_acl(channel, request, reply);
    case ZK_GET_ALL_CHILDREN_NUMBER:
        return count_descendants(channel, request, reply);
    case ZK_ADD_WATCH:
        return add_watch(channel, request);
    case ZK_CHECK_WATCHES:
    case ZK_REMOVE_WATCHES:
        return find_watches(channel, request);
    case ZK_GET_EPHEMERALS:
        return list_ephemerals(channel, request->path, &reply->list);
    case ZK_MULTI_READ:
        if (count_names(channel, request->list.items) > ZK_LIMIT_UNSLICED_NAMES)
            return too_long(channel);
        reply->list = read_each(channel, request->list);
        return ZK_OK;
    case ZK_WHO_AM_I:
        reply->list = zk_auth_list(channel, &channel->server->items);
        return ZK_OK;
    default: /* a ping, a multi with no operations, or a setWatches that has been carried out */
        return ZK_OK;
    }
}

static void shrink(struct buffer *room)
{
    if (room->capacity > ZK_LIMIT_QUEUED_BYTES)
        buffer_free(room);
}

void zk_read(struct zk_channel *channel, const struct zk_message *request)
{
    struct zk_server *server = channel->server;
    struct zk_message reply = {0};
    reply.code = fill_reply(channel, request, &reply);
    if (reply.list.items.length > ZK_LIMIT_REPLY_BYTES)
        reply.code = too_long(channel);
    zk_server_spend(server, (reply.data.length + reply.list.items.length) / ZK_BYTES_AS_NODE);
    /* The names move to the output, so they must not count against the channel twice. */
    struct zk_listing *listing = channel->listing;
    channel->listing = NULL;
    zk_request_answer(channel, request, &reply);
    zk_listing_free(listing);
    shrink(&server->items);
    shrink(&server->results);
}

size_t zk_read_estimate(struct zk_channel *channel, const struct zk_message *request)
{
    const struct node *node;
    switch (request->type) {
    case ZK_GET_DATA:
    case ZK_GET_ACL:
    case ZK_GET_CHILDREN:
    case ZK_GET_CHILDREN2:
        if (find(channel, request->path, 0, &node) != ZK_OK)
            return 0;
        if (request->type == ZK_GET_DATA)
            return node->data_length;
        if (request->type == ZK_GET_ACL)
            return node->acl->entries.length;
        return (size_t)node_child_count(node) * TYPICAL_NAME_BYTES;
    case ZK_WHO_AM_I:
        return channel->identities.length;
    case ZK_GET_ALL_CHILDREN_NUMBER:
    case ZK_GET_EPHEMERALS:
    case ZK_MULTI_READ:
        return SIZE_MAX; /* to know is as much work as to answer */
    default:
        return 0;
    }
}
