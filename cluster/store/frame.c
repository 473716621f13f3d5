#include "cluster/store/frame.h"

#include <errno.h>
#include <inttypes.h>

#include "cluster/store/files.h"
#include "cluster/store/limits.h"
#include "engine/base/reader.h"
#include "engine/snapshot.h"

#define MAGIC "quorumfs"
#define PREAMBLE_BYTES 24
#define LENGTH_BYTES 4
#define CHECKSUM_BYTES 8

uint64_t frame_put_preamble(struct buffer *bytes, const char *kind)
{
    size_t start = bytes->length;
    buffer_put(bytes, slice_text(MAGIC));
    buffer_put(bytes, slice_text(kind));
    buffer_put_u32(bytes, STORE_FORMAT_VERSION);
    uint64_t checksum = slice_hash(slice_of(bytes->data + start, bytes->length - start), 0);
    buffer_put_u64(bytes, checksum);
    return checksum;
}

uint64_t frame_put(struct buffer *bytes, uint64_t chain, struct slice payload)
{
    uint64_t checksum = slice_hash(payload, chain);
    buffer_put_u32(bytes, (uint32_t)payload.length);
    buffer_put(bytes, payload);
    buffer_put_u64(bytes, checksum);
    return checksum;
}

void frame_put_file(struct buffer *bytes, const char *kind, struct slice payload)
{
    frame_put(bytes, frame_put_preamble(bytes, kind), payload);
}

struct flaw flaw_of_errno(int negative_errno, uint64_t offset)
{
    struct flaw flaw = {FLAW_SYSTEM, offset, (uint32_t)-negative_errno};
    if (negative_errno == -ENOENT)
        flaw.kind = FLAW_MISSING;
    if (negative_errno == -EIO || negative_errno == -EBADMSG || negative_errno == -EUCLEAN)
        flaw.kind = FLAW_UNREADABLE;
    return flaw;
}

void flaw_format(struct buffer *text, const struct disk *disk, const char *name, struct flaw flaw)
{
    static const char *const damage[] = {
        [FLAW_SHORT] = "it ends too soon",
        [FLAW_CHECKSUM] = "the checksum does not match",
        [FLAW_MALFORMED] = "the content is malformed",
        [FLAW_UNREADABLE] = "the disk cannot read it",
    };
    buffer_printf(text, "%s%s%s ", disk->path, disk->path[0] != '\0' ? "/" : "", name);
    if (flaw.kind == FLAW_MISSING)
        buffer_printf(text, "is missing");
    else if (flaw.kind == FLAW_SYSTEM)
        buffer_printf(text, "cannot be read: %s", strerror((int)flaw.detail));
    else if (flaw.kind == FLAW_VERSION)
        buffer_printf(text, "has format %" PRIu32 ", and this quorumfs reads up to %d; upgrade it",
                      flaw.detail, STORE_FORMAT_VERSION);
    else
        buffer_printf(text, "is damaged at offset %" PRIu64 ": %s", flaw.offset, damage[flaw.kind]);
}

bool frame_open(struct frame_reader *reader, struct disk *disk, const char *name, const char *kind)
{
    int file = disk->operations->open(disk, name, DISK_READ);
    int64_t size = file < 0 ? file : disk->operations->size(disk, file);
    *reader = (struct frame_reader){.disk = disk, .kind = kind, .file = file};
    if (size < 0)
        reader->flaw = flaw_of_errno((int)size, 0);
    else
        reader->size = (uint64_t)size;
    return size >= 0;
}

void frame_close(struct frame_reader *reader)
{
    if (reader->file >= 0)
        reader->disk->operations->close(reader->disk, reader->file);
    reader->file = -1;
    buffer_free(&reader->raw);
}

static bool refuse(struct frame_reader *reader, enum flaw_kind kind, uint32_t detail)
{
    reader->flaw = (struct flaw){kind, reader->offset, detail};
    return false;
}

/* Reads the next `length` bytes into `raw`, and gives a reader of them. */
static bool fetch(struct frame_reader *reader, size_t length, struct reader *fetched)
{
    size_t start = reader->raw.length;
    uint64_t offset = reader->offset + start;
    if (offset + length > reader->size)
        return refuse(reader, FLAW_SHORT, 0);
    int result = file_read(reader->disk, reader->file, offset, length, &reader->raw);
    if (result < 0) {
        reader->flaw = flaw_of_errno(result, offset);
        return false;
    }
    *fetched = reader_of(slice_of(reader->raw.data + start, length));
    return reader->raw.length == start + length || refuse(reader, FLAW_SHORT, 0);
}

static bool read_preamble(struct frame_reader *reader)
{
    struct reader fields;
    if (!fetch(reader, PREAMBLE_BYTES, &fields))
        return false;
    reader->chain = slice_hash(slice_of(fields.rest.data, PREAMBLE_BYTES - CHECKSUM_BYTES), 0);
    struct slice magic = reader_take(&fields, strlen(MAGIC));
    struct slice kind = reader_take(&fields, strlen(reader->kind));
    uint32_t version = reader_u32(&fields);
    if (!slice_is(magic, MAGIC) || !slice_is(kind, reader->kind))
        return refuse(reader, FLAW_MALFORMED, 0);
    if (reader_u64(&fields) != reader->chain)
        return refuse(reader, FLAW_CHECKSUM, 0);
    return (version >= 1 && version <= STORE_FORMAT_VERSION) ||
           refuse(reader, FLAW_VERSION, version);
}

bool frame_next(struct frame_reader *reader, struct slice *payload)
{
    struct reader fields;
    reader->raw.length = 0;
    if ((reader->offset == 0 && !read_preamble(reader)) || !fetch(reader, LENGTH_BYTES, &fields))
        return false;
    uint32_t length = reader_u32(&fields);
    if (length > SNAPSHOT_PIECE_LIMIT)
        return refuse(reader, FLAW_MALFORMED, 0);
    if (!fetch(reader, length + CHECKSUM_BYTES, &fields))
        return false;
    *payload = reader_take(&fields, length);
    uint64_t checksum = reader_u64(&fields);
    if (checksum != slice_hash(*payload, reader->chain))
        return refuse(reader, FLAW_CHECKSUM, 0);
    reader->chain = checksum;
    reader->offset += reader->raw.length;
    reader->flaw = (struct flaw){0};
    return true;
}

struct flaw frame_read_first(struct disk *disk, const char *name, const char *kind,
                             struct buffer *payload)
{
    struct frame_reader reader;
    struct slice bytes;
    if (frame_open(&reader, disk, name, kind) && frame_next(&reader, &bytes))
        buffer_put(payload, bytes);
    frame_close(&reader);
    return reader.flaw;
}
