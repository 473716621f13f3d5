#include <errno.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "fs/owners/fence.h"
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
    if (!locks_know(fs, key))
        release_hold(fs, fs->session, key, 0);
}

static void drop_lost_in(struct process *process, uint64_t directory)
{
    list_for_each (link, &process->lost) {
        struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
        if (claim->record.directory == directory)
            claim_drop(claim);
    }
}

void claims_adopt(struct fs *fs, const struct hold *hold)
{
    if (hold == NULL || hold->session->id != fs->session || hold->holder.pid == 0 ||
        (hold->kind != HOLD_EPHEMERAL && hold->held == LOCK_MODE_NONE) ||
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
    struct record record = {fs->session, hold->key,
                            fence_mark_of(node != NULL ? node->parent : NULL), fence_mark_of(node),
                            hold->holder};
    add_claim(process, &record, record_add(&fs->claims.file, &record));
    drop_lost_in(process, record.directory);
}

void claims_drop_lost(struct process *process)
{
    list_for_each (link, &process->lost)
        claim_drop(CONTAINER_OF(link, struct claim, of_process));
}

void claims_end_process(struct process *process)
{
    claims_drop_lost(process);
    list_for_each (link, &process->claims) {
        struct claim *claim = CONTAINER_OF(link, struct claim, of_process);
        if (claim->record.session == process->fs->session)
            release_ownerless(process->fs, claim->record.key);
        claim_drop(claim);
    }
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
    table_for_each (link, &fs->claims.by_key) {
        struct claim *claim = CONTAINER_OF(link, struct claim, by_key);
        if (!claim->lost && claim->record.session != fs->session) {
            claim->lost = true;
            fs->claims.lost++;
            list_remove(&claim->of_process);
            list_append(&claim->process->lost, &claim->of_process);
        } else if (!claim->lost && session != NULL &&
                   tree_hold(fs_tree(fs), fs->session, claim->record.key) == NULL) {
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

bool claims_inherit_lock(const struct fs *fs)
{
    table_for_each (link, &fs->claims.by_key) {
        const struct hold *hold = tree_hold(fs_tree(fs), fs->session, link->key);
        if (hold != NULL && hold->kind == HOLD_LOCK && !locks_know(fs, link->key))
            return true;
    }
    return false;
}
