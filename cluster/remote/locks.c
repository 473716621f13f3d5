#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/remote/ticket.h"

#define TAG_DIGITS 16

static uint64_t hash_of_owner(uint64_t session, uint64_t key)
{
    return slice_hash(slice_of(&key, sizeof key), session);
}

struct ticket *ticket_find(const struct remote *remote, uint64_t session, uint64_t key,
                           bool upgrade)
{
    table_for_hash (link, &remote->locks.tickets, hash_of_owner(session, key)) {
        struct ticket *ticket = CONTAINER_OF(link, struct ticket, link);
        if (ticket->session == session && ticket->key == key && ticket->upgrade == upgrade)
            return ticket;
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
    buffer_printf(stem, "%.*s%s" TICKET_PREFIX "%0*" PRIx64, SLICE_FORMAT(directory),
                  directory.length > 1 ? "/" : "", TAG_DIGITS, slice_hash(name, czxid));
}

void ticket_put_path(struct buffer *path, struct slice stem, const struct ticket *ticket)
{
    buffer_printf(path, "%.*s-%" PRIx64 "-%" PRIx64 "-%d", SLICE_FORMAT(stem), ticket->session,
                  ticket->key, ticket->upgrade);
}

void ticket_put_data(struct buffer *data, const struct ticket *ticket, struct slice file)
{
    buffer_printf(data, TICKET_FORMAT "\n%s\n%" PRIu32 "\n%" PRIu64 "\n%s\n%.*s\n",
                  ticket->mode == LOCK_MODE_SHARED ? "shared" : "exclusive", ticket->holder.pid,
                  ticket->holder.stamp, ticket->host, SLICE_FORMAT(file));
}

static uint64_t take_hex(struct slice *text)
{
    char digits[TAG_DIGITS + 1] = "";
    struct slice field = slice_cut(text, '-');
    slice_copy(digits, slice_of(field.data, MIN(field.length, TAG_DIGITS)));
    return strtoull(digits, NULL, 16);
}

/* False unless the path is just what ticket_put_path would make of the two. */
static bool parse_path(struct slice path, struct slice *stem, struct ticket *ticket)
{
    size_t own_length = strlen(TICKET_PREFIX) + TAG_DIGITS;
    if (!place_name_starts(path, TICKET_PREFIX) || place_name(path).length <= own_length)
        return false;
    *stem = slice_of(path.data, path.length - place_name(path).length + own_length);
    struct slice rest = slice_of(path.data + stem->length + 1, path.length - stem->length - 1);
    ticket->session = take_hex(&rest);
    ticket->key = take_hex(&rest);
    ticket->upgrade = take_hex(&rest) != 0;
    struct buffer again = {0};
    ticket_put_path(&again, *stem, ticket);
    bool same = slice_equal(buffer_slice(&again), path);
    buffer_free(&again);
    return same && ticket->session != 0 && ticket->key != 0;
}

/* One in a format that is not known stays exclusive. */
static void parse_data(struct slice data, struct ticket *ticket)
{
    uint64_t pid = 0;
    if (!slice_is(slice_cut(&data, '\n'), TICKET_FORMAT))
        return;
    if (slice_is(slice_cut(&data, '\n'), "shared") && !ticket->upgrade)
        ticket->mode = LOCK_MODE_SHARED;
    slice_to_number(slice_cut(&data, '\n'), UINT32_MAX, &pid);
    ticket->holder.pid = (uint32_t)pid;
    slice_to_number(slice_cut(&data, '\n'), UINT64_MAX, &ticket->holder.stamp);
    struct slice host = slice_cut(&data, '\n');
    *slice_copy(ticket->host, slice_of(host.data, MIN(host.length, LIMIT_HOST_BYTES))) = '\0';
    ticket->line->file.length = 0;
    buffer_put(&ticket->line->file, slice_cut(&data, '\n'));
}

static void mark_changed(struct remote *remote, struct line *line)
{
    if (!list_is_linked(&line->in_changed))
        list_append(&remote->locks.changed, &line->in_changed);
}

static struct ticket *add_ticket(struct remote *remote, struct slice stem,
                                 const struct ticket *model)
{
    struct line *line = line_find(remote, stem);
    if (line == NULL) {
        line = allocate(sizeof *line);
        list_init(&line->tickets);
        buffer_put(&line->stem, stem);
        table_insert(&remote->locks.lines, &line->link, slice_hash(stem, 0));
    }
    struct ticket *ticket = allocate(sizeof *ticket);
    *ticket = *model;
    ticket->line = line;
    list_append(line->tickets.next, &ticket->in_line);
    table_insert(&remote->locks.tickets, &ticket->link,
                 hash_of_owner(ticket->session, ticket->key));
    return ticket;
}

static void remove_ticket(struct remote *remote, struct ticket *ticket)
{
    table_remove(&remote->locks.tickets, &ticket->link);
    list_remove(&ticket->in_line);
    if (ticket_find(remote, ticket->session, ticket->key, !ticket->upgrade) == NULL)
        mirror_end_lock(remote->tree, ticket->session, ticket->key);
    free(ticket);
}

static void take_finding(struct ticket *ticket, const struct finding *finding)
{
    struct list *head = &ticket->line->tickets;
    ticket->granted &= ticket->czxid == finding->stat.czxid;
    ticket->czxid = finding->stat.czxid;
    parse_data(buffer_slice(&finding->data), ticket);
    list_remove(&ticket->in_line);
    struct list *place = head;
    while (place->previous != head && ticket_of(place->previous)->czxid > ticket->czxid)
        place = place->previous;
    list_append(place, &ticket->in_line);
}

void locks_take_reading(struct remote *remote, const struct reading *reading, bool timely)
{
    struct ticket model = {.mode = LOCK_MODE_EXCLUSIVE};
    struct slice stem;
    if (!parse_path(reading_path(reading), &stem, &model))
        return;
    struct ticket *ticket = ticket_find(remote, model.session, model.key, model.upgrade);
    /* Only its own session can make a ticket, or anyone could pass for a holder. */
    bool forged =
        reading->finding != NULL && reading->finding->stat.ephemeral_owner != model.session;
    bool absent = timely && reading->verdict == VERDICT_ABSENT;
    if (ticket != NULL && !slice_equal(buffer_slice(&ticket->line->stem), stem)) {
        /* The key has gone on to another file, whose reading came with the old ticket's end. */
        if (reading->finding == NULL || forged)
            return;
        mark_changed(remote, ticket->line);
        remove_ticket(remote, ticket);
        ticket = NULL;
    }
    if (ticket == NULL && (absent || forged))
        return;
    if (ticket == NULL)
        ticket = add_ticket(remote, stem, &model);
    mark_changed(remote, ticket->line);
    if (absent || forged)
        remove_ticket(remote, ticket);
    else if (timely && reading->finding != NULL)
        take_finding(ticket, reading->finding);
}

static void grant_tickets(struct line *line)
{
    const struct ticket *first = ticket_of(line->tickets.next);
    size_t ahead = 0;
    bool exclusive = false;
    list_for_each (link, &line->tickets) {
        struct ticket *ticket = ticket_of(link);
        bool alone = ahead == 0 ||
                     (ahead == 1 && first->session == ticket->session && first->key == ticket->key);
        ticket->granted |=
            ticket->czxid != 0 && (ticket->mode == LOCK_MODE_SHARED ? !exclusive : alone);
        exclusive |= ticket->mode == LOCK_MODE_EXCLUSIVE;
        ahead++;
    }
}

/* The id goes with the holds, which follow a replaced file and outlive a deleted one. */
static uint64_t find_file(const struct remote *remote, const struct line *line)
{
    bool ours = false;
    list_for_each (link, &line->tickets) {
        const struct ticket *ticket = ticket_of(link);
        const struct hold *hold = tree_hold(remote->tree, ticket->session, ticket->key);
        if (hold != NULL)
            return hold->node;
        ours |= ticket->session == remote->service.session;
    }
    struct slice directory = place_parent(buffer_slice(&line->stem));
    const struct node *parent = place_find(remote, directory).node;
    const struct node *file =
        parent != NULL ? tree_child(remote->tree, parent, buffer_slice(&line->file)) : NULL;
    struct buffer stem = {0};
    if (file != NULL)
        line_put_stem(&stem, directory, node_name(file), file->czxid);
    bool same = slice_equal(buffer_slice(&stem), buffer_slice(&line->stem));
    buffer_free(&stem);
    return file != NULL && same ? file->id : ours ? remote->locks.sought : 0;
}

static void apply_hold(struct remote *remote, const struct ticket *ticket)
{
    const struct ticket *upgrade = ticket_find(remote, ticket->session, ticket->key, true);
    const struct ticket *last = upgrade != NULL ? upgrade : ticket;
    const struct ticket *held = last->granted ? last : ticket->granted ? ticket : NULL;
    struct hold model = {.key = ticket->key,
                         .node = ticket->line->node,
                         .zxid = held != NULL ? held->czxid : 0,
                         .holder = ticket->holder,
                         .held = held != NULL ? held->mode : LOCK_MODE_NONE,
                         .wanted = last->mode};
    mirror_set_lock(remote->tree, ticket->session, slice_text(ticket->host), &model);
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
        if (list_is_empty(&line->tickets)) {
            free_line(remote, line);
            continue;
        }
        grant_tickets(line);
        line->node = find_file(remote, line);
        list_for_each (link, &line->tickets) {
            const struct ticket *ticket = ticket_of(link);
            if (line->node != 0 && ticket->czxid != 0 && !ticket->upgrade)
                apply_hold(remote, ticket);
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
    table_for_each (link, &remote->locks.tickets) {
        const struct ticket *ticket = CONTAINER_OF(link, struct ticket, link);
        path.length = 0;
        ticket_put_path(&path, buffer_slice(&ticket->line->stem), ticket);
        feed_look(remote, buffer_slice(&path), DEPTH_ALL);
    }
    buffer_free(&path);
}

void locks_free(struct remote *remote)
{
    table_for_each (link, &remote->locks.tickets)
        free(CONTAINER_OF(link, struct ticket, link));
    table_for_each (link, &remote->locks.lines)
        free_line(remote, CONTAINER_OF(link, struct line, link));
    table_free(&remote->locks.tickets);
    table_free(&remote->locks.lines);
}
