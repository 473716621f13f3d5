#include "tools/cli/history/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "cluster/history/subtree.h"
#include "fs/control/paths.h"
#include "tools/cli/change_stream.h"
#include "tools/cli/mount_table.h"
#include "tools/cli/offline.h"

static struct slice real_path(const struct mounted_path *path, struct buffer *storage)
{
    struct name last;
    int error = control_path_parse(slice_text(path->inside), storage, &last);
    if (error != 0 || (last.flags.set & NAME_SEQ))
        fail("%s%s: %s", path->root, path->inside, mount_error_text(error != 0 ? error : EINVAL));
    return buffer_slice(storage);
}

void source_ask(struct source *source, const struct mounted_path *path, struct question question)
{
    struct buffer real = {0};
    *source = (struct source){.path = *path, .reader.file = -1};
    question.path = real_path(path, &real);
    question_encode(&source->question, question);
    buffer_free(&real);
}

/* Whoever can read the file can read all that is in it. */
static void open_backup(struct source *source, const char *backup)
{
    struct tree *tree = offline_load(backup);
    struct rights rights = {&(struct caller){.superuser = true}, .now = tree};
    struct answer_writer writer = {.file = memfd_create("subtree", MFD_CLOEXEC)};
    struct buffer real = {0};
    subtree_answer(&writer, tree, real_path(&source->path, &real), &rights);
    answer_flush(&writer);
    if (writer.error != 0 || lseek(writer.file, 0, SEEK_SET) != 0)
        fail("cannot unpack %s: %s", backup, strerror(writer.error != 0 ? writer.error : errno));
    source->reader.file = writer.file;
    buffer_free(&real);
    tree_destroy(tree);
}

void source_open_subtree(struct source *source, const char *path, struct moment when,
                         const char *backup)
{
    struct mounted_path found = {0};
    struct mount_entry mount;
    bool mounted = backup != NULL && mount_table_find(path, &mount, &(struct failure){0});
    /* Such a mount may show any subtree as its root, so its paths are not the backup's. */
    if (mounted && mount.source[0] != '/')
        fail("%s is a client of %s; use --from on a member's mount", mount.root, mount.source);
    if (backup != NULL && path[0] == '/' && !mounted)
        snprintf(found.inside, sizeof found.inside, "%s", path);
    else
        mounted_path_find(&found, path, false);
    source_ask(source, &found, (struct question){QUESTION_SUBTREE, .when = when});
    if (backup != NULL)
        open_backup(source, backup);
}

static void hang_up(struct source *source)
{
    if (source->reader.file >= 0)
        close(source->reader.file);
    buffer_free(&source->reader.bytes);
    source->reader = (struct answer_reader){.file = -1};
}

void source_close(struct source *source)
{
    hang_up(source);
    buffer_free(&source->question);
}

static bool receive(struct source *source, struct part *part)
{
    struct answer_reader *reader = &source->reader;
    if (reader->file < 0) {
        reader->file = control_open(&source->path, CONTROL_HISTORY, O_RDWR);
        reader->error =
            reader->file < 0 ? errno : write_all(reader->file, buffer_slice(&source->question));
    }
    if (reader->error == 0 && answer_next(reader, part))
        return true;
    const char *why = reader->error == ENODATA  ? "the daemon's process for this query has died"
                      : reader->error == ENOENT ? "it has no .quorumfs/" CONTROL_HISTORY
                                                  "; use a whole mount of this version"
                                                : mount_error_text(reader->error);
    return failure_set(&source->failure, "%s: %s", source->path.root, why);
}

bool source_try_next(struct source *source, struct part *part)
{
    const struct mounted_path *path = &source->path;
    for (bool waited = false; receive(source, part);) {
        switch (part->kind) {
        case PART_FAILURE:
            fail("%s%s: %.*s", path->root, path->inside, SLICE_FORMAT(part->text));
        case PART_NOT_NOW:
            return failure_set(&source->failure, "%s: %.*s", path->root, SLICE_FORMAT(part->text));
        case PART_WARNING:
            flush_output();
            report(REPORT_WARNING, "%.*s", SLICE_FORMAT(part->text));
            break;
        case PART_BUSY:
            if (!waited)
                report(REPORT_WARNING, "waiting: %.*s", SLICE_FORMAT(part->text));
            waited = true;
            hang_up(source);
            pause_for_mount();
            break;
        default:
            return true;
        }
    }
    return false;
}

struct part source_next(struct source *source)
{
    struct part part;
    if (!source_try_next(source, &part))
        fail("%s", source->failure.message);
    return part;
}

const char *source_show_path(const struct source *source, struct slice path, struct buffer *storage)
{
    storage->length = 0;
    buffer_printf(storage, "%s", source->path.root);
    if (path.length > 1)
        control_path_show(storage, path);
    return storage->data;
}
