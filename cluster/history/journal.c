#include "cluster/history/journal.h"

#include <stdlib.h>

#include "cluster/history/copies.h"
#include "engine/path.h"

/* The record that grants or ends a lock is often another's, so the asker's entry is kept. */
struct asked_lock {
    struct table_link link; /* keyed by the hold's serial */
    struct buffer entry;    /* as a part */
};

static bool is_log(const struct journal *journal)
{
    return journal->question->kind == QUESTION_LOG;
}

static bool is_asked_about(const struct journal *journal, struct slice path)
{
    return path_within(path, journal->question->path) &&
           (!journal->question->only_children || count_names(path) <= journal->top_depth + 1);
}

/* The rights on a node that is at `path`, or was before the move. None unless they are enough to be
 * told of it. */
static unsigned rights_at(struct journal *journal, const struct node *node, struct slice path,
                          const struct change *before_move)
{
    bool within = is_asked_about(journal, path);
    if (!within && !(is_log(journal) && path.length > 0))
        return 0;
    size_t unknown_names = count_names(path) - (within ? journal->top_depth : 0);
    struct sighting sighting = {node, path, unknown_names, before_move,
                                journal->replay.record.zxid};
    unsigned granted = rights_on(journal->rights, sighting);
    return !is_log(journal) || (granted & MAY_READ) ? granted : 0;
}

static bool is_recent_enough(const struct journal *journal)
{
    return record_is_after(&journal->replay.record, journal->question->when);
}

static struct entry begin_entry(struct journal *journal, enum entry_kind kind,
                                const struct node *node)
{
    const struct replay *replay = &journal->replay;
    struct entry entry = {kind, replay->record.zxid, .version = node->version};
    if (!is_log(journal))
        return entry;
    authorship_find(&journal->authorship, replay->tree, &replay->record);
    const struct node_holds *holds = tree_holds_on(replay->tree, node->id);
    entry.time = replay->record.time;
    entry.author = journal->authorship.author;
    entry.reason = kind == ENTRY_DELETED ? authorship_reason(&journal->authorship, node)
                                         : journal->authorship.reason;
    entry.type = node->type;
    entry.life = node->life;
    if (holds != NULL && holds->ephemeral != NULL)
        entry.owner_pid = holds->ephemeral->holder.pid;
    return entry;
}

/* One transaction can bring a secret into the open and then overwrite it, so that it never could
 * be read. */
static void hide_passing_values(const struct journal *journal, struct entry *entry)
{
    if (journal->opened_in == entry->zxid)
        entry->before = (struct entry_state){0};
    if (entry->kind == ENTRY_MOVED && journal->authorship.txn.count > 1)
        entry->before = entry->after = (struct entry_state){0};
}

static void put_entry(struct journal *journal, struct entry entry, unsigned granted)
{
    if (!journal->question->with_values)
        entry.before = entry.after = (struct entry_state){0};
    if (!rights_are_unlimited(journal->rights))
        hide_passing_values(journal, &entry);
    if (entry.kind == ENTRY_ACCESS || entry.kind == ENTRY_TOUCHED)
        entry.before.data = entry.after.data = slice_text("");
    entry.before.acl = rights_show_acl(entry.before.acl, 0, &journal->acls[0]);
    entry.after.acl = rights_show_acl(entry.after.acl, 0, &journal->acls[1]);
    if (granted != 0 && is_recent_enough(journal))
        answer_put(journal->writer, &(struct part){PART_ENTRY, .entry = entry});
}

static void hear_edit(struct journal *journal, enum entry_kind kind, const struct node *node)
{
    struct slice path = rights_path(journal->rights, node, &journal->path);
    if (!is_asked_about(journal, path))
        return;
    struct entry entry = begin_entry(journal, kind, node);
    entry.path = path;
    entry.before = copies_find(&journal->copies, node->id);
    if (kind != ENTRY_DELETED)
        entry.after = state_of_node(node);
    put_entry(journal, entry, rights_at(journal, node, path, NULL));
    if (journal->question->with_values)
        copies_put(&journal->copies, node);
}

/* The move of a directory above the path is the move of what is, or was, at the path. Returns that
 * node or NULL, having lengthened both paths to it. Any other move stands for itself. */
