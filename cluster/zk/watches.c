#include "cluster/zk/watches.h"

#include <stdlib.h>

#include "engine/path.h"

struct watched_path {
    struct table_link link;
    struct list watches[ZK_WATCH_KINDS];
    size_t references; /* its watches, and an event while it fires */
    size_t length;
    char text[];
};

struct watch {
    struct table_link link;
    struct list on_path;
    struct list of_watcher;
    struct watched_path *path;
    struct zk_watcher *watcher;
    enum zk_watch_kind kind;
};

struct firing {
    struct zk_watches *set;
    zk_watch_visitor *visit;
    void *context;
};

static struct slice text_of(const struct watched_path *path)
{
    return slice_of(path->text, path->length);
}

/* A path's hash is its parent's, mixed with its last name. So one pass gives every ancestor's. */
static uint64_t hash_next_name(struct slice *rest, uint64_t hash)
{
    struct slice name = slice_cut(rest, '/');
    return slice_hash(name, hash);
}

static uint64_t hash_path(const struct zk_watches *set, struct slice path)
{
    uint64_t hash = set->seed;
    while (path.length > 0)
        hash = hash_next_name(&path, hash);
    return hash;
}

static struct watched_path *find_path(const struct zk_watches *set, struct slice text,
                                      uint64_t hash)
{
    table_for_hash (link, &set->paths, hash) {
        struct watched_path *path = CONTAINER_OF(link, struct watched_path, link);
        if (slice_equal(text_of(path), text))
            return path;
    }
    return NULL;
}

static struct watched_path *add_path(struct zk_watches *set, struct slice text, uint64_t hash)
{
    struct watched_path *path = allocate(sizeof *path + text.length);
    for (int kind = 0; kind < ZK_WATCH_KINDS; kind++)
        list_init(&path->watches[kind]);
    path->length = text.length;
    slice_copy(path->text, text);
    table_insert(&set->paths, &path->link, hash);
    return path;
}

static void release_path(struct zk_watches *set, struct watched_path *path)
{
    if (--path->references > 0)
        return;
    table_remove(&set->paths, &path->link);
    free(path);
}

static uint64_t watch_key(const struct watched_path *path, const struct zk_watcher *watcher)
{
    return path->link.key ^ (uintptr_t)watcher;
}

static struct watch *find_watch(const struct zk_watches *set, const struct watched_path *path,
                                const struct zk_watcher *watcher, enum zk_watch_kind kind)
{
    if (path == NULL)
        return NULL;
    table_for_hash (link, &set->watches, watch_key(path, watcher)) {
        struct watch *watch = CONTAINER_OF(link, struct watch, link);
        if (watch->path == path && watch->watcher == watcher && watch->kind == kind)
            return watch;
    }
    return NULL;
}

/* As if no other watch shared its path. */
static size_t bytes_of(const struct watch *watch)
{
    return sizeof *watch + sizeof *watch->path + watch->path->length;
}

static void remove_watch(struct zk_watches *set, struct watch *watch)
{
    set->recursive -= watch->kind == ZK_WATCH_RECURSIVE;
    watch->watcher->bytes -= bytes_of(watch);
    table_remove(&set->watches, &watch->link);
    list_remove(&watch->on_path);
    list_remove(&watch->of_watcher);
    release_path(set, watch->path);
    free(watch);
}

void zk_watches_free(struct zk_watches *set)
{
    CHECK(set->paths.count == 0);
    table_free(&set->paths);
    table_free(&set->watches);
}

void zk_watch_add(struct zk_watches *set, struct zk_watcher *watcher, struct slice text,
                  enum zk_watch_kind kind)
{
    uint64_t hash = hash_path(set, text);
    struct watched_path *path = find_path(set, text, hash);
    if (find_watch(set, path, watcher, kind) != NULL)
        return;
    if (path == NULL)
        path = add_path(set, text, hash);
    struct watch *watch = allocate(sizeof *watch);
    *watch = (struct watch){.path = path, .watcher = watcher, .kind = kind};
    path->references++;
    set->recursive += kind == ZK_WATCH_RECURSIVE;
    watcher->bytes += bytes_of(watch);
    table_insert(&set->watches, &watch->link, watch_key(path, watcher));
    list_append(&path->watches[kind], &watch->on_path);
    list_append(&watcher->watches, &watch->of_watcher);
}

