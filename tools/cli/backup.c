/* A backup is a copy of a snapshot. The daemon is only asked to write a fresh one, so a slow copy
 * costs it nothing. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/store/files.h"
#include "cluster/store/image.h"
#include "cluster/store/real_disk.h"
#include "cluster/store/unlinked.h"
#include "fs/control/file.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/admin_client.h"
#include "tools/cli/command.h"
#include "tools/cli/mount_table.h"
#include "tools/cli/mounted_path.h"
#include "tools/cli/progress.h"

#define ANSWER_MS 60000
#define POLL_MS 10
#define STALL_MS 60000 /* without a snapshot growing */

/* Leaves `reader` on a snapshot of `zxid` or later, after its first frame. */
static void await_snapshot(struct disk *disk, uint64_t zxid, struct image_reader *reader)
{
    struct failure failure;
    uint64_t seen = 0;
    progress_begin("snapshot", file_size(disk, FILE_SNAPSHOT));
    for (int stalled_ms = 0;; stalled_ms += POLL_MS) {
        if (image_open(reader, disk, FILE_SNAPSHOT) && image_step(reader) && reader->zxid >= zxid)
            return;
        image_close(reader);
        uint64_t size = file_size(disk, FILE_SNAPSHOT_NEW);
        if (size > seen) {
            progress_add(size - seen);
            seen = size;
            stalled_ms = 0;
        }
        if (real_disk_is_unused(disk, &failure))
            fail("the daemon of %s stopped before its snapshot was ready", disk->path);
        if (stalled_ms >= STALL_MS)
            fail("the daemon of %s is not writing a snapshot; see its log", disk->path);
        usleep(POLL_MS * 1000);
    }
}

static bool cannot_write(const char *path, struct failure *failure)
{
    return failure_set(failure, "cannot write %s: %s", path, strerror(errno));
}

static bool copy_frames(struct image_reader *reader, FILE *file, const char *path,
                        struct failure *failure)
{
    const struct buffer *frame = &reader->frames.raw;
    uint64_t synced = 0;
    do {
        if (fwrite(frame->data, frame->length, 1, file) != 1)
            return cannot_write(path, failure);
        progress_add(frame->length);
        /* In steps, since the file may share a disk with the log. */
        if (reader->ended || reader->frames.offset - synced >= STORE_STEP_BYTES) {
            if (fflush(file) != 0 || fsync(fileno(file)) < 0)
                return cannot_write(path, failure);
            synced = reader->frames.offset;
        }
        if (reader->ended)
            return true;
    } while (image_step(reader));
    struct buffer text = {0};
    flaw_format(&text, reader->frames.disk, FILE_SNAPSHOT, reader->frames.flaw);
    failure_set(failure, "%s; change any node and try again, which writes a new one", text.data);
    buffer_free(&text);
    return false;
}

static bool rename_durably(char *from, const char *to, struct failure *failure)
{
    if (rename(from, to) < 0)
        return cannot_write(to, failure);
    int directory = open(dirname(from), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (directory >= 0 && fsync(directory) == 0) || cannot_write(to, failure);
    if (directory >= 0)
        close(directory);
    return synced;
}

/* An older backup of that name stays until the new one is whole. */
static void save(struct image_reader *reader, const char *path)
{
    struct failure failure;
    struct buffer partial = {0};
    buffer_printf(&partial, "%s.partial-XXXXXX", path);
    int descriptor = mkstemp(partial.data);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "w") : NULL;
    if (file == NULL)
        fail("cannot write %s: %s", path, strerror(errno));
    int older = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC); /* or the rename frees it at once */
    progress_begin("copying", reader->frames.size);
    if (!copy_frames(reader, file, path, &failure) ||
        !rename_durably(partial.data, path, &failure)) {
        unlink(partial.data);
        fail("%s", failure.message);
    }
    if (older >= 0)
        unlinked_close(older);
    progress_end();
    fclose(file);
    buffer_free(&partial);
}

static bool is_file_of(const char *path, const char *data)
{
    struct failure unused;
    char absolute[PATH_MAX];
    if (!path_make_absolute(path, absolute, &unused))
        return false;
    const char *slash = strrchr(absolute, '/');
    return slice_is(slice_of(absolute, (size_t)(slash - absolute)), data) &&
           file_name_is_ours(slice_text(slash + 1));
}

/* Whoever names a part of the tree may pass the file on as holding only that. */
static void require_whole_tree(const char *place)
{
    struct mounted_path path;
    mounted_path_find(&path, place, true);
    if (strcmp(path.inside, "/") != 0)
        fail("a backup holds the whole tree, and %s is only a part; name %s", place, path.root);
    close(control_open_or_fail(&path, CONTROL_STATE_FILE, O_RDONLY)); /* a bound part has none */
}

static int run(const struct arguments *arguments)
{
    struct failure failure;
    struct stat status;
    struct mount_entry mount;
    const char *place = arguments->operands[0];
    const char *path = arguments->operands[1];
    char *data = mount.source;
    if (mount_table_find(place, &mount, &failure))
        require_whole_tree(place);
    else if (!path_make_absolute(place, data, &failure))
        fail("%s", failure.message);
    if (strcmp(path, "-") == 0 || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        fail("%s is not a regular file; name the file to write", path);
    if (is_file_of(path, data))
        fail("%s is one of the member's own files; name another", path);
    json_t *reply = admin_ask(place, json_pack("{ss}", "command", "snapshot"), ANSWER_MS, &failure);
    json_int_t zxid;
    if (reply == NULL)
        fail("cannot back up: %s", failure.message);
    if (json_unpack(reply, "{sI}", "zxid", &zxid) < 0)
        fail("the daemon's answer is not understood; use the same version of quorumfs as it does");
    struct disk *disk = real_disk_view(data, &failure);
    if (disk == NULL)
        fail("%s", failure.message);
    struct image_reader reader;
    await_snapshot(disk, (uint64_t)zxid, &reader);
    save(&reader, path);
    image_close(&reader);
    real_disk_close(disk);
    json_decref(reply);
    return EXIT_SUCCESS;
}

const struct command backup_command = {
    .name = "backup",
    .usage = "DIR FILE",
    .summary = "Write the whole tree to a file, while it is in use",
    .details = "DIR is a mount point, or a running member's data directory. FILE holds the tree\n"
               "at one instant, with everything that was committed before the command began.",
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
