/* differential SEED STEPS REFERENCE MOUNT...
 *
 * Makes the same random calls in the directory REFERENCE, on tmpfs, and in one directory as the
 * MOUNTs show it, and stops at the first difference. There are few names, so each keeps coming back
 * as another type while the kernel still has the old one cached. Some calls start from a directory
 * that has been open for a while, as a shell's working directory is. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/check.h"
#include "tests/everyday/calls.h"

#define MOST_MOUNTS 8
#define MOST_DEPTH 3
#define HISTORY_STEPS 40
#define HISTORY_LINE_BYTES 128

/* One directory, open in both filesystems. */
struct place {
    int reference;
    int mounted;
};

static struct {
    unsigned short random[3];
    const char *seed;
    unsigned step;
    unsigned succeeded;
    char history[HISTORY_STEPS][HISTORY_LINE_BYTES];
    struct place roots[MOST_MOUNTS];
    struct place working[MOST_MOUNTS];
    struct buffer expected;
    struct buffer seen;
} test;

static unsigned below(unsigned limit)
{
    return (unsigned)(nrand48(test.random) >> 4) % limit;
}

/* Mostly a name in a directory that exists, so that most calls get past the lookup. */
static void choose_path(char *path, int directory)
{
    for (size_t end = 1;; end += 2) {
        path[end - 1] = (char)('a' + below(3));
        path[end] = '\0';
        struct stat status;
        bool enterable = fstatat(directory, path, &status, 0) == 0 && S_ISDIR(status.st_mode);
        if (end == 2 * MOST_DEPTH - 1 || below(20) >= (enterable ? 13 : 1))
            return;
        path[end] = '/';
    }
}

static const struct file_call *choose_call(void)
{
    const struct file_call *chosen = file_calls;
    unsigned total = 0;
    for (const struct file_call *call = file_calls; call->name != NULL; call++) {
        total += call->weight;
        if (below(total) < call->weight)
            chosen = call;
    }
    return chosen;
}

static void note_outcome(struct buffer *seen, int outcome)
{
    buffer_printf(seen, " => %s", outcome >= 0 ? "ok" : strerrorname_np(errno));
}

static void compare(const char *what)
{
    snprintf(test.history[test.step++ % HISTORY_STEPS], HISTORY_LINE_BYTES, "%s %s", what,
             strrchr(test.expected.data, '='));
    if (!slice_equal(buffer_slice(&test.expected), buffer_slice(&test.seen))) {
        for (unsigned i = 0; i < HISTORY_STEPS; i++)
            puts(test.history[(test.step + i) % HISTORY_STEPS]);
        printf("seed %s differs at step %u\n--- tmpfs:%s\n--- quorumfs:%s\n", test.seed, test.step,
               test.expected.data, test.seen.data);
        exit(EXIT_FAILURE);
    }
    test.expected.length = test.seen.length = 0;
}

static void make_call(unsigned mount)
{
    const struct file_call *call = choose_call();
    struct choices choices = {.number = below(1 << 24)};
    bool from_root = below(4) != 0;
    struct place place = from_root ? test.roots[mount] : test.working[mount];
    choose_path(choices.path, place.reference);
    choose_path(choices.other, place.reference);

    int outcome = call->run(place.reference, &choices, &test.expected);
    note_outcome(&test.expected, outcome);
    note_outcome(&test.seen, call->run(place.mounted, &choices, &test.seen));
    test.succeeded += outcome >= 0;
    char what[HISTORY_LINE_BYTES];
    snprintf(what, sizeof what, "mount %u, from %s: %s %s %s %u", mount + 1,
             from_root ? "the root" : "its directory", call->name, choices.path, choices.other,
             choices.number);
    compare(what);
}

static void change_directory(unsigned mount)
{
    char path[CALL_PATH_BYTES];
    choose_path(path, test.roots[mount].reference);
    struct place place;
    place.reference = openat(test.roots[mount].reference, path, O_PATH | O_DIRECTORY);
    note_outcome(&test.expected, place.reference);
    place.mounted = openat(test.roots[mount].mounted, path, O_PATH | O_DIRECTORY);
    note_outcome(&test.seen, place.mounted);
    char what[HISTORY_LINE_BYTES];
    snprintf(what, sizeof what, "mount %u: cd %s", mount + 1, path);
    compare(what);
    if (place.reference < 0)
        return;
    close(test.working[mount].reference);
    close(test.working[mount].mounted);
    test.working[mount] = place;
}

/* This also fills the kernel's caches with all that the next calls will make out of date. */
static void compare_trees(unsigned mount)
{
    struct place root = test.roots[mount];
    note_outcome(&test.expected, describe_tree(root.reference, ".", &test.expected));
    note_outcome(&test.seen, describe_tree(root.mounted, ".", &test.seen));
    char what[HISTORY_LINE_BYTES];
    snprintf(what, sizeof what, "mount %u: the whole tree", mount + 1);
    compare(what);
}

static struct place open_place(const char *reference, const char *mounted)
{
    struct place place = {open(reference, O_DIRECTORY), open(mounted, O_DIRECTORY)};
    CHECK(place.reference >= 0 && place.mounted >= 0);
    return place;
}

int main(int count, char **words)
{
    CHECK(count > 4 && count - 4 <= MOST_MOUNTS);
    test.seed = words[1];
    uint64_t seed = slice_hash(slice_text(test.seed), 0);
    memcpy(test.random, &seed, sizeof test.random);
    unsigned long steps = strtoul(words[2], NULL, 10);
    unsigned mounts = (unsigned)count - 4;
    for (unsigned mount = 0; mount < mounts; mount++) {
        test.roots[mount] = open_place(words[3], words[4 + mount]);
        test.working[mount] = open_place(words[3], words[4 + mount]);
    }

    for (unsigned mount = 0; test.step < steps;) {
        if (below(3) == 0) {
            mount = below(mounts);
            CHECK(fsync(test.roots[mount].mounted) == 0);
        }
        unsigned kind = below(40);
        if (kind == 0)
            compare_trees(mount);
        else if (kind <= 3)
            change_directory(mount);
        else
            make_call(mount);
    }
    for (unsigned mount = 0; mount < mounts; mount++) {
        CHECK(fsync(test.roots[mount].mounted) == 0);
        compare_trees(mount);
    }
    printf("seed %s: %u steps agree, of which %u calls succeeded\n", test.seed, test.step,
           test.succeeded);
    return EXIT_SUCCESS;
}
