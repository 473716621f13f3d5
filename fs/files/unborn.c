/* A new file is unborn until its first value is committed, so that nobody sees it empty. Its own
 * process sees it meanwhile. The timer here tells the machine when that has gone on for long, and
 * ends the pause of a store that is to be tried again. */
#include "fs/state.h"

static void think_of_birth(struct handle *handle)
{
    bool first = handle->birth_at < handle->opened_at + CLAIM_MS;
    handle->birth_at = first ? handle->opened_at + CLAIM_MS : 0;
    handle_prompt(handle, first ? FILE_ON_LINGER : FILE_ON_OVERDUE);
}

static void tick(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    uint64_t now = clock_monotonic_ms();
    list_for_each (link, &fs->handles.timed) {
        struct handle *handle = CONTAINER_OF(link, struct handle, timed);
        if (handle->birth_at == 0 && handle->work.retry_at == 0)
            list_remove(link);
        else if (handle->work.retry_at != 0 && now >= handle->work.retry_at)
            handle_retry(handle);
        else if (handle->birth_at != 0 && now >= handle->birth_at && !handle_is_busy(handle))
            think_of_birth(handle);
    }
    if (!list_is_empty(&fs->handles.timed))
        fs_tick(fs, timer, tick, HANDLE_TICK_MS);
}

void handle_await_time(struct handle *handle)
{
    struct handles *handles = &handle->fs->handles;
    if (!list_is_linked(&handle->timed))
        list_append(&handles->timed, &handle->timed);
    fs_tick(handle->fs, &handles->timer, tick, HANDLE_TICK_MS);
}

void unborn_expect(struct handle *handle, struct slice real)
{
    handle->birth_at = handle->opened_at + EARLY_BIRTH_MS;
    handle_await_time(handle);
    handle->expected = !(handle->inode->flags.set & NAME_SEQ);
    if (handle->expected)
        table_insert(&handle->fs->handles.unborn, &handle->unborn_link,
                     inode_name_key(handle->inode->parent, real));
}

void unborn_forget(struct handle *handle)
{
    handle->birth_at = 0;
    if (!handle->expected)
        return;
    handle->expected = false;
    table_remove(&handle->fs->handles.unborn, &handle->unborn_link);
    fs_wake(handle->fs);
}

void unborn_unlink(struct handle *handle)
{
    handle->inode->deleted_here = true;
    handle_tell(handle, FILE_ON_UNLINK);
}

/* The directory, if the name is missing from it. */
static const struct node *lacks(struct fs *fs, const struct inode *parent, const char *spelling,
                                struct name *name)
{
    const struct node *directory = inode_node(fs, parent);
    bool missing = directory != NULL && inode_parse_name(fs, parent, spelling, name) == 0 &&
                   !(name->flags.set & (NAME_SEQ | NAME_LAST)) &&
                   tree_child(fs_tree(fs), directory, name->real) == NULL;
    return missing ? directory : NULL;
}

struct handle *unborn_next(struct fs *fs, const struct inode *parent, struct slice real,
                           const struct handle *after)
{
    struct table_link *link = after != NULL
                                  ? table_find_next(&after->unborn_link)
                                  : table_find(&fs->handles.unborn, inode_name_key(parent, real));
    return link != NULL ? CONTAINER_OF(link, struct handle, unborn_link) : NULL;
}

struct handle *unborn_find(struct fs *fs, const struct inode *parent, const char *spelling,
                           pid_t thread)
{
    struct name name;
    if (fs->handles.unborn.count == 0 || lacks(fs, parent, spelling, &name) == NULL)
        return NULL;
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    for (struct handle *handle = NULL; (handle = unborn_next(fs, parent, name.real, handle));) {
        if (handle->inode->parent == parent && strcmp(handle->inode->name, spelling) == 0 &&
            handle_is_used_by(handle, &caller))
            return handle;
    }
    return NULL;
}

bool unborn_is_due(struct fs *fs, const struct inode *parent, const char *spelling, pid_t thread)
{
    struct name name;
    const struct node *directory = lacks(fs, parent, spelling, &name);
    if (directory == NULL)
        return false;
    const struct hold *claim = tree_claim(fs_tree(fs), directory, name.real);
    struct ancestry caller;
    ancestry_begin(&caller, thread);
    for (struct handle *handle = NULL; (handle = unborn_next(fs, parent, name.real, handle));) {
        bool own = handle_is_used_by(handle, &caller);
        /* On this host the kernel has raised CREATE already, and a watcher may be looking. */
        bool young = handle->birth_at == handle->opened_at + EARLY_BIRTH_MS;
        if (handle_is_busy(handle) || (young && !own && handle->machine.failure == 0))
            return true;
        if (own && claim != NULL && claim->key == handle->draft.key)
            claim = NULL;
    }
    return claim != NULL;
}
