#include "tools/cli/history/diff.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/history/plain_text.h"

/* A file that diff inherits, and can open by `path`. */
struct memory_file {
    int file;
    char path[32];
};

static struct memory_file memory_file_of(struct slice bytes)
{
    struct memory_file made = {.file = memfd_create("value", 0)};
    int error = made.file < 0 ? errno : write_all(made.file, bytes);
    if (error != 0)
        fail("cannot hand a value to diff: %s", strerror(error));
    snprintf(made.path, sizeof made.path, "/proc/self/fd/%d", made.file);
    return made;
}

static void run_diff(struct slice before, struct slice after, struct buffer *output)
{
    struct memory_file old = memory_file_of(before);
    struct memory_file new = memory_file_of(after);
    struct memory_file result = memory_file_of(slice_text(""));
    char *words[] = {(char[]){"diff"}, (char[]){"-au"}, old.path, new.path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, result.file, STDOUT_FILENO);
    pid_t child;
    int status;
    int error = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        fail("-p needs the program diff: %s; install diffutils, or add --json", strerror(error));
    if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1 ||
        lseek(result.file, 0, SEEK_SET) != 0 || read_all(result.file, SIZE_MAX, output) != 0)
        fail("diff has failed; --json gives the values without it");
    close(old.file);
    close(new.file);
    close(result.file);
}

static bool is_binary(struct slice value)
{
    return value.length > 0 && memchr(value.data, '\0', value.length) != NULL;
}

void print_diff(struct slice before, struct slice after)
{
    if (slice_equal(before, after))
        return;
    if (is_binary(before) || is_binary(after)) {
        printf("Binary values differ: %zu bytes before, %zu after\n", before.length, after.length);
        return;
    }
    struct buffer output = {0};
    run_diff(before, after, &output);
    struct slice hunks = buffer_slice(&output);
    slice_cut(&hunks, '\n'); /* the two files' names */
    slice_cut(&hunks, '\n');
    print_plainly(hunks, "\n\t");
    buffer_free(&output);
}
