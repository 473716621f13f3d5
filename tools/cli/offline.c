#include "tools/cli/offline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cluster/base/clock.h"
#include "cluster/base/random.h"
#include "cluster/replica/record.h"
#include "cluster/store/bootstrap.h"
#include "cluster/store/files.h"
#include "cluster/store/image.h"
#include "cluster/store/real_disk.h"
#include "tools/cli/progress.h"

const char *offline_path(const struct arguments *arguments)
{
    const char *option = option_text(arguments, "data");
    if ((option != NULL) == (arguments->operand_count > 0))
        fail_usage(arguments, "name one data directory");
    return option != NULL ? option : arguments->operands[0];
}

struct disk *offline_view(const char *path)
{
    struct failure failure;
    struct disk *disk = real_disk_view(path, &failure);
    if (disk == NULL || !real_disk_is_unused(disk, &failure))
        fail("%s", failure.message);
    if (bootstrap_check_empty(disk, &failure))
        fail("%s is not a quorumfs data directory; name the one that --data was given", path);
    return disk;
}

/* The log is read twice: to check it, and to apply it. */
static uint64_t bytes_to_read(struct disk *disk)
{
    struct buffer names = {0};
    uint64_t bytes = file_size(disk, FILE_SNAPSHOT);
    disk->operations->list(disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0;) {
        struct slice name = slice_cut(&rest, '\0');
        bytes += file_name_to_segment(name) != 0 ? 2 * file_size(disk, name.data) : 0;
    }
    buffer_free(&names);
    return bytes;
}

struct replay {
    struct tree *tree;
    uint64_t records;
};

static bool apply_record(void *context, uint64_t zxid, struct slice payload)
{
    struct replay *replay = context;
    replay->records++;
    return record_apply(replay->tree, zxid, payload);
}

static _Noreturn void fail_on_flaw(struct disk *disk, const char *name, struct flaw flaw)
{
    struct buffer text = {0};
    flaw_format(&text, disk, name, flaw);
    fail("%s", text.data);
}

uint64_t offline_replay(struct disk *disk, struct survey *survey)
{
    struct failure failure;
    disk->progress = progress_add;
    progress_begin("reading", bytes_to_read(disk));
    if (!survey_take(survey, disk, random_number(), &failure))
        fail("%s", failure.message);
    struct replay replay = {.tree = survey->image.tree};
    struct walk walk = {tree_zxid(replay.tree), apply_record, &replay, false};
    list_for_each (link, &survey->log.segments) {
        const struct segment *segment = segment_of(link);
        struct flaw flaw = segment_walk(disk, segment, &walk);
        if (flaw.kind != FLAW_NONE)
            fail_on_flaw(disk, file_name_of_segment(segment->number).text, flaw);
        if (walk.stopped)
            fail("this version cannot read record 0x%" PRIx64 " of %s; use the one that wrote it",
                 walk.after, disk->path);
    }
    progress_end();
    return replay.records;
}

struct tree *offline_load(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        fail("%s is not a regular file; name one that `quorumfs backup` wrote", path);
    struct disk *disk = real_disk_of_paths();
    struct store_image image;
    disk->progress = progress_add;
    progress_begin("reading", file_size(disk, path));
    struct flaw flaw = image_load(disk, path, random_number(), &image);
    if (flaw.offset == 0 && (flaw.kind == FLAW_MALFORMED || flaw.kind == FLAW_SHORT))
        fail("%s is not a quorumfs backup, or is damaged at offset 0", path);
    if (flaw.kind != FLAW_NONE)
        fail_on_flaw(disk, path, flaw);
    progress_end();
    real_disk_close(disk);
    buffer_free(&image.meta);
    return image.tree;
}

void offline_found(struct disk *disk, struct tree *tree, uint64_t last_zxid)
{
    struct failure failure;
    disk->progress = progress_add;
    progress_begin("writing", image_estimate(tree));
    if (!bootstrap_directory(disk, tree, last_zxid, clock_wall_ms(), &failure))
        fail("%s", failure.message);
    progress_end();
}
