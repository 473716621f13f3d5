#include <sys/param.h>

#include "fs/replay/events.h"
#include "fs/state.h"

static void announce_next(struct fs *fs)
{
    struct backlog *backlog = &fs->backlog;
    const struct node *node = tree_node(fs_tree(fs), backlog->ids.items[backlog->taken++]);
    if (node == NULL)
        return;
    backlog->announced = MAX(backlog->announced, node->czxid);
    events_announce(fs, node);
}

static void announce_more(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    struct backlog *backlog = &fs->backlog;
    for (int effort = 0; effort < BACKLOG_IDS_PER_TICK && backlog->taken < backlog->ids.count &&
                         fs->replay.count < REPLAY_MERGE_AFTER;
         effort++)
        announce_next(fs);
    if (backlog->taken > backlog->ids.count / 2) {
        backlog->ids.count -= backlog->taken;
        memmove(backlog->ids.items, backlog->ids.items + backlog->taken,
                backlog->ids.count * sizeof *backlog->ids.items);
        backlog->taken = 0;
    }
    if (backlog->ids.count > 0)
        fs_tick(fs, timer, announce_more, WAIT_TICK_MS);
    else
        vector_free(&backlog->ids);
}

bool backlog_takes(struct fs *fs, const struct node *node)
{
    struct backlog *backlog = &fs->backlog;
    if (backlog->ids.count == 0) {
        if (fs->replay.count < REPLAY_BACKLOG)
            return false;
        backlog->announced = node->czxid;
    }
    vector_append(&backlog->ids, node->id);
    fs_tick(fs, &backlog->timer, announce_more, WAIT_TICK_MS);
    return true;
}

bool backlog_has(const struct fs *fs, const struct node *node)
{
    return fs->backlog.ids.count > 0 && node->czxid > fs->backlog.announced;
}
