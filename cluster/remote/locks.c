#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/remote/contender.h"

#define TAG_DIGITS 16

static uint64_t hash_of_owner(uint64_t session, uint64_t key)
{
    return slice_hash(slice_of(&key, sizeof key), session);
}

struct contender *contender_find(const struct remote *remote, uint64_t session, uint64_t key,
                                 bool upgrade)
{
    table_for_hash (link, &remote->locks.contenders, hash_of_owner(session, key)) {
        struct contender *contender = CONTAINER_OF(link, struct contender, link);
        if (contender->session == session && contender->key == key && contender->upgrade == upgrade)
            return contender;
    }
    return NULL;
}

struct line *line_find(const struct remote *remote, struct slice stem)
{
    table_for_hash (link, &remote->locks.lines, slice_hash(stem, 0)) {
        struct line *line = CONTAINER_OF(link, struct line, link);
        if (slice_equal(buffer_slice(&line->stem), stem))
            return line;
    }
    return NULL;
}

void line_put_stem(struct buffer *stem, struct slice directory, struct slice name, uint64_t czxid)
{
    buffer_printf(stem, "%.*s%s" CONTENDER_PREFIX "%0*" PRIx64, SLICE_FORMAT(directory),
                  directory.length > 1 ? "/" : "", TAG_DIGITS, slice_hash(name, czxid));
}

void contender_put_path(struct buffer *path, struct slice stem, const struct contender *contender)
{
    buffer_printf(path, "%.*s-%" PRIx64 "-%" PRIx64 "-%d", SLICE_FORMAT(stem), contender->session,
                  contender->key, contender->upgrade);
}

void contender_put_data(struct buffer *data, const struct contender *contender, struct slice file)
{
    buffer_printf(data, CONTENDER_FORMAT "\n%s\n%" PRIu32 "\n%" PRIu64 "\n%s\n%.*s\n",
                  contender->mode == LOCK_MODE_SHARED ? "shared" : "exclusive",
                  contender->holder.pid, contender->holder.stamp, contender->host,
                  SLICE_FORMAT(file));
}

static uint64_t take_hex(struct slice *text)
{
    char digits[TAG_DIGITS + 1] = "";
    struct slice field = slice_cut(text, '-');
    slice_copy(digits, slice_of(field.data, MIN(field.length, TAG_DIGITS)));
    return strtoull(digits, NULL, 16);
}

/* False unless the path is just what contender_put_path would make of the two. */
static bool parse_path(struct slice path, struct slice *stem, struct contender *contender)
{
    size_t own_length = strlen(CONTENDER_PREFIX) + TAG_DIGITS;
    if (!remote_path_name_starts(path, CONTENDER_PREFIX) ||
        remote_path_name(path).length <= own_length)
        return false;
    *stem = slice_of(path.data, path.length - remote_path_name(path).length + own_length);
    struct slice rest = slice_of(path.data + stem->length + 1, path.length - stem->length - 1);
    contender->session = take_hex(&rest);
    contender->key = take_hex(&rest);
    contender->upgrade = take_hex(&rest) != 0;
    struct buffer again = {0};
    contender_put_path(&again, *stem, contender);
    bool same = slice_equal(buffer_slice(&again), path);
    buffer_free(&again);
    return same && contender->session != 0 && contender->key != 0;
}

/* One in a format that is not known stays exclusive. */
static void parse_data(struct slice data, struct contender *contender)
{
    uint64_t pid = 0;
    if (!slice_is(slice_cut(&data, '\n'), CONTENDER_FORMAT))
        return;
    if (slice_is(slice_cut(&data, '\n'), "shared") && !contender->upgrade)
        contender->mode = LOCK_MODE_SHARED;
    slice_to_number(slice_cut(&data, '\n'), UINT32_MAX, &pid);
    contender->holder.pid = (uint32_t)pid;
    slice_to_number(slice_cut(&data, '\n'), UINT64_MAX, &contender->holder.stamp);
    struct slice host = slice_cut(&data, '\n');
    *slice_copy(contender->host, slice_of(host.data, MIN(host.length, LIMIT_HOST_BYTES))) = '\0';
    contender->line->file.length = 0;
    buffer_put(&contender->line->file, slice_cut(&data, '\n'));
}

static void mark_changed(struct remote *remote, struct line *line)
{
    if (!list_is_linked(&line->in_changed))
        list_append(&remote->locks.changed, &line->in_changed);
}

static struct contender *add_contender(struct remote *remote, struct slice stem,
                                       const struct contender *model)
{
    struct line *line = line_find(remote, stem);
    if (line == NULL) {
        line = allocate(sizeof *line);
        list_init(&line->contenders);
        buffer_put(&line->stem, stem);
        table_insert(&remote->locks.lines, &line->link, slice_hash(stem, 0));
    }
    struct contender *contender = allocate(sizeof *contender);
    *contender = *model;
    contender->line = line;
    list_append(line->contenders.next, &contender->in_line);
    table_insert(&remote->locks.contenders, &contender->link,
                 hash_of_owner(contender->session, contender->key));
    return contender;
}

static void remove_contender(struct remote *remote, struct contender *contender)
{
    table_remove(&remote->locks.contenders, &contender->link);
    list_remove(&contender->in_line);
    if (contender_find(remote, contender->session, contender->key, !contender->upgrade) == NULL)
        mirror_end_lock(remote->tree, contender->session, contender->key);
    free(contender);
}

