#include "cluster/store/image.h"

#include "cluster/store/files.h"
#include "engine/base/reader.h"
#include "engine/snapshot.h"

/* What one of each takes in a snapshot at most, beside names and data. */
#define NODE_BYTES 64
#define HOLD_BYTES 64
#define SESSION_BYTES 320

struct image_writer {
    struct disk *disk;
    int file;
    uint64_t offset;
    uint64_t synced;
    uint64_t chain;
    struct buffer bytes;
    int result;
};

static bool write_frame(void *context, struct slice payload)
{
    struct image_writer *writer = context;
    writer->chain = frame_put(&writer->bytes, writer->chain, payload);
    writer->result =
        file_write(writer->disk, writer->file, writer->offset, buffer_slice(&writer->bytes));
    writer->offset += writer->bytes.length;
    writer->bytes.length = 0;
    bool last = payload.length == 0;
    if (writer->result == 0 && (last || writer->offset - writer->synced >= STORE_STEP_BYTES)) {
        writer->result = file_sync(writer->disk, writer->file);
        writer->synced = writer->offset;
    }
    return writer->result == 0;
}

int image_write(struct disk *disk, const char *name, const struct tree *tree, struct slice meta)
{
    struct image_writer writer = {.disk = disk, .file = file_create(disk, name)};
    if (writer.file < 0)
        return writer.file;
    struct buffer head = {0};
    buffer_put_u64(&head, tree_zxid(tree));
    buffer_put_counted(&head, meta);
    writer.chain = frame_put_preamble(&writer.bytes, KIND_SNAPSHOT);
    if (write_frame(&writer, buffer_slice(&head)) && snapshot_encode(tree, write_frame, &writer))
        write_frame(&writer, slice_of("", 0));
    buffer_free(&head);
    buffer_free(&writer.bytes);
    disk->operations->close(disk, writer.file);
    return writer.result;
}

uint64_t image_estimate(const struct tree *tree)
{
    struct tree_totals totals = tree_totals(tree);
    return totals.data_bytes + totals.nodes * NODE_BYTES + totals.sessions * SESSION_BYTES +
           (totals.ephemerals + totals.locks + totals.drafts) * HOLD_BYTES;
}

bool image_open(struct image_reader *reader, struct disk *disk, const char *name)
{
    *reader = (struct image_reader){0};
    return frame_open(&reader->frames, disk, name, KIND_SNAPSHOT);
}

static struct tree *end_loading(struct image_reader *reader)
{
    struct tree *tree = reader->loader != NULL ? snapshot_load_end(reader->loader) : NULL;
    reader->loader = NULL;
    return tree;
}

void image_close(struct image_reader *reader)
{
    tree_destroy(end_loading(reader));
    buffer_free(&reader->meta);
    frame_close(&reader->frames);
}

void image_build(struct image_reader *reader, uint64_t seed)
{
    reader->loader = snapshot_load_begin(seed);
}

static bool read_head(struct image_reader *reader, struct slice payload)
{
    struct reader fields = reader_of(payload);
    reader->zxid = reader_u64(&fields);
    buffer_put(&reader->meta, reader_counted(&fields));
    return reader_finished(&fields) && reader->meta.length <= STORE_BLOB_LIMIT;
}

bool image_step(struct image_reader *reader)
{
    uint64_t offset = reader->frames.offset;
    struct slice payload;
    bool sound;
    if (!frame_next(&reader->frames, &payload))
        return false;
    if (offset == 0)
        sound = read_head(reader, payload);
    else if (payload.length == 0)
        sound = reader->ended = reader->frames.offset == reader->frames.size;
    else
        sound = reader->loader == NULL || snapshot_load_piece(reader->loader, payload);
    if (!sound)
        reader->frames.flaw = (struct flaw){FLAW_MALFORMED, offset, 0};
    return sound;
}

bool image_take(struct image_reader *reader, struct store_image *image)
{
    struct tree *tree = end_loading(reader);
    if (tree != NULL && reader->ended && tree_zxid(tree) == reader->zxid) {
        *image = (struct store_image){tree, reader->meta};
        reader->meta = (struct buffer){0};
        return true;
    }
    tree_destroy(tree);
    if (reader->frames.flaw.kind == FLAW_NONE)
        reader->frames.flaw = (struct flaw){FLAW_MALFORMED, reader->frames.offset, 0};
    return false;
}

struct flaw image_load(struct disk *disk, const char *name, uint64_t seed,
                       struct store_image *image)
{
    struct image_reader reader;
    if (image_open(&reader, disk, name)) {
        image_build(&reader, seed);
        while (!reader.ended && image_step(&reader)) {
        }
        image_take(&reader, image);
    }
    image_close(&reader);
    return reader.frames.flaw;
}
