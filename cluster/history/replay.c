#include "cluster/history/replay.h"

#include "cluster/base/random.h"
#include "cluster/replica/record.h"

static void hear(void *context, const struct change *change)
{
    struct replay *replay = context;
    if (replay->changed != NULL)
        replay->changed(replay, change);
}

bool replay_open(struct replay *replay, size_t base)
{
    replay->tree = past_load(replay->past, replay->past->bases[base], random_number());
    if (replay->tree != NULL)
        tree_listen(replay->tree, hear, replay);
    return replay->tree != NULL;
}

void replay_close(struct replay *replay)
{
    tree_destroy(replay->tree);
    replay->tree = NULL;
}

bool record_is_after(const struct record *record, struct moment moment)
{
    return moment.kind == MOMENT_NONE ||
           (moment.kind == MOMENT_ZXID ? record->zxid : (uint64_t)record->time) > moment.value;
}

struct advance {
    struct replay *replay;
    struct moment goal;
    bool arrived;
};

static bool apply_record(void *context, uint64_t zxid, struct slice payload)
{
    struct advance *advance = context;
    struct replay *replay = advance->replay;
    if (!record_decode(zxid, payload, &replay->record))
        return false;
    advance->arrived = record_is_after(&replay->record, advance->goal);
    if (advance->arrived)
        return false;
    const struct result *result = record_apply_decoded(replay->tree, &replay->record);
    if (replay->applied != NULL)
        replay->applied(replay, result);
    return true;
}

bool replay_to(struct replay *replay, struct moment moment)
{
    uint64_t now = replay->past->committed;
    struct advance advance = {replay, moment.kind == MOMENT_NONE ? moment_of_zxid(now) : moment,
                              false};
    past_walk(replay->past, tree_zxid(replay->tree), now, apply_record, &advance);
    uint64_t reached = tree_zxid(replay->tree);
    return advance.arrived || reached == now ||
           (moment.kind == MOMENT_ZXID && reached == moment.value);
}

static bool note_time(void *context, uint64_t zxid, struct slice payload)
{
    struct record record;
    if (record_decode(zxid, payload, &record))
        *(int64_t *)context = record.time;
    return false;
}

int64_t base_next_time(const struct past *past, size_t base)
{
    int64_t time = 0;
    past_walk(past, past->bases[base], UINT64_MAX, note_time, &time);
    return time;
}

/* A stored tree has no time of its own, so the record after it has to vouch for it. */
bool base_precedes(const struct past *past, size_t base, struct moment moment)
{
    if (past->bases[base] == 0 || moment.kind != MOMENT_TIME)
        return past->bases[base] <= moment.value;
    int64_t time = base_next_time(past, base);
    return time != 0 && (uint64_t)time <= moment.value;
}