static void take_finding(struct contender *contender, const struct finding *finding)
{
    struct list *head = &contender->line->contenders;
    contender->granted &= contender->czxid == finding->stat.czxid;
    contender->czxid = finding->stat.czxid;
    parse_data(buffer_slice(&finding->data), contender);
    list_remove(&contender->in_line);
    struct list *place = head;
    while (place->previous != head && contender_of(place->previous)->czxid > contender->czxid)
        place = place->previous;
    list_append(place, &contender->in_line);
}

void locks_take_reading(struct remote *remote, const struct reading *reading, bool timely)
{
    struct contender model = {.mode = LOCK_MODE_EXCLUSIVE};
    struct slice stem;
    if (!parse_path(reading_path(reading), &stem, &model))
        return;
    struct contender *contender = contender_find(remote, model.session, model.key, model.upgrade);
    /* Only its own session can make a contender, or anyone could pass for a holder. */
    bool forged =
        reading->finding != NULL && reading->finding->stat.ephemeral_owner != model.session;
    bool absent = timely && reading->verdict == VERDICT_ABSENT;
    if (contender != NULL && !slice_equal(buffer_slice(&contender->line->stem), stem)) {
        /* The key has gone on to another file, whose reading came with the old contender's end. */
        if (reading->finding == NULL || forged)
            return;
        mark_changed(remote, contender->line);
        remove_contender(remote, contender);
        contender = NULL;
    }
    if (contender == NULL && (absent || forged))
        return;
    if (contender == NULL)
        contender = add_contender(remote, stem, &model);
    mark_changed(remote, contender->line);
    if (absent || forged)
        remove_contender(remote, contender);
    else if (timely && reading->finding != NULL)
        take_finding(contender, reading->finding);
}

static void grant_contenders(struct line *line)
{
    const struct contender *first = contender_of(line->contenders.next);
    size_t ahead = 0;
    bool exclusive = false;
    list_for_each (link, &line->contenders) {
        struct contender *contender = contender_of(link);
        bool alone = ahead == 0 || (ahead == 1 && first->session == contender->session &&
                                    first->key == contender->key);
        contender->granted |=
            contender->czxid != 0 && (contender->mode == LOCK_MODE_SHARED ? !exclusive : alone);
        exclusive |= contender->mode == LOCK_MODE_EXCLUSIVE;
        ahead++;
    }
}

/* The id goes with the holds, which follow a replaced file and outlive a deleted one. */
static uint64_t find_file(const struct remote *remote, const struct line *line)
{
    bool ours = false;
    list_for_each (link, &line->contenders) {
        const struct contender *contender = contender_of(link);
        const struct hold *hold = tree_hold(remote->tree, contender->session, contender->key);
        if (hold != NULL)
            return hold->node;
        ours |= contender->session == remote->service.session;
    }
    struct slice directory = remote_path_parent(buffer_slice(&line->stem));
    const struct node *parent = remote_path_find(remote, directory).node;
    const struct node *file =
        parent != NULL ? tree_child(remote->tree, parent, buffer_slice(&line->file)) : NULL;
    struct buffer stem = {0};
    if (file != NULL)
        line_put_stem(&stem, directory, node_name(file), file->czxid);
    bool same = slice_equal(buffer_slice(&stem), buffer_slice(&line->stem));
    buffer_free(&stem);
    return file != NULL && same ? file->id : ours ? remote->locks.sought : 0;
}

static void apply_hold(struct remote *remote, const struct contender *contender)
{
    const struct contender *upgrade =
        contender_find(remote, contender->session, contender->key, true);
    const struct contender *last = upgrade != NULL ? upgrade : contender;
    const struct contender *held = last->granted ? last : contender->granted ? contender : NULL;
    struct hold model = {.key = contender->key,
                         .node = contender->line->node,
                         .zxid = held != NULL ? held->czxid : 0,
                         .holder = contender->holder,
                         .held = held != NULL ? held->mode : LOCK_MODE_NONE,
                         .wanted = last->mode};
    mirror_set_lock(remote->tree, contender->session, slice_text(contender->host), &model);
}

static void free_line(struct remote *remote, struct line *line)
{
    table_remove(&remote->locks.lines, &line->link);
    buffer_free(&line->stem);
    buffer_free(&line->file);
    free(line);
}

void locks_settle(struct remote *remote)
{
    for (struct list *changed; (changed = list_pop(&remote->locks.changed)) != NULL;) {
        struct line *line = CONTAINER_OF(changed, struct line, in_changed);
        if (list_is_empty(&line->contenders)) {
            free_line(remote, line);
            continue;
        }
        grant_contenders(line);
        line->node = find_file(remote, line);
        list_for_each (link, &line->contenders) {
            const struct contender *contender = contender_of(link);
            if (line->node != 0 && contender->czxid != 0 && !contender->upgrade)
                apply_hold(remote, contender);
        }
    }
}

bool locks_are_on(const struct remote *remote, const struct node *file)
{
    const struct node_holds *holds = tree_holds_on(remote->tree, file->id);
    return holds != NULL && !(list_is_empty(&holds->granted) && list_is_empty(&holds->waiting));
}

void locks_look(struct remote *remote)
{
    struct buffer path = {0};
    table_for_each (link, &remote->locks.contenders) {
        const struct contender *contender = CONTAINER_OF(link, struct contender, link);
        path.length = 0;
        contender_put_path(&path, buffer_slice(&contender->line->stem), contender);
        feed_look(remote, buffer_slice(&path), DEPTH_ALL);
    }
    buffer_free(&path);
}

void locks_free(struct remote *remote)
{
    table_for_each (link, &remote->locks.contenders)
        free(CONTAINER_OF(link, struct contender, link));
    table_for_each (link, &remote->locks.lines)
        free_line(remote, CONTAINER_OF(link, struct line, link));
    table_free(&remote->locks.contenders);
    table_free(&remote->locks.lines);
}
