/* `pull`: the copy is written under another name beside DEST, and takes DEST's place in one
 * rename. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/random.h"
#include "cluster/base/report.h"
#include "cluster/store/directory.h"
#include "tools/cli/command.h"
#include "tools/cli/history/local_copy.h"
#include "tools/cli/history/source.h"
#include "tools/cli/history/when.h"
#include "tools/cli/progress.h"

#define NODES_PER_UPDATE 1000 /* of the progress line */

/* The program works in DEST's directory, so these are plain names. */
static char scratch_name[64];
static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
    ending_signal = number;
}

/* What is under the scratch name at the end is an unfinished copy, or what DEST was. */
static void clean_up(void)
{
    progress_end();
    int error = local_copy_remove(scratch_name);
    if (error != 0)
        report(REPORT_WARNING, "cannot remove all of %s, beside the copy: %s", scratch_name,
               strerror(error));
    if (ending_signal != 0) {
        signal(ending_signal, SIG_DFL);
        raise(ending_signal);
    }
}

static void choose_scratch_name(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    snprintf(scratch_name, sizeof scratch_name, ".quorumfs-pull-%016" PRIx64, random_number());
    atexit(clean_up);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], SIG_IGN) != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    signal(SIGXFSZ, SIG_IGN);
    umask(077);
}

/* Returns DEST's last name. */
static const char *enter_directory_of(const char *destination)
{
    static char parent[PATH_MAX];
    static char whole[PATH_MAX];
    if (snprintf(whole, sizeof whole, "%s", destination) >= PATH_MAX)
        fail("%s: %s", destination, strerror(ENAMETOOLONG));
    memcpy(parent, whole, sizeof parent);
    const char *name = basename(whole);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, "/") == 0)
        fail("the copy takes the place of DEST, so that cannot be '%s'; give it a name", name);
    if (chdir(dirname(parent)) < 0)
        fail("cannot make %s: %s", destination, strerror(errno));
    return name;
}

/* Would rename() refuse to put the copy there? */
static bool is_in_the_way(const char *name, const struct subtree_node *top)
{
    struct stat status;
    struct buffer names = {0};
    if (lstat(name, &status) < 0)
        return false;
    bool directory = S_ISDIR(status.st_mode);
    bool full = directory && (directory_list(AT_FDCWD, name, &names) < 0 || names.length > 0);
    buffer_free(&names);
    return full || directory != (top->type == NODE_DIRECTORY || top->type == NODE_BLANK);
}

/* `part` is the top node. */
static void write_copy(struct source *source, struct part part, const char *destination)
{
    struct local_copy copy = {open(".", O_PATH | O_CLOEXEC), scratch_name,
                              .top_is_root = part.node.name.length == 0};
    for (uint64_t count = 1; part.kind == PART_NODE; count++, part = source_next(source)) {
        int error = ending_signal != 0 ? EINTR : local_copy_add(&copy, &part.node);
        if (error != 0)
            fail("cannot write '%.*s' for %s: %s; nothing was changed",
                 SLICE_FORMAT(part.node.name), destination, strerror(error));
        if (count % NODES_PER_UPDATE == 0)
            progress_count_nodes("pulling", count);
    }
    int error = local_copy_finish(&copy);
    if (error != 0)
        fail("cannot write %s: %s; nothing was changed", destination, strerror(error));
}

/* A power cut must not leave an unwritten copy where there was a whole one. */
static bool sync_if_replacing(const char *name)
{
    if (lstat(name, &(struct stat){0}) < 0)
        return true;
    int directory = open(".", O_RDONLY | O_CLOEXEC);
    bool synced = directory >= 0 && syncfs(directory) == 0;
    if (directory >= 0)
        close(directory);
    return synced;
}

static int run(const struct arguments *arguments)
{
    static struct source source;
    const char *path = arguments->operands[0];
    const char *destination = arguments->operands[1];
    const char *backup = option_text(arguments, "from");
    struct moment when = option_when(arguments, "at");
    if (backup != NULL && when.kind != MOMENT_NONE)
        fail_usage(arguments, "a backup holds one instant, so --at cannot go with --from");
    source_open_subtree(&source, path, when, backup);
    const char *name = enter_directory_of(destination);

    uint64_t zxid = source_next(&source).zxid;
    struct part top = source_next(&source);
    if (top.kind != PART_NODE)
        fail("there was no %s at zxid 0x%" PRIx64 "; 'quorumfs log' shows when there was", path,
             zxid);
    bool exchange = is_in_the_way(name, &top.node);
    if (exchange && option_text(arguments, "replace") == NULL)
        fail("%s is in the way; name a new DEST, or pass --replace to discard it", destination);

    choose_scratch_name();
    write_copy(&source, top, destination);
    source_close(&source);
    if (!sync_if_replacing(name) ||
        renameat2(AT_FDCWD, scratch_name, AT_FDCWD, name, exchange ? RENAME_EXCHANGE : 0) < 0)
        fail("cannot put the copy at %s: %s; nothing was changed", destination, strerror(errno));
    progress_end();
    printf("0x%" PRIx64 "\n", zxid);
    return EXIT_SUCCESS;
}

const struct command pull_command = {
    .name = "pull",
    .usage = "PATH DEST [--at WHEN | --from BACKUP] [--replace]",
    .summary = "Make a local copy of a file or a subtree as of one instant",
    .details = "DEST becomes the copy, with links, modes and times, and its zxid is printed. If\n"
               "anything fails, DEST is as it was.\n" WHEN_HELP,
    .options =
        (const struct command_option[]){
            {"at", 0, "WHEN", "as it was then, and not as it is now"},
            {"from", 0, "BACKUP", "as it is in a file from 'quorumfs backup'"},
            {"replace", 0, NULL, "discard all that DEST holds, if it is a directory"},
            {0},
        },
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
