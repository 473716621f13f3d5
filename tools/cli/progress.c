#include "tools/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MEGABYTE (1000 * 1000)
#define CLEAR_LINE "\033[K"

static struct {
    const char *label; /* NULL if there is nothing to show, or nowhere to show it */
    uint64_t total;
    uint64_t done;
    uint64_t shown; /* megabytes; a job of less than one shows nothing */
} progress;

void progress_begin(const char *label, uint64_t total)
{
    progress_end();
    progress.label = isatty(STDERR_FILENO) ? label : NULL;
    progress.total = total;
    progress.done = 0;
}

void progress_add(size_t bytes)
{
    progress.done += bytes;
    if (progress.label == NULL || progress.done / MEGABYTE == progress.shown)
        return;
    progress.shown = progress.done / MEGABYTE;
    uint64_t percent = progress.done < progress.total ? progress.done * 100 / progress.total : 99;
    /* The cursor goes back, so that an error message overwrites the line. */
    fprintf(stderr, "%s: %" PRIu64 "%% (%" PRIu64 " MB)\r", progress.label, percent,
            progress.shown);
}

void progress_count_nodes(const char *label, uint64_t nodes)
{
    if (nodes == 0 || !isatty(STDERR_FILENO))
        return;
    progress.shown = nodes;
    fprintf(stderr, CLEAR_LINE "%s: %" PRIu64 " nodes\r", label, nodes);
}

void progress_end(void)
{
    if (progress.shown > 0)
        fputs(CLEAR_LINE, stderr);
    progress.label = NULL;
    progress.shown = 0;
}
