#include "cluster/store/past.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cluster/store/image.h"
#include "cluster/store/private.h"

static void add_base(struct past *past, uint64_t zxid)
{
    bool rises = past->base_count == 0 || zxid > past->bases[past->base_count - 1];
    if (rises && zxid <= past->committed)
        past->bases[past->base_count++] = zxid;
}

bool past_open(struct past *past, const struct store *store, struct disk *disk, uint64_t committed)
{
    *past = (struct past){.store = store, .disk = disk, .committed = committed};
    if (store->sizes.history_bytes == 0)
        return false;
    /* This comes first: if it is replaced meanwhile, the listing has it. */
    struct image_reader present;
    bool has_snapshot = image_open(&present, disk, FILE_SNAPSHOT) && image_step(&present);
    struct past_files files = past_files_list(disk);
    past->bases = allocate((files.count + 2) * sizeof *past->bases);
    bool has_first_record = store_log_start(store) == 0;
    for (size_t i = 0; i < files.count; i++)
        has_first_record |= files.items[i].after == 0;
    if (has_first_record)
        add_base(past, 0);
    for (size_t i = 0; i < files.count; i++)
        if (past_file_is_snapshot(files.items[i]))
            add_base(past, files.items[i].last);
    if (has_snapshot)
        add_base(past, present.zxid);
    image_close(&present);
    past_files_free(&files);
    return true;
}

void past_close(struct past *past)
{
    free(past->bases);
}

static struct tree *load_if_of(struct disk *disk, const char *name, uint64_t zxid, uint64_t seed)
{
    struct image_reader reader;
    struct store_image image = {0};
    if (image_open(&reader, disk, name)) {
        image_build(&reader, seed);
        while (!reader.ended && image_step(&reader) && reader.zxid == zxid) {
        }
        image_take(&reader, &image);
    }
    image_close(&reader);
    buffer_free(&image.meta);
    return image.tree;
}

/* A file gets its name in history before it loses its first one, so that one is tried first. */
struct tree *past_load(const struct past *past, uint64_t base, uint64_t seed)
{
    if (base == 0)
        return tree_create(seed);
    struct file_name kept = past_file_name((struct past_file){.after = base, .last = base});
    struct tree *tree = load_if_of(past->disk, FILE_SNAPSHOT, base, seed);
    return tree != NULL ? tree : load_if_of(past->disk, kept.text, base, seed);
}

static void walk_if_next(const struct past *past, const char *name, struct past_file range,
                         uint64_t until, struct walk *walk)
{
    if (!walk->stopped && range.after <= walk->after && walk->after < MIN(range.last, until))
        segment_walk_file(past->disk, name, range.after, MIN(range.last, until), walk);
}

void past_walk(const struct past *past, uint64_t after, uint64_t until, store_visitor *visit,
               void *context)
{
    struct walk walk = {.after = after, .visit = visit, .context = context};
    until = MIN(until, past->committed);
    do {
        after = walk.after;
        list_for_each (link, &past->store->survey.log.segments) {
            const struct segment *segment = segment_of(link);
            struct past_file range = {.after = segment->after, .last = segment->last};
            walk_if_next(past, file_name_of_segment(segment->number).text, range, until, &walk);
        }
        struct past_files files = past_files_list(past->disk);
        for (size_t i = 0; i < files.count; i++)
            walk_if_next(past, past_file_name(files.items[i]).text, files.items[i], until, &walk);
        past_files_free(&files);
    } while (walk.after != after && walk.after < until && !walk.stopped);
}
