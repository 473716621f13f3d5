#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/store/files.h"
#include "cluster/store/real_disk.h"
#include "tools/cli/offline.h"

#define KEPT_FOLDER "before-recovery-"

static void explain(const char *path, const struct survey *survey)
{
    const struct tree *tree = survey->image.tree;
    struct tree_totals totals = tree_totals(tree);
    printf("%.*s", SLICE_FORMAT(buffer_slice(&survey->findings)));
    printf("%s will become a new cluster of one member, with the %" PRIu64
           " nodes that it has\nas of zxid 0x%" PRIx64 ".\n",
           path, totals.nodes - totals.ephemerals, tree_zxid(tree));
    if (survey->last_seen > tree_zxid(tree))
        printf("- The changes after that, up to at least 0x%" PRIx64 ", are lost to the damage.\n",
               survey->last_seen);
    else if (survey->damaged)
        printf("- Any changes after that are lost to the damage.\n");
    printf("- Changes that only other members have are lost. If several survive, recover the one\n"
           "  for which `quorumfs verify` shows the highest zxid.\n"
           "- The last few changes may be ones that were never acknowledged.\n"
           "- All sessions end, with their ephemerals and locks.\n"
           "- The old members cannot join it with their old data. Keep them stopped.\n");
}

static bool user_agrees(void)
{
    char answer[16];
    printf("Go on? [y/N] ");
    fflush(stdout);
    if (fgets(answer, sizeof answer, stdin) == NULL) {
        printf("\n");
        return false;
    }
    struct slice word = slice_trim(slice_cut(&(struct slice){answer, strlen(answer)}, '\n'));
    return word.length > 0 && strncasecmp(word.data, "yes", word.length) == 0;
}

/* Sets `folder` to a new one in the data directory, and opens it. */
static int make_folder(const char *path, struct buffer *folder)
{
    for (unsigned number = 1;; number++) {
        folder->length = 0;
        buffer_printf(folder, "%s/" KEPT_FOLDER "%u", path, number);
        if (mkdir(folder->data, 0700) == 0)
            return open(folder->data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (errno != EEXIST)
            return -1;
    }
}

/* Hard links need no room, and leave the directory whole if we are interrupted. */
static void keep_originals(struct disk *disk, struct buffer *folder)
{
    struct buffer names = {0};
    struct buffer original = {0};
    int kept = make_folder(disk->path, folder);
    int error = kept < 0 ? errno : -disk->operations->list(disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0 && error == 0;) {
        struct slice name = slice_cut(&rest, '\0');
        original.length = 0;
        buffer_printf(&original, "%s/%s", disk->path, name.data);
        if (file_name_is_ours(name) && !slice_is(name, FILE_RESERVE) &&
            linkat(AT_FDCWD, original.data, kept, name.data, 0) < 0)
            error = errno;
    }
    if (error == 0 && fsync(kept) < 0)
        error = errno;
    if (error != 0)
        fail("cannot keep the original files in %s: %s; nothing was changed", folder->data,
             strerror(error));
    close(kept);
    buffer_free(&original);
    buffer_free(&names);
}

static int run(const struct arguments *arguments)
{
    struct failure failure;
    struct survey survey;
    struct buffer folder = {0};
    const char *path = offline_path(arguments);
    real_disk_close(offline_view(path));
    struct disk *disk = real_disk_open(path, NULL, &failure);
    if (disk == NULL)
        fail("%s", failure.message);
    offline_replay(disk, &survey);
    if (tree_zxid(survey.image.tree) == 0)
        fail("%s%snothing in %s can be recovered; restore a backup",
             survey.damaged ? survey.loss.data : "", survey.damaged ? ", so " : "", path);
    explain(path, &survey);
    if (option_text(arguments, "yes") == NULL && !user_agrees())
        fail("nothing was changed; answer y, or pass --yes, to recover");
    keep_originals(disk, &folder);
    offline_found(disk, survey.image.tree, survey.last_seen);
    printf("Recovered %s. The original files are in %s.\n" OFFLINE_NEXT_STEPS, path, folder.data);
    buffer_free(&folder);
    survey_free(&survey);
    real_disk_close(disk);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {"data", 0, "DIR", "the same as naming DIR"},
    {"yes", 'y', NULL, "do not ask"},
    {0},
};

const struct command recover_command = {
    .name = "recover",
    .usage = "DIR [--yes]",
    .summary = "Make a new cluster from a lone survivor, or from a damaged log",
    .details =
        "DIR is a stopped member's data directory. This says what may be lost and asks first,\n"
        "and it keeps the original files. It is for when no quorum can come back.",
    .options = options,
    .most_operands = 1,
    .run = run,
};
