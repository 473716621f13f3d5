#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/base/report.h"
#include "fs/owners/ancestry.h"
#include "fs/owners/fence.h"
#include "fs/owners/fence_report.h"
#include "fs/state.h"

static struct claim *find_claim(const struct fs *fs, uint64_t key)
{
    struct table_link *link = table_find(&fs->claims.by_key, key);
    return link != NULL ? CONTAINER_OF(link, struct claim, by_key) : NULL;
}

static void add_claim(struct process *process, const struct record *record, uint32_t slot)
{
    struct claim *claim = allocate(sizeof *claim);
    claim->record = *record;
    claim->slot = slot;
    claim->process = process;
    list_append(&process->claims, &claim->of_process);
    table_insert(&process->fs->claims.by_key, &claim->by_key, record->key);
}

static void free_claim(struct claims *claims, struct claim *claim)
{
    claims->lost -= claim->lost;
    list_remove(&claim->of_process);
    table_remove(&claims->by_key, &claim->by_key);
    free(claim);
}

static void claim_drop(struct claim *claim)
{
    struct claims *claims = &claim->process->fs->claims;
    record_remove(&claims->file, claim->slot);
    free_claim(claims, claim);
}

static void load_claim(void *context, const struct record *record, uint32_t slot)
{
    struct fs *fs = context;
    struct process *process = process_watch(fs, record->holder);
    if (process != NULL)
        add_claim(process, record, slot);
    else
        record_remove(&fs->claims.file, slot);
}

bool claims_start(struct fs *fs, struct failure *failure)
{
    return record_open(&fs->claims.file, fs->options.mount_point, fs->options.state_directory,
                       load_claim, fs, failure);
}

void claims_stop(struct fs *fs)
{
    record_close(&fs->claims.file, fs->channel.was_open && fs->claims.by_key.count == 0);
    table_for_each (link, &fs->claims.by_key)
        free_claim(&fs->claims, CONTAINER_OF(link, struct claim, by_key));
    table_free(&fs->claims.by_key);
}

/* A lock that has a descriptor ends with that, whoever has inherited it. */
static void release_ownerless(struct fs *fs, uint64_t key)
{
    const struct hold *hold = tree_hold(fs_tree(fs), fs->session, key);
    if (!locks_know(fs, key))
        release_hold(fs, fs->session, key,
                     hold != NULL && hold->kind == HOLD_DRAFT ? OP_DISCARD : 0);
}

/* `directory` is a mark, or NULL for all. */
static void drop_lost_in(struct process *process, const uint64_t *directory, const char *why)
{
    bool fenced = !list_is_empty(&process->lost);
    list_for_each (link, &process->lost) {
        struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
        if (directory == NULL || claim->record.directory == *directory)
            claim_drop(claim);
    }
    if (fenced && list_is_empty(&process->lost))
        report(REPORT_INFO, "pid %u is no longer fenced: %s", process->holder.pid, why);
}

static uint32_t keep_record(struct fs *fs, const struct record *record, const struct node *node)
{
    uint32_t slot = record_add(&fs->claims.file, record);
    struct note note = {.key = record->key};
    struct buffer path = {0};
    if (node != NULL) {
        node_path(node, &path);
        slice_copy(note.path, slice_of(path.data, MIN(path.length, sizeof note.path - 1)));
    }
    record_write_note(&fs->claims.file, slot, &note);
    buffer_free(&path);
    return slot;
}

void claims_adopt(struct fs *fs, const struct hold *hold)
{
    if (hold == NULL || hold->session->id != fs->session || hold->holder.pid == 0 ||
        (hold->kind == HOLD_LOCK && hold->held == LOCK_MODE_NONE) ||
        find_claim(fs, hold->key) != NULL)
        return;
    struct process *process = process_watch(fs, hold->holder);
    if (process == NULL) {
        if (errno == ESRCH)
            release_ownerless(fs, hold->key);
        else
            report(REPORT_WARNING, "cannot watch pid %u, so what it holds will outlast it: %s",
                   hold->holder.pid, strerror(errno));
        return;
    }
    const struct node *node = tree_node(fs_tree(fs), hold->node);
    /* The draft of a new ephemeral hangs on its directory. */
    bool on_directory = node == NULL || (hold->kind == HOLD_DRAFT && node_is_directory(node));
    struct record record = {fs->session, hold->key,
                            fence_mark_of(on_directory ? node : node->parent),
                            fence_mark_of(on_directory ? NULL : node), hold->holder};
    add_claim(process, &record, keep_record(fs, &record, node));
    drop_lost_in(process, &record.directory, "it has taken a new hold");
}

void claims_note_release(struct fs *fs, uint64_t key)
{
    struct claim *claim = find_claim(fs, key);
    if (claim != NULL)
        claim->releasing = true;
}

void claims_drop_lost(struct process *process, const char *why)
{
    drop_lost_in(process, NULL, why);
}

