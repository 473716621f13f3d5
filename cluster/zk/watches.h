/* Who watches which path. Paths need not exist, or even be legal. A zeroed set is empty and ready.
 */
#pragma once

#include "cluster/zk/protocol.h"
#include "engine/base/list.h"
#include "engine/base/slice.h"
#include "engine/base/table.h"

enum zk_watch_kind {
    ZK_WATCH_DATA, /* these two fire once */
    ZK_WATCH_CHILDREN,
    ZK_WATCH_PERSISTENT,
    ZK_WATCH_RECURSIVE,
    ZK_WATCH_KINDS
};

/* Embed it, zeroed, and list_init its `watches`. */
struct zk_watcher {
    struct list watches;
    size_t bytes; /* of memory that they take */
    uint64_t last_event;
    bool gone; /* it is visited no more, and its watches are removed as they are met */
};

struct zk_watches {
    uint64_t seed; /* set it to a random number */
    struct table paths;
    struct table watches;
    size_t recursive;
    uint64_t events;
};

/* Must not add or remove a watch. */
typedef void zk_watch_visitor(void *context, struct zk_watcher *watcher);

/* Only when it is empty. */
void zk_watches_free(struct zk_watches *set);

/* Adding a watch again does nothing. */
void zk_watch_add(struct zk_watches *set, struct zk_watcher *watcher, struct slice path,
                  enum zk_watch_kind kind);

/* Is there such a watch? With `remove`, no longer. */
bool zk_watch_find(struct zk_watches *set, struct zk_watcher *watcher, struct slice path,
                   enum zk_watch_kind kind, bool remove);

/* False if it has none left. */
bool zk_watcher_drop_one(struct zk_watches *set, struct zk_watcher *watcher);

/* Visits once each watcher that is owed the event, and removes the watches that fire once. */
void zk_watches_fire(struct zk_watches *set, struct slice path, enum zk_event_type type,
                     zk_watch_visitor *visit, void *context);

/* Visits each watcher that an event at or below either path could be owed to. Neither is "/". This
 * looks at every watched path. */
void zk_watches_of_move(struct zk_watches *set, struct slice from, struct slice to,
                        zk_watch_visitor *visit, void *context);
