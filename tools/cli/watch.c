#include <jansson.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/change_stream.h"
#include "tools/cli/child.h"
#include "tools/cli/command.h"
#include "tools/cli/history/resume.h"
#include "tools/cli/history/when.h"

#define BURST_US (20 * 1000) /* an editor's save is several changes */

static void print_json(const struct change_stream *stream, const struct change_line *line)
{
    json_t *path = json_sprintf("%s%.*s", stream->path.root, SLICE_FORMAT(line->path));
    if (path == NULL)
        fail("%s is not UTF-8, which JSON needs", stream->path.root);
    json_t *object =
        json_pack("{s:s%, s:s%, s:o, s:o}", "zxid", line->zxid.data, line->zxid.length, "event",
                  line->event.data, line->event.length, "path", path, "version",
                  line->version >= 0 ? json_integer(line->version) : json_null());
    json_dumpf(object, stdout, JSON_COMPACT);
    json_decref(object);
    putchar('\n');
}

static void print_text(const struct change_stream *stream, const struct change_line *line)
{
    printf("%.*s %.*s %s%.*s\n", SLICE_FORMAT(line->zxid), SLICE_FORMAT(line->event),
           stream->path.root, SLICE_FORMAT(line->path));
}

static _Noreturn void print_changes(struct change_stream *stream, bool as_json)
{
    while (true) {
        struct change_line line = change_stream_next(stream);
        (as_json ? print_json : print_text)(stream, &line);
        flush_output();
    }
}

/* Each run starts after a fresh subscription: it sees all that came before that, and anything later
 * brings another run. */
static _Noreturn void run_after_changes(struct change_stream *stream, char **command)
{
    while (true) {
        change_stream_next(stream);
        int status = child_wait(child_start(command, NULL, NULL), 0);
        if (status != 0)
            exit_like(status);
        if (child_ending_signal() != 0)
            exit_like(W_EXITCODE(0, child_ending_signal()));
        change_stream_next(stream);
        change_stream_close(stream);
        usleep(BURST_US);
    }
}

static int run(const struct arguments *arguments)
{
    bool as_json = option_text(arguments, "json") != NULL;
    bool recursive = option_text(arguments, "recursive") != NULL;
    if (as_json && arguments->child != NULL)
        fail_usage(arguments, "--json is for printing changes, and cannot go with a command");
    struct moment since = option_when(arguments, "since");
    if (since.kind == MOMENT_TIME)
        fail_usage(arguments, "--since takes a zxid here; 'quorumfs log --since' also takes times");
    if (since.kind == MOMENT_ZXID && arguments->child != NULL)
        fail_usage(arguments, "--since is for printing changes, and cannot go with a command");
    struct change_stream stream;
    change_stream_open(&stream, arguments->operands[0], recursive ? SCOPE_TREE : SCOPE_CHILDREN);
    if (arguments->child != NULL)
        run_after_changes(&stream, arguments->child);
    if (since.kind == MOMENT_ZXID)
        resume_changes(&stream, since.value, as_json ? print_json : print_text);
    print_changes(&stream, as_json);
}

const struct command watch_command = {
    .name = "watch",
    .usage = "[-r] [--json] [--since ZXID] PATH [-- CMD...]",
    .summary = "Print each change to a path, or run a command after changes",
    .details =
        "Lines are ZXID EVENT PATH. The first event is 'exists' or 'absent', and another of those\n"
        "stands for changes that were missed, as while the mount was away.\n"
        "With --since there are no such lines: history fills each gap, or else watch fails.\n"
        "CMD runs at the start and after each burst of changes. If it fails, so does watch.",
    .options =
        (const struct command_option[]){
            {"recursive", 'r', NULL, "all that is below PATH, not just its children"},
            {"json", 0, NULL, "print a JSON object a line"},
            {"since", 0, "ZXID", "every change after ZXID, once each and with none missed"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .child = CHILD_OPTIONAL,
    .run = run,
};
