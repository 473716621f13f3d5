/* The table of subcommands, which drives dispatch and --help. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "engine/base/check.h"
#include "fs/fs.h"
#include "tools/cli/command.h"

/* A row for each `const struct command NAME_command`, in the order of --help. */
/* clang-format off */
#define COMMANDS(ROW) \
    /* Running a member. */ \
    ROW(mount) \
    ROW(serve) \
    ROW(keygen) \
    /* Scripting. */ \
    ROW(lock) \
    ROW(register) \
    ROW(wait) \
    ROW(watch) \
    ROW(txn) \
    ROW(digest) \
    /* History. */ \
    ROW(log) \
    ROW(revert) \
    ROW(pull) \
    ROW(push) \
    ROW(purge) \
    /* Looking after a cluster. */ \
    ROW(status) \
    ROW(member) \
    ROW(key) \
    /* Looking after its data. */ \
    ROW(backup) \
    ROW(restore) \
    ROW(verify) \
    ROW(recover) \
    ROW(import)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,
COMMANDS(DECLARE)
static const struct command *const commands[] = {COMMANDS(ADDRESS)};

static void print_help(FILE *stream)
{
    fprintf(stream, "Usage: quorumfs COMMAND [ARGUMENTS]\n\n"
                    "ZooKeeper's coordination tree as a replicated filesystem.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(stream, "\n'quorumfs COMMAND --help' describes one, and 'quorumfs --version' gives the "
                    "version.\n");
}

static int dispatch(int count, char **words)
{
    if (count == 0) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    struct slice name = slice_text(words[0]);
    if (slice_is(name, "help") && count > 1)
        return dispatch(2, (char *[]){words[1], (char[]){"--help"}, NULL});
    if (slice_is(name, "--help") || slice_is(name, "-h") || slice_is(name, "help")) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (slice_is(name, FS_REPLAY_COMMAND))
        return fs_replay_main();
    if (slice_is(name, "--version")) {
        printf("quorumfs %s\n", QUORUMFS_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (slice_is(name, commands[i]->name))
            return command_run(commands[i], count, words);
    }
    report(REPORT_ERROR, "there is no command '%s'; see 'quorumfs --help'", words[0]);
    return EXIT_USAGE;
}

/* Otherwise a data file could get a closed one's number, and then our output. These cannot be read
 * or written either, and a command that we run finds them closed. */
static void reserve_standard_descriptors(void)
{
    int spare;
    while ((spare = open("/dev/null", O_PATH | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO)
        continue;
    close(spare);
}

int main(int count, char **words)
{
    reserve_standard_descriptors();
    int status = dispatch(count - 1, words + 1);
    flush_output();
    return status;
}