bool zk_watch_find(struct zk_watches *set, struct zk_watcher *watcher, struct slice text,
                   enum zk_watch_kind kind, bool remove)
{
    struct watch *watch =
        find_watch(set, find_path(set, text, hash_path(set, text)), watcher, kind);
    if (watch == NULL)
        return false;
    if (remove)
        remove_watch(set, watch);
    return true;
}

bool zk_watcher_drop_one(struct zk_watches *set, struct zk_watcher *watcher)
{
    if (list_is_empty(&watcher->watches))
        return false;
    remove_watch(set, CONTAINER_OF(watcher->watches.next, struct watch, of_watcher));
    return true;
}

static void fire_kind(const struct firing *firing, struct watched_path *path,
                      enum zk_watch_kind kind)
{
    list_for_each (link, &path->watches[kind]) {
        struct watch *watch = CONTAINER_OF(link, struct watch, on_path);
        struct zk_watcher *watcher = watch->watcher;
        if (kind == ZK_WATCH_DATA || kind == ZK_WATCH_CHILDREN || watcher->gone)
            remove_watch(firing->set, watch);
        if (!watcher->gone && watcher->last_event != firing->set->events) {
            watcher->last_event = firing->set->events;
            firing->visit(firing->context, watcher);
        }
    }
}

/* The recursive watches of "/", and of each longer prefix, down to the path itself. */
static void fire_recursive(const struct firing *firing, struct slice text)
{
    uint64_t hash = firing->set->seed;
    for (struct slice rest = text; rest.length > 0;) {
        hash = hash_next_name(&rest, hash);
        size_t length = text.length - rest.length;
        if (length > 1 && rest.length > 0)
            length--; /* the slash after it */
        struct watched_path *path = find_path(firing->set, slice_of(text.data, length), hash);
        if (path == NULL)
            continue;
        path->references++;
        fire_kind(firing, path, ZK_WATCH_RECURSIVE);
        release_path(firing->set, path);
    }
}

void zk_watches_fire(struct zk_watches *set, struct slice text, enum zk_event_type type,
                     zk_watch_visitor *visit, void *context)
{
    struct firing firing = {set, visit, context};
    set->events++;
    if (set->recursive > 0 && type != ZK_CHILDREN_CHANGED)
        fire_recursive(&firing, text);
    struct watched_path *path = find_path(set, text, hash_path(set, text));
    if (path == NULL)
        return;
    path->references++;
    fire_kind(&firing, path, ZK_WATCH_PERSISTENT);
    if (type != ZK_CHILDREN_CHANGED)
        fire_kind(&firing, path, ZK_WATCH_DATA);
    if (type == ZK_CHILDREN_CHANGED || type == ZK_NODE_DELETED)
        fire_kind(&firing, path, ZK_WATCH_CHILDREN);
    release_path(set, path);
}

static void visit_kind(const struct watched_path *path, int kind, zk_watch_visitor *visit,
                       void *context)
{
    list_for_each (link, &path->watches[kind])
        visit(context, CONTAINER_OF(link, struct watch, on_path)->watcher);
}

void zk_watches_of_move(struct zk_watches *set, struct slice from, struct slice to,
                        zk_watch_visitor *visit, void *context)
{
    table_for_each (link, &set->paths) {
        const struct watched_path *path = CONTAINER_OF(link, struct watched_path, link);
        struct slice text = text_of(path);
        if (path_within(text, from) || path_within(text, to)) {
            for (int kind = 0; kind < ZK_WATCH_KINDS; kind++)
                visit_kind(path, kind, visit, context);
        } else if (path_within(from, text) || path_within(to, text)) {
            visit_kind(path, ZK_WATCH_RECURSIVE, visit, context);
        }
    }
}
