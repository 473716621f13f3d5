/* A new file is unborn until its first value is committed, so that nobody sees it empty. Its own
 * process sees it meanwhile. One that stays open and unwritten, as a log does, is born empty. */
#include "fs/state.h"

static void tick(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    struct list *young = &fs->handles.young;
    while (!list_is_empty(young)) {
        struct handle *handle = CONTAINER_OF(young->next, struct handle, young);
        uint64_t age = clock_monotonic_ms() - handle->opened_at;
        if (age < EARLY_BIRTH_MS) {
            fs_tick(fs, timer, tick, EARLY_BIRTH_MS - age);
            break;
        }
        list_pop(young);
        /* A queue's consumer must never find an empty task. */
        bool task = (handle->inode->flags.set & (NAME_SEQ | NAME_EPHEMERAL)) == NAME_SEQ;
        if (task || handle->fenced || handle->busy || handle->state == HANDLE_WRITTEN ||
            !handle_is_unborn(handle))
            continue;
        owner_decide_early(&handle->owner);
        handle_store(handle, call_for(fs, handle->opener), STORE_BIRTH, handle_finish);
    }
    fs_wake(fs);
}

void unborn_expect(struct handle *handle, struct slice real)
{
    struct handles *handles = &handle->fs->handles;
    list_append(&handles->young, &handle->young);
    fs_tick(handle->fs, &handles->timer, tick, EARLY_BIRTH_MS);
    handle->expected = !(handle->inode->flags.set & NAME_SEQ);
    if (handle->expected)
        table_insert(&handles->unborn, &handle->unborn_link,
                     inode_name_key(handle->inode->parent, real));
}

void unborn_forget(struct handle *handle)
{
    list_remove(&handle->young);
    if (!handle->expected)
        return;
    handle->expected = false;
    table_remove(&handle->fs->handles.unborn, &handle->unborn_link);
    fs_wake(handle->fs);
}

/* The first link of the handles that are to make the name, while the tree lacks it. */
static struct table_link *find_expected(struct fs *fs, const struct inode *parent,
                                        const char *spelling)
{
    struct name name;
    if (fs->handles.unborn.count == 0 || inode_parse_name(fs, parent, spelling, &name) != 0)
        return NULL;
    const struct node *directory = inode_node(fs, parent);
    if (directory == NULL || tree_child(fs_tree(fs), directory, name.real) != NULL)
        return NULL;
    return table_find(&fs->handles.unborn, inode_name_key(parent, name.real));
}

struct handle *unborn_find(struct fs *fs, const struct inode *parent, const char *spelling,
                           pid_t thread)
{
    for (struct table_link *link = find_expected(fs, parent, spelling); link != NULL;
         link = table_find_next(link)) {
        struct handle *handle = CONTAINER_OF(link, struct handle, unborn_link);
        if (handle->inode->parent == parent && strcmp(handle->inode->name, spelling) == 0 &&
            handle_is_used_by(handle, thread))
            return handle;
    }
    return NULL;
}

bool unborn_is_due(struct fs *fs, const struct inode *parent, const char *spelling, pid_t thread)
{
    for (struct table_link *link = find_expected(fs, parent, spelling); link != NULL;
         link = table_find_next(link)) {
        const struct handle *handle = CONTAINER_OF(link, struct handle, unborn_link);
        if (handle->busy || (list_is_linked(&handle->young) && !handle_is_used_by(handle, thread)))
            return true;
    }
    return false;
}
