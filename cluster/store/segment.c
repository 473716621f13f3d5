#include "cluster/store/segment.h"

#include <stdlib.h>

#include "cluster/store/files.h"
#include "engine/base/reader.h"

/* Batches start at multiples of this too, so a header lies within one sector. */
#define BATCH_HEADER_BYTES 32
#define BATCH_FIELDS_BYTES 24

struct batch_header {
    uint32_t length; /* of the records */
    uint32_t blanks;
    uint64_t after;
    uint64_t checksum; /* of the records */
};

static uint64_t end_of_batch(uint64_t offset, size_t length)
{
    return (offset + length + BATCH_HEADER_BYTES - 1) / BATCH_HEADER_BYTES * BATCH_HEADER_BYTES;
}

static bool is_blank(const char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

/* How many of the batch's sectors, after the one with its header, hold only zeros of it. */
static uint32_t count_blanks(struct slice batch, uint64_t offset)
{
    uint32_t count = 0;
    size_t first = DISK_SECTOR_BYTES - offset % DISK_SECTOR_BYTES;
    for (size_t at = first; at < batch.length; at += DISK_SECTOR_BYTES) {
        size_t rest = batch.length - at;
        count += is_blank(batch.data + at, rest < DISK_SECTOR_BYTES ? rest : DISK_SECTOR_BYTES);
    }
    return count;
}

static struct slice records_of(struct slice batch)
{
    return slice_of(batch.data + BATCH_HEADER_BYTES, batch.length - BATCH_HEADER_BYTES);
}

struct segment *segment_create(uint64_t number, uint64_t previous, uint64_t after, uint64_t salt)
{
    struct segment *segment = allocate(sizeof *segment);
    *segment = (struct segment){
        .number = number,
        .previous = previous,
        .after = after,
        .salt = salt,
        .last = after,
        .length = SEGMENT_HEADER_BYTES,
        .written = SEGMENT_HEADER_BYTES,
    };
    return segment;
}

void segment_destroy(struct segment *segment)
{
    list_remove(&segment->link);
    buffer_free(&segment->index);
    free(segment);
}

void segment_put_header(struct buffer *bytes, const struct segment *segment)
{
    struct buffer fields = {0};
    buffer_put_u64(&fields, segment->number);
    buffer_put_u64(&fields, segment->previous);
    buffer_put_u64(&fields, segment->after);
    buffer_put_u64(&fields, segment->salt);
    frame_put_file(bytes, KIND_SEGMENT, buffer_slice(&fields));
    buffer_free(&fields);
}

/* The last place in the index with no record above `after` before it. */
static struct batch_place find_place(const struct segment *segment, uint64_t after)
{
    const struct batch_place *places = (const void *)segment->index.data;
    for (size_t i = segment->index.length / sizeof *places; i-- > 0;)
        if (places[i].after <= after)
            return places[i];
    return (struct batch_place){SEGMENT_HEADER_BYTES, segment->after};
}

static void index_place(struct segment *segment, struct batch_place place)
{
    if (place.offset - find_place(segment, UINT64_MAX).offset >= STORE_INDEX_STEP_BYTES)
        buffer_put(&segment->index, slice_of(&place, sizeof place));
}

void segment_begin_batch(struct segment *segment, struct batch *batch)
{
    static const char header[BATCH_HEADER_BYTES];
    *batch = (struct batch){{segment->length, segment->last}, segment->salt, {0}};
    buffer_put(&batch->bytes, slice_of(header, sizeof header));
    index_place(segment, batch->place);
}

void segment_append(struct segment *segment, struct batch *batch, uint64_t zxid,
                    struct slice payload)
{
    CHECK(zxid > segment->last && payload.length <= STORE_RECORD_LIMIT);
    buffer_put_varint(&batch->bytes, zxid - segment->last);
    buffer_put_counted(&batch->bytes, payload);
    segment->last = zxid;
    segment->length = batch_end(batch);
}

void batch_seal(struct batch *batch)
{
    struct slice whole = buffer_slice(&batch->bytes);
    uint64_t seed = batch->salt + batch->place.offset;
    batch->bytes.length = 0;
    buffer_put_u32(&batch->bytes, (uint32_t)records_of(whole).length);
    buffer_put_u32(&batch->bytes, count_blanks(whole, batch->place.offset));
    buffer_put_u64(&batch->bytes, batch->place.after);
    buffer_put_u64(&batch->bytes, slice_hash(records_of(whole), seed));
    buffer_put_u64(&batch->bytes, slice_hash(buffer_slice(&batch->bytes), seed));
    batch->bytes.length = whole.length;
}

uint64_t batch_end(const struct batch *batch)
{
    return end_of_batch(batch->place.offset, batch->bytes.length);
}

/* Goes from the record after `*zxid` up to `last`, leaving `*zxid` at the last one that it passed.
 * False if the records are malformed. */
static bool walk_records(struct slice records, uint64_t *zxid, uint64_t last, struct walk *walk)
{
    struct reader reader = reader_of(records);
    while (reader.rest.length > 0 && *zxid < last && !walk->stopped) {
        uint64_t next = *zxid + reader_varint(&reader);
        struct slice payload = reader_counted(&reader);
        if (reader.failed || next <= *zxid || next > last || payload.length > STORE_RECORD_LIMIT)
            return false;
        *zxid = next;
        if (next > walk->after) {
            walk->after = next;
            walk->stopped = !walk->visit(walk->context, next, payload);
        }
    }
    return true;
}

void batch_walk(const struct batch *batch, const struct segment *segment, struct walk *walk)
{
    uint64_t zxid = batch->place.after;
    CHECK(walk_records(records_of(buffer_slice(&batch->bytes)), &zxid, segment->last, walk));
}

/* Reads a segment's batches in order. */
struct cursor {
    struct disk *disk;
    int file;
    uint64_t size;
    uint64_t salt;
    struct batch_place place;
    struct buffer window;
    uint64_t window_offset;
    int error;
};

static struct cursor cursor_open(struct disk *disk, const char *name, const struct segment *segment,
                                 uint64_t after)
{
    int file = disk->operations->open(disk, name, DISK_READ);
    int64_t size = file < 0 ? file : disk->operations->size(disk, file);
    return (struct cursor){
        .disk = disk,
        .file = file,
        .size = size < 0 ? 0 : (uint64_t)size,
        .salt = segment->salt,
        .place = find_place(segment, after),
        .error = size < 0 ? (int)size : 0,
    };
}

/* Returns `kind` as a flaw at the cursor, unless a read failed on the way. */
static struct flaw cursor_close(struct cursor *cursor, enum flaw_kind kind)
{
    if (cursor->file >= 0)
        cursor->disk->operations->close(cursor->disk, cursor->file);
    buffer_free(&cursor->window);
    if (cursor->error < 0)
        return flaw_of_errno(cursor->error, cursor->place.offset);
    bool cut = kind == FLAW_CHECKSUM && cursor->place.offset + BATCH_HEADER_BYTES > cursor->size;
    return (struct flaw){cut ? FLAW_SHORT : kind, cursor->place.offset, 0};
}

/* Good until the next call. What lies past the end of the file, or cannot be read, is zeros. */
static struct slice cursor_bytes(struct cursor *cursor, uint64_t offset, size_t length)
{
    struct buffer *window = &cursor->window;
    if (offset < cursor->window_offset ||
        offset + length > cursor->window_offset + window->length) {
        uint64_t rest = cursor->size > offset ? cursor->size - offset : 0;
        size_t wanted = length + STORE_READ_AHEAD_BYTES;
        window->length = 0;
        cursor->window_offset = offset;
        if (cursor->error == 0)
            cursor->error = file_read(cursor->disk, cursor->file, offset,
                                      rest < wanted ? (size_t)rest : wanted, window);
        if (window->length < length)
            buffer_resize(window, length);
    }
    return slice_of(window->data + (offset - cursor->window_offset), length);
}

static bool read_header(struct cursor *cursor, uint64_t offset, struct batch_header *header)
{
    struct slice bytes = cursor_bytes(cursor, offset, BATCH_HEADER_BYTES);
    struct reader reader = reader_of(bytes);
    header->length = reader_u32(&reader);
    header->blanks = reader_u32(&reader);
    header->after = reader_u64(&reader);
    header->checksum = reader_u64(&reader);
    return header->length > 0 && header->length <= STORE_BATCH_LIMIT &&
           reader_u64(&reader) ==
               slice_hash(slice_of(bytes.data, BATCH_FIELDS_BYTES), cursor->salt + offset);
}

/* Walks the batch at the cursor, and moves past it if it is sound. */
static enum flaw_kind cursor_step(struct cursor *cursor, uint64_t last, struct walk *walk)
{
    struct batch_place *place = &cursor->place;
    struct batch_header header;
    if (!read_header(cursor, place->offset, &header))
        return FLAW_CHECKSUM;
    struct slice batch = cursor_bytes(cursor, place->offset, BATCH_HEADER_BYTES + header.length);
    if (slice_hash(records_of(batch), cursor->salt + place->offset) != header.checksum)
        return FLAW_CHECKSUM;
    uint64_t zxid = place->after;
    if (header.after != zxid || !walk_records(records_of(batch), &zxid, last, walk))
        return FLAW_MALFORMED;
    *place = (struct batch_place){end_of_batch(place->offset, batch.length), zxid};
    return FLAW_NONE;
}

static struct flaw walk_file(struct disk *disk, const char *name, const struct segment *segment,
                             struct walk *walk)
{
    if (segment->written == SEGMENT_HEADER_BYTES)
        return (struct flaw){0};
    struct cursor cursor = cursor_open(disk, name, segment, walk->after);
    enum flaw_kind kind = FLAW_NONE;
    while (kind == FLAW_NONE && !walk->stopped && cursor.place.offset < segment->written &&
           cursor.place.after < segment->last)
        kind = cursor_step(&cursor, segment->last, walk);
    return cursor_close(&cursor, kind);
}

struct flaw segment_walk(struct disk *disk, const struct segment *segment, struct walk *walk)
{
    return walk_file(disk, file_name_of_segment(segment->number).text, segment, walk);
}

/* Could a crash have left the file like this, with no sound batch at the cursor? A crash leaves
 * some sectors of the last batch as the zeros that they were. A changed byte does not look like
 * that, and neither does a bad batch with another behind it: that one waited for its sync. */
static bool is_end_of_log(struct cursor *cursor, bool *torn)
{
    uint64_t offset = cursor->place.offset;
    struct batch_header header;
    if (read_header(cursor, offset, &header)) {
        struct slice batch = cursor_bytes(cursor, offset, BATCH_HEADER_BYTES + header.length);
        if (count_blanks(batch, offset) <= header.blanks)
            return false;
    } else {
        struct slice rest =
            cursor_bytes(cursor, offset, DISK_SECTOR_BYTES - offset % DISK_SECTOR_BYTES);
        if (!is_blank(rest.data, rest.length))
            return false;
    }
    bool leftovers = false;
    for (uint64_t at = offset; at < cursor->size; at += BATCH_HEADER_BYTES) {
        if (is_blank(cursor_bytes(cursor, at, BATCH_HEADER_BYTES).data, BATCH_HEADER_BYTES))
            continue;
        if (at > offset && read_header(cursor, at, &header))
            return false;
        leftovers = true;
    }
    *torn = leftovers;
    return true;
}

static struct segment *load_header(struct disk *disk, const char *name, struct flaw *flaw)
{
    struct buffer fields = {0};
    *flaw = frame_read_first(disk, name, KIND_SEGMENT, &fields);
    struct reader reader = reader_of(buffer_slice(&fields));
    uint64_t number = reader_u64(&reader);
    uint64_t previous = reader_u64(&reader);
    uint64_t after = reader_u64(&reader);
    uint64_t salt = reader_u64(&reader);
    uint64_t named = file_name_to_segment(slice_text(name));
    bool sound = reader_finished(&reader) && (named == 0 || named == number) && previous < number &&
                 (previous == 0 || after > 0);
    buffer_free(&fields);
    if (flaw->kind == FLAW_NONE && !sound)
        flaw->kind = FLAW_MALFORMED;
    return sound ? segment_create(number, previous, after, salt) : NULL;
}

void segment_walk_file(struct disk *disk, const char *name, uint64_t after, uint64_t last,
                       struct walk *walk)
{
    struct segment *segment = load_header(disk, name, &(struct flaw){0});
    if (segment == NULL)
        return;
    segment->last = last;
    segment->written = UINT64_MAX;
    if (segment->after == after)
        walk_file(disk, name, segment, walk);
    segment_destroy(segment);
}

static bool seek_record(void *context, uint64_t zxid, struct slice payload)
{
    struct segment_check *check = context;
    (void)payload;
    check->found |= zxid == check->sought;
    return true;
}

struct segment *segment_load(struct disk *disk, uint64_t number, struct segment_check *check)
{
    struct file_name name = file_name_of_segment(number);
    struct segment *segment = load_header(disk, name.text, &check->flaw);
    if (segment == NULL)
        return NULL;
    uint64_t last = check->until != 0 ? check->until : UINT64_MAX;
    struct cursor cursor = cursor_open(disk, name.text, segment, 0);
    struct walk walk = {.visit = seek_record, .context = check};
    enum flaw_kind kind = segment->after < last ? FLAW_NONE : FLAW_MALFORMED;
    while (kind == FLAW_NONE && cursor.place.after < last) {
        struct batch_place place = cursor.place;
        kind = cursor_step(&cursor, last, &walk);
        if (kind == FLAW_NONE) {
            index_place(segment, place);
            check->last_batch = place.offset;
        }
    }
    if (kind == FLAW_CHECKSUM && check->until == 0 && cursor.place.offset >= check->synced &&
        is_end_of_log(&cursor, &check->torn))
        kind = FLAW_NONE;
    segment->last = cursor.place.after;
    segment->length = segment->written = cursor.place.offset;
    check->found =
        (check->found && check->sought <= segment->last) || check->sought == segment->after;
    check->flaw = cursor_close(&cursor, kind);
    return segment;
}
