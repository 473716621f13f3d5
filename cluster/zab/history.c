#include "cluster/zab/history.h"

#include "engine/base/check.h"

#define IDLE_TAIL_BYTES (1024 * 1024) /* an empty tail gives back any more memory than this */

struct position {
    uint64_t zxid;
    size_t offset;
};

void run_put(struct buffer *run, uint64_t zxid, struct slice bytes)
{
    buffer_put_varint(run, zxid);
    buffer_put_counted(run, bytes);
}

struct slice run_take(struct reader *run, uint64_t *zxid)
{
    *zxid = reader_varint(run);
    return reader_counted(run);
}

static uint64_t *epoch_ends(const struct history *history, size_t *count)
{
    *count = history->epoch_ends.length / sizeof(uint64_t);
    return (uint64_t *)(void *)history->epoch_ends.data;
}

static struct position *positions(const struct history *history)
{
    return (struct position *)(void *)history->positions.data;
}

static size_t position_count(const struct history *history)
{
    return history->positions.length / sizeof(struct position);
}

static size_t offset_of(const struct history *history, size_t index)
{
    return index < position_count(history) ? positions(history)[index].offset
                                           : history->tail.length;
}

/* The index of the first record after `zxid`. */
static size_t index_after(const struct history *history, uint64_t zxid)
{
    size_t low = history->forgotten;
    size_t high = position_count(history);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (positions(history)[middle].zxid <= zxid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes `zxid` the end of its epoch and of the history. */
static void end_at(struct history *history, uint64_t zxid)
{
    size_t count;
    const uint64_t *ends = epoch_ends(history, &count);
    while (count > 0 && zxid_epoch(ends[count - 1]) >= zxid_epoch(zxid))
        count--;
    history->epoch_ends.length = count * sizeof zxid;
    buffer_put(&history->epoch_ends, slice_of(&zxid, sizeof zxid));
    history->last = zxid;
}

void history_reset(struct history *history, uint64_t zxid)
{
    history_free(history);
    history->tail_base = zxid;
    end_at(history, zxid);
}

void history_free(struct history *history)
{
    buffer_free(&history->epoch_ends);
    buffer_free(&history->tail);
    buffer_free(&history->positions);
    *history = (struct history){0};
}

void history_append(struct history *history, uint64_t zxid, struct slice bytes)
{
    CHECK(zxid_follows(zxid, history->last));
    struct position position = {zxid, history->tail.length};
    buffer_put(&history->positions, slice_of(&position, sizeof position));
    run_put(&history->tail, zxid, bytes);
    end_at(history, zxid);
}

void history_truncate(struct history *history, uint64_t zxid)
{
    CHECK(zxid >= history->tail_base && zxid <= history->last);
    size_t index = index_after(history, zxid);
    history->tail.length = offset_of(history, index);
    history->positions.length = index * sizeof(struct position);
    end_at(history, zxid);
}

void history_forget(struct history *history, uint64_t zxid)
{
    if (zxid <= history->tail_base)
        return;
    history->tail_base = zxid;
    history->forgotten = index_after(history, zxid);

    /* Moving the rest down only when it is the smaller part keeps the cost linear. */
    size_t dead = offset_of(history, history->forgotten);
    if (dead < history->tail.length / 2)
        return;
    buffer_consume(&history->tail, dead);
    buffer_consume(&history->positions, history->forgotten * sizeof(struct position));
    history->forgotten = 0;
    for (size_t i = 0; i < position_count(history); i++)
        positions(history)[i].offset -= dead;
    if (history->tail.length == 0 && history->tail.capacity > IDLE_TAIL_BYTES) {
        buffer_free(&history->tail);
        buffer_free(&history->positions);
    }
}

uint64_t history_match(const struct history *history, uint64_t zxid)
{
    size_t count;
    const uint64_t *ends = epoch_ends(history, &count);
    while (count > 0 && zxid_epoch(ends[count - 1]) > zxid_epoch(zxid))
        count--;
    if (count == 0 || zxid_epoch(ends[count - 1]) != zxid_epoch(zxid) || zxid_counter(zxid) == 0)
        return 0;
    return ends[count - 1] < zxid ? ends[count - 1] : zxid;
}

void history_put_epoch_ends(const struct history *history, uint64_t zxid, size_t most,
                            struct buffer *bytes)
{
    size_t count;
    const uint64_t *ends = epoch_ends(history, &count);
    for (size_t i = 0; i < count && most > 0; i++) {
        if (ends[i] > zxid) {
            buffer_put_varint(bytes, ends[i]);
            most--;
        }
    }
}

uint64_t history_count_after(const struct history *history, uint64_t zxid)
{
    size_t count;
    const uint64_t *ends = epoch_ends(history, &count);
    uint64_t records = 0;
    for (; count > 0 && ends[count - 1] > zxid; count--) {
        uint64_t end = ends[count - 1];
        records += zxid_epoch(end) == zxid_epoch(zxid) ? end - zxid : zxid_counter(end);
    }
    return records;
}

struct slice history_run_after(const struct history *history, uint64_t zxid, size_t bytes,
                               uint64_t *last)
{
    CHECK(zxid >= history->tail_base);
    size_t index = index_after(history, zxid);
    size_t start = offset_of(history, index);
    *last = zxid;
    if (start == history->tail.length)
        return slice_of("", 0);
    size_t end = history->tail.length - start <= bytes ? position_count(history) : index + 1;
    while (end < position_count(history) && offset_of(history, end) - start < bytes)
        end++;
    *last = positions(history)[end - 1].zxid;
    return slice_of(history->tail.data + start, offset_of(history, end) - start);
}

size_t history_bytes_after(const struct history *history, uint64_t zxid)
{
    return history->tail.length - offset_of(history, index_after(history, zxid));
}