static const struct node *descend(struct journal *journal, const struct node *node)
{
    struct slice top = journal->question->path;
    struct slice above = buffer_slice(&journal->path);
    if (above.length == 0 || !path_within(top, above))
        above = buffer_slice(&journal->from);
    if (above.length == 0 || !path_within(top, above))
        return node;
    struct slice rest = slice_of(top.data + above.length, top.length - above.length);
    if (journal->path.length > 0)
        buffer_put(&journal->path, rest);
    if (journal->from.length > 0)
        buffer_put(&journal->from, rest);
    slice_cut(&rest, '/');
    while (node != NULL && rest.length > 0)
        node = tree_child(journal->replay.tree, node, slice_cut(&rest, '/'));
    return node;
}

static void hear_move(struct journal *journal, const struct change *change)
{
    if (slice_is(rights_path(journal->rights, change->node, &journal->path), "/"))
        return;
    size_t parent_length = rights_path(journal->rights, change->old_parent, &journal->from).length;
    if (parent_length == 1)
        journal->from.length = 0;
    if (parent_length > 0)
        buffer_printf(&journal->from, "/%.*s", SLICE_FORMAT(change->old_name));
    const struct node *node = descend(journal, change->node);
    struct slice to = buffer_slice(&journal->path);
    struct slice from = buffer_slice(&journal->from);
    bool arrives = is_asked_about(journal, to);
    bool leaves = is_asked_about(journal, from);
    if (node == NULL || !(arrives || leaves))
        return;

    unsigned at_new = rights_at(journal, node, to, NULL);
    unsigned at_old = rights_at(journal, node, from, change);
    struct entry entry = begin_entry(journal, ENTRY_MOVED, node);
    entry.path = at_new != 0 ? to : slice_text("");
    entry.from = at_old != 0 ? from : slice_text("");
    /* Within the path a plain move changes no value, but an editor's save does. */
    const struct node *old = node == change->node ? change->replaced : NULL;
    if (arrives && at_new != 0 && (old != NULL || !leaves))
        entry.after = state_of_node(node);
    if (arrives && old != NULL && rights_at(journal, old, to, NULL) != 0)
        entry.before = state_of_node(old);
    if (!arrives && at_old != 0)
        entry.before = state_of_node(node);
    put_entry(journal, entry, (arrives ? at_new : 0) | (leaves ? at_old : 0));
    if (journal->question->with_values && arrives && (!leaves || old != NULL))
        copies_put_subtree(&journal->copies, journal->replay.tree, node);
}

static struct asked_lock *find_asked(const struct journal *journal, const struct hold *hold)
{
    struct table_link *link = table_find(&journal->locks, hold->serial);
    return link != NULL ? CONTAINER_OF(link, struct asked_lock, link) : NULL;
}

static void forget_asked(struct journal *journal, struct asked_lock *asked)
{
    if (asked == NULL)
        return;
    table_remove(&journal->locks, &asked->link);
    buffer_free(&asked->entry);
    free(asked);
}

/* False if the lock's file is gone, or is not one to tell of. */
static bool begin_lock_entry(struct journal *journal, const struct hold *hold, struct entry *entry)
{
    const struct node *node = tree_node(journal->replay.tree, hold->node);
    struct slice path =
        node != NULL ? rights_path(journal->rights, node, &journal->path) : slice_text("");
    if (node == NULL || !is_asked_about(journal, path) || rights_at(journal, node, path, NULL) == 0)
        return false;
    *entry = begin_entry(journal, ENTRY_LOCKED, node);
    entry->path = path;
    return true;
}

static void hear_lock(struct journal *journal, enum entry_kind kind, const struct hold *hold)
{
    const struct replay *replay = &journal->replay;
    const struct asked_lock *asked = find_asked(journal, hold);
    struct part part = {.entry.author = {slice_text(hold->session->host), .pid = hold->holder.pid}};
    if (asked != NULL)
        part_decode(&(struct slice){asked->entry.data, asked->entry.length}, &part);
    struct entry entry = part.entry;
    bool outlived_file = asked != NULL && tree_node(replay->tree, hold->node) == NULL;
    if (!begin_lock_entry(journal, hold, &entry) && !outlived_file)
        return;
    authorship_find(&journal->authorship, replay->tree, &replay->record);
    entry.kind = kind;
    entry.zxid = replay->record.zxid;
    entry.time = replay->record.time;
    entry.author = part.entry.author;
    entry.reason = kind == ENTRY_UNLOCKED ? journal->authorship.reason : REASON_NONE;
    entry.lock = hold->held;
    put_entry(journal, entry, MAY_READ);
}

