#include <stdlib.h>
#include <sys/param.h>

#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"
#include "engine/apply.h"

static struct entry *entry_of(struct list *link)
{
    return CONTAINER_OF(link, struct entry, link);
}

/* Readings go in rounds, so that the server does each round's with next to nothing in between. */
static void start_readings(struct deferred *deferred)
{
    struct remote *remote = CONTAINER_OF(deferred, struct remote, feed.start);
    struct feed *feed = &remote->feed;
    if (feed->in_flight > 0)
        return;
    feed->rounds++;
    while (feed->in_flight < REMOTE_ROUND_NODES && !list_is_empty(&feed->line) &&
           uplink_is_open(&remote->uplink)) {
        feed->in_flight++;
        reading_start(remote, CONTAINER_OF(list_pop(&feed->line), struct reading, in_line));
    }
}

static struct reading *need_reading(struct remote *remote, struct slice path)
{
    struct feed *feed = &remote->feed;
    uint64_t hash = slice_hash(path, (uintptr_t)feed);
    table_for_hash (link, &feed->paths, hash) {
        struct reading *reading = CONTAINER_OF(link, struct reading, link);
        if (slice_equal(reading_path(reading), path))
            return reading;
    }
    struct reading *reading = reading_create(path);
    table_insert(&feed->paths, &reading->link, hash);
    list_append(&feed->line, &reading->in_line);
    loop_defer(remote->loop, &feed->start);
    return reading;
}

static struct entry *add_entry(struct feed *feed, enum entry_kind kind, struct reading *reading)
{
    struct entry *entry = allocate(sizeof *entry);
    *entry = (struct entry){.kind = kind, .number = ++feed->count, .reading = reading};
    list_append(&feed->entries, &entry->link);
    if (reading != NULL)
        reading->references++;
    return entry;
}

static void free_entry(struct entry *entry)
{
    if (entry->reading != NULL && --entry->reading->references == 0)
        reading_free(entry->reading);
    free(entry);
}

static struct reading *look(struct remote *remote, struct slice path, enum depth depth)
{
    struct reading *reading = need_reading(remote, path);
    reading->depth = MAX(reading->depth, depth);
    uint64_t number = add_entry(&remote->feed, ENTRY_LOOK, reading)->number;
    if (depth == DEPTH_ALL)
        remote->feed.scan_end = number;
    return reading;
}

void feed_look(struct remote *remote, struct slice path, enum depth depth)
{
    if (remote_path_is_mirrored(remote, path))
        look(remote, path, depth);
}

void feed_scan(struct remote *remote)
{
    remote->feed.current = false;
    look(remote, remote_path_of_root(remote), DEPTH_ALL)->whole = true;
    locks_look(remote);
}

void feed_take_event(struct remote *remote, const struct zk_message *event)
{
    struct feed *feed = &remote->feed;
    if (event->mode < ZK_NODE_CREATED || event->mode > ZK_DATA_CHANGED ||
        !remote_path_is_mirrored(remote, event->path))
        return;
    enum entry_kind kind = (enum entry_kind)event->mode;
    if (kind == ENTRY_WRITTEN && remote_path_name_starts(event->path, ZK_RECEIPT_PREFIX))
        return;
    struct reading *reading = need_reading(remote, event->path);
    struct entry *entry = add_entry(feed, kind, reading);
    feed->events++;
    entry->zxid = (int64_t)event->zxid > 0 ? event->zxid : 0;
    reading->last = entry->number;
    reading->whole |= kind == ENTRY_CREATED;
    reading->written |= kind == ENTRY_WRITTEN;
    if (kind == ENTRY_DELETED)
        reading->deleted = entry->number;
    /* A recursive watch says nothing of the parent, whose counters have changed too. */
    if (kind != ENTRY_WRITTEN)
        feed_look(remote, remote_path_parent(event->path), DEPTH_NODE);
}

static void apply_run(struct remote *remote, uint64_t end)
{
    struct feed *feed = &remote->feed;
    while (!list_is_empty(&feed->entries) && entry_of(feed->entries.next)->number <= end) {
        if (feed->checked == feed->entries.next)
            feed->checked = &feed->entries;
        struct entry *entry = entry_of(list_pop(&feed->entries));
        feed->own = entry->step != NULL;
        if (entry->kind == ENTRY_REPLY)
            jobs_take_shown(remote);
        else
            apply_entry(remote, entry, end);
        feed->own = false;
        feed->zxid = MAX(feed->zxid, entry->reading != NULL ? entry->reading->zxid : entry->zxid);
        free_entry(entry);
    }
    feed->rounds = 0;
    tree_advance(remote->tree, feed->zxid);
    if (end < feed->scan_end)
        return;
    locks_settle(remote);
    if (!feed->current) {
        feed->current = true;
        remote_caught_up(remote);
    }
}

/* May a run that is no cut be shown? Once the mirror is readable, never half of a scan, and never
 * in a copy. */
static bool is_overdue(const struct remote *remote, uint64_t end)
{
    const struct feed *feed = &remote->feed;
    if (!remote->service.readable && end < feed->scan_end)
        return true;
    return end >= feed->scan_end && feed->rounds > REMOTE_CUT_ROUNDS &&
           (remote->copy == NULL || !remote->service.readable);
}