static void lose(struct claim *claim)
{
    struct process *process = claim->process;
    bool first = list_is_empty(&process->lost);
    process->fs->claims.lost += !claim->lost;
    claim->lost = true;
    list_remove(&claim->of_process);
    list_append(&process->lost, &claim->of_process);
    if (first)
        fence_report_begin(process);
}

static void pass_list(struct list *claims, struct process *heir)
{
    for (struct list *link; (link = list_pop(claims)) != NULL;) {
        struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
        claim->process = heir;
        claim->record.holder = heir->holder;
        record_replace(&heir->fs->claims.file, claim->slot, &claim->record);
        list_append(&heir->claims, link);
        if (claim->lost)
            lose(claim);
    }
}

void claims_pass_on(struct process *process, struct process *heir)
{
    pass_list(&process->claims, heir);
    pass_list(&process->lost, heir);
}

bool claims_end_process(struct process *process)
{
    claims_drop_lost(process, "it has exited");
    size_t count = 0;
    list_for_each (link, &process->claims) {
        if (count++ == RELEASES_PER_TURN)
            return false;
        struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
        if (claim->record.session == process->fs->session && !claim->releasing)
            release_ownerless(process->fs, claim->record.key);
        claim_drop(claim);
    }
    return true;
}

static const struct hold *ephemeral_of(const struct fs *fs, uint64_t node)
{
    const struct node_holds *holds = tree_holds_on(fs_tree(fs), node);
    return holds != NULL ? holds->ephemeral : NULL;
}

void claims_hear(struct fs *fs, const struct change *change)
{
    if (change->kind == CHANGE_SESSION_ENDING && change->session->id == fs->session) {
        fs->claims.ending = fs->session;
    } else if (change->kind == CHANGE_CREATED || change->kind == CHANGE_RENAMED) {
        if (change->node->life == LIFE_EPHEMERAL)
            claims_adopt(fs, ephemeral_of(fs, change->node->id));
    } else if (change->kind == CHANGE_GRANTED) {
        claims_adopt(fs, change->hold);
    } else if (change->kind == CHANGE_HOLD_ENDED && change->hold->session->id == fs->session) {
        struct claim *claim = find_claim(fs, change->hold->key);
        /* Over an outside ensemble, a moved ephemeral has a second hold of the same key. */
        if (claim != NULL && fs->claims.ending != fs->session &&
            tree_hold(fs_tree(fs), fs->session, change->hold->key) == NULL)
            claim_drop(claim);
    }
}

void claims_review(struct fs *fs)
{
    const struct session *session = tree_session(fs_tree(fs), fs->session);
    table_for_each (process, &fs->processes) {
        list_for_each (link, &CONTAINER_OF(process, struct process, link)->claims) {
            struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
            if (claim->record.session != fs->session)
                lose(claim);
            else if (session != NULL &&
                     tree_hold(fs_tree(fs), fs->session, claim->record.key) == NULL)
                claim_drop(claim);
        }
    }
    if (session == NULL)
        return;
    list_for_each (link, &session->holds) {
        const struct hold *hold = CONTAINER_OF(link, struct hold, in_session);
        /* Whoever waited for a lock before a restart has been told that it failed. */
        if (hold->kind == HOLD_LOCK && (hold->held == LOCK_MODE_NONE || hold->holder.pid == 0))
            release_ownerless(fs, hold->key);
        claims_adopt(fs, hold);
    }
}

bool claims_own_ephemeral(const struct fs *fs, uint64_t node, struct holder holder)
{
    const struct hold *hold = ephemeral_of(fs, node);
    return hold != NULL && hold->session->id == fs->session && holder_equal(hold->holder, holder);
}

static bool may_end(struct call *call, const struct name_flags *flags, const struct hold *hold)
{
    struct owner named;
    if (flags->owner != NAME_OWNER_CALLER && inquiry_owner(call->fs, flags, &named) == 0 &&
        holder_equal(named.holder, hold->holder))
        return true;
    const struct claim *claim = find_claim(call->fs, hold->key);
    return claim != NULL && thread_descends_from(call->from.pid, (pid_t)claim->process->holder.pid);
}

/* The name may be released and taken again before `op` is applied, but the key would then differ.
 * No hold of a mount has the key 0. */
void claims_guard_op(struct call *call, const struct name_flags *flags, const struct node *node,
                     struct op *op)
{
    if (!(flags->set & NAME_EPHEMERAL))
        return;
    const struct hold *hold = node != NULL ? ephemeral_of(call->fs, node->id) : NULL;
    bool own = hold != NULL && hold->session->id == call->fs->session && may_end(call, flags, hold);
    op->flags |= OP_OWNED;
    op->key = own ? hold->key : 0;
}

bool claims_inherit_lock(const struct fs *fs)
{
    table_for_each (link, &fs->claims.by_key) {
        const struct hold *hold = tree_hold(fs_tree(fs), fs->session, link->key);
        if (hold != NULL && hold->kind == HOLD_LOCK && !locks_know(fs, link->key))
            return true;
    }
    return false;
}