static void hear_change(struct replay *replay, const struct change *change)
{
    struct journal *journal = CONTAINER_OF(replay, struct journal, replay);
    const struct hold *hold = change->hold;
    switch (change->kind) {
    case CHANGE_CREATED:
        hear_edit(journal, ENTRY_CREATED, change->node);
        break;
    case CHANGE_DATA:
        hear_edit(journal, ENTRY_CHANGED, change->node);
        break;
    case CHANGE_MTIME:
        hear_edit(journal, ENTRY_TOUCHED, change->node);
        break;
    case CHANGE_ACL:
        hear_edit(journal, ENTRY_ACCESS, change->node);
        journal->opened_in = change->zxid;
        break;
    case CHANGE_DELETED:
        hear_edit(journal, ENTRY_DELETED, change->node);
        copies_remove(&journal->copies, change->node->id);
        break;
    case CHANGE_RENAMED:
        hear_move(journal, change);
        journal->opened_in = change->zxid;
        if (change->replaced != NULL)
            copies_remove(&journal->copies, change->replaced->id);
        break;
    case CHANGE_GRANTED:
        if (is_log(journal))
            hear_lock(journal, ENTRY_LOCKED, hold);
        break;
    case CHANGE_HOLD_ENDED:
        if (is_log(journal) && hold->held != LOCK_MODE_NONE)
            hear_lock(journal, ENTRY_UNLOCKED, hold);
        forget_asked(journal, find_asked(journal, hold));
        break;
    default:
        break;
    }
}

/* The engine tells of no change when a lock is asked for, or is granted at once. */
static void hear_result(struct replay *replay, const struct result *result)
{
    struct journal *journal = CONTAINER_OF(replay, struct journal, replay);
    uint64_t before = journal->lock_count;
    journal->lock_count = tree_totals(replay->tree).locks;
    bool granted = result != NULL && result->count == 1 && result->ops[0].granted;
    bool joined = journal->lock_count > before;
    if (!granted && !joined)
        return;
    authorship_find(&journal->authorship, replay->tree, &replay->record);
    const struct txn *txn = &journal->authorship.txn;
    const struct hold *hold = tree_hold(replay->tree, txn->session, txn->ops[0].key);
    struct part part = {.kind = PART_ENTRY};
    if (joined && begin_lock_entry(journal, hold, &part.entry)) {
        struct asked_lock *asked = allocate(sizeof *asked);
        part_encode(&asked->entry, &part);
        table_insert(&journal->locks, &asked->link, hold->serial);
    }
    if (granted)
        hear_lock(journal, ENTRY_LOCKED, hold);
}

bool journal_open(struct journal *journal, size_t base)
{
    struct replay *replay = &journal->replay;
    rights_learn(journal->rights, replay->past, base);
    if (!replay_open(replay, base))
        return false;
    replay->changed = hear_change;
    replay->applied = is_log(journal) ? hear_result : NULL;
    journal->top_depth = count_names(journal->question->path);
    journal->lock_count = tree_totals(replay->tree).locks;
    const struct node *top = rights_find(journal->rights, replay->tree, journal->question->path);
    if (top != NULL && journal->question->with_values)
        copies_put_subtree(&journal->copies, replay->tree, top);
    return true;
}

void journal_close(struct journal *journal)
{
    replay_close(&journal->replay);
    copies_clear(&journal->copies);
    table_for_each (link, &journal->locks)
        forget_asked(journal, CONTAINER_OF(link, struct asked_lock, link));
    table_free(&journal->locks);
    authorship_free(&journal->authorship);
    buffer_free(&journal->path);
    buffer_free(&journal->from);
    buffer_free(&journal->acls[0]);
    buffer_free(&journal->acls[1]);
}