static void apply_what_is_ready(struct remote *remote)
{
    struct feed *feed = &remote->feed;
    uint64_t whole = 0;
    uint64_t cut = 0;
    for (; feed->checked->next != &feed->entries; feed->checked = feed->checked->next) {
        const struct entry *entry = entry_of(feed->checked->next);
        if (entry->reading != NULL && entry->reading->verdict == VERDICT_PENDING)
            break;
        if (entry->reading != NULL)
            feed->horizon = MAX(feed->horizon, entry->reading->last);
        if (entry->whole)
            whole = entry->number;
        if (entry->whole && entry->number >= MAX(feed->horizon, feed->scan_end))
            cut = entry->number;
    }
    if (whole != 0 && whole < feed->scan_end)
        feed->rounds = 0;
    if (cut != 0)
        apply_run(remote, cut);
    else if (whole != 0 && is_overdue(remote, whole))
        apply_run(remote, whole);
}

static void look_at_child(struct remote *remote, struct reading *parent, struct slice name,
                          bool known)
{
    struct buffer path = {0};
    buffer_put(&path, reading_path(parent));
    if (path.length > 1)
        buffer_put_u8(&path, '/');
    buffer_put(&path, name);
    if (name.length > 0 && remote_path_is_mirrored(remote, buffer_slice(&path))) {
        look(remote, buffer_slice(&path), MAX(parent->depth, DEPTH_MISSING))->whole |= !known;
        parent->last = remote->feed.count;
    }
    buffer_free(&path);
}

static void look_at_children(struct remote *remote, struct reading *reading, struct slice names)
{
    const struct node *node = remote_path_find(remote, reading_path(reading)).node;
    if (reading->depth == DEPTH_ALL && node != NULL) {
        size_t cursor = 0;
        for (const struct node *child; (child = tree_next_child(remote->tree, node, &cursor));)
            look_at_child(remote, reading, node_name(child), true);
    }
    for (struct slice name; zk_next_string(&names, &name);)
        if (node == NULL || tree_child(remote->tree, node, name) == NULL)
            look_at_child(remote, reading, name, false);
}

void feed_take_reading(struct remote *remote, struct reading *reading, struct slice names)
{
    struct feed *feed = &remote->feed;
    table_remove(&feed->paths, &reading->link);
    feed->in_flight--;
    feed->readings++;
    loop_defer(remote->loop, &feed->start);
    entry_of(feed->entries.previous)->whole = true;
    if (reading->verdict == VERDICT_SAME || reading->verdict == VERDICT_READ)
        look_at_children(remote, reading, names);
    /* Two nodes that are always being written come to a cut only in a round that reads both. */
    if (reading->references > 1 && reading->written && !list_is_empty(&feed->line))
        look(remote, reading_path(reading), DEPTH_NODE)->written = true;
    apply_what_is_ready(remote);
}

/* A transaction's events are the last to have come before its reply. */
static struct list *find_event(struct feed *feed, struct list *from, const struct step *step)
{
    for (; from != &feed->entries && !entry_of(from)->whole; from = from->previous) {
        const struct entry *entry = entry_of(from);
        if (entry->kind == step->event &&
            slice_equal(reading_path(entry->reading), buffer_slice(&step->path)))
            return from;
    }
    return NULL;
}

void feed_take_reply(struct remote *remote, const struct step *steps, size_t count, uint64_t zxid)
{
    struct feed *feed = &remote->feed;
    struct list *from = feed->entries.previous;
    for (size_t i = count; i-- > 0;) {
        const struct step *step = &steps[i];
        if (step->event == 0)
            continue;
        struct list *found = find_event(feed, from, step);
        if (found != NULL) {
            from = found->previous;
        } else {
            /* A new ACL raises no event, nor on some servers does a node that we may not read. */
            look(remote, buffer_slice(&step->path), DEPTH_NODE);
            found = feed->entries.previous;
        }
        entry_of(found)->step = step;
        entry_of(found)->zxid = zxid;
    }
    struct entry *reply = add_entry(feed, ENTRY_REPLY, NULL);
    reply->whole = true;
    reply->zxid = zxid;
    apply_what_is_ready(remote);
}

static void audit(uv_timer_t *timer)
{
    struct remote *remote = timer->data;
    struct feed *feed = &remote->feed;
    if (!feed->current || feed->paths.count > REMOTE_ROUND_NODES)
        return;
    struct buffer path = {0};
    for (uint64_t left = MIN(tree_totals(remote->tree).nodes, REMOTE_AUDIT_NODES); left > 0;
         left--) {
        path.length = 0;
        remote_path_put(remote, &path, mirror_next(remote->tree, &feed->audit_cursor),
                        slice_of("", 0));
        feed_look(remote, buffer_slice(&path), DEPTH_MISSING);
    }
    buffer_free(&path);
}

void feed_start(struct remote *remote)
{
    struct feed *feed = &remote->feed;
    list_init(&feed->entries);
    feed_reset(remote);
    feed->start.run = start_readings;
    uv_timer_init(remote->loop, &feed->audit);
    feed->audit.data = remote;
    uv_timer_start(&feed->audit, audit, REMOTE_AUDIT_MS, REMOTE_AUDIT_MS);
}

void feed_reset(struct remote *remote)
{
    struct feed *feed = &remote->feed;
    for (struct list *link; (link = list_pop(&feed->entries)) != NULL;)
        free_entry(entry_of(link));
    table_free(&feed->paths);
    feed->paths = (struct table){0};
    list_init(&feed->line);
    list_remove(&feed->start.link);
    feed->checked = &feed->entries;
    feed->in_flight = 0;
    feed->rounds = 0;
    feed->current = false;
}
