#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/cli/change_stream.h"
#include "tools/cli/command.h"
#include "tools/cli/time_limit.h"

/* With --stale-reads, a node that another host has just made could otherwise look gone. */
static bool catch_up(const struct mounted_path *path)
{
    int root = open(path->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return errno == EACCES;
    bool synced = fsync(root) == 0;
    close(root);
    return synced;
}

static int run(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    bool gone = option_text(arguments, "gone") != NULL;
    bool exists = option_text(arguments, "exists") != NULL;
    bool versioned = option_text(arguments, "version-after") != NULL;
    if (gone + exists + versioned != 1)
        fail_usage(arguments, "wait needs one of --gone, --exists and --version-after");
    int64_t version = (int64_t)option_number(arguments, "version-after", 0, LIMIT_VERSION, 0);
    int64_t wait_ms = option_seconds_as_ms(arguments, "wait", -1);
    if (wait_ms > 0)
        give_up_after(wait_ms);

    struct change_stream stream;
    change_stream_open(&stream, path, SCOPE_NODE);
    while (!catch_up(&stream.path)) {
        if (wait_ms == 0)
            fail("%s: %s", path, mount_error_text(errno));
        pause_for_mount();
    }
    bool met = false;
    do {
        int64_t seen = change_stream_next(&stream).version;
        if (versioned && seen < 0)
            fail("%s does not exist, so it has no version", path);
        met = gone ? seen < 0 : exists ? seen >= 0 : seen > version;
    } while (!met && wait_ms != 0);
    change_stream_close(&stream);
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command wait_command = {
    .name = "wait",
    .usage = "(--gone | --exists | --version-after N) [-w SECONDS] PATH",
    .summary = "Wait until a path is gone, exists or has changed",
    .details = "It checks and subscribes in one step, so no change can slip in between.",
    .options =
        (const struct command_option[]){
            {"gone", 0, NULL, "until nothing is at PATH"},
            {"exists", 0, NULL, "until something is at PATH"},
            {"version-after", 0, "N", "until its data version is over N; fail if it goes"},
            {"wait", 'w', "SECONDS", "exit with 1 after this long; 0 only checks"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
