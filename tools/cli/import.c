#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/remote/copy.h"
#include "cluster/store/bootstrap.h"
#include "cluster/store/real_disk.h"
#include "tools/cli/offline.h"
#include "tools/cli/progress.h"
#include "tools/cli/settings.h"

static void name_obstacle(struct slice path, const char *why)
{
    progress_end();
    report(REPORT_ERROR, "%.*s: %s", SLICE_FORMAT(path), why);
}

static int run(const struct arguments *arguments)
{
    static struct ensemble ensemble;
    struct failure failure;
    const char *path = option_text(arguments, "data");
    if (!settings_take_ensemble(&ensemble, arguments, "from") || path == NULL)
        fail_usage(arguments, "--from must name the ensemble, and --data the new data directory");
    struct disk *disk = real_disk_open(path, NULL, &failure);
    if (disk == NULL || !bootstrap_check_empty(disk, &failure))
        fail("%s", failure.message);

    signal(SIGPIPE, SIG_IGN);
    bool allow_changes = option_text(arguments, "allow-changes") != NULL;
    struct tree *tree = copy_ensemble(
        &(struct copy_options){&ensemble, allow_changes, progress_count_nodes, name_obstacle},
        &failure);
    progress_end();
    if (tree == NULL)
        fail("%s", failure.message);
    uint64_t zxid = tree_zxid(tree);
    uint64_t ephemerals = tree_totals(tree).ephemerals;
    offline_found(disk, tree, zxid);
    printf("Imported %" PRIu64 " nodes as of zxid 0x%" PRIx64 " into %s, and left out %" PRIu64
           " ephemeral%s.\n" OFFLINE_NEXT_STEPS,
           tree_totals(tree).nodes, zxid, path, ephemerals, ephemerals == 1 ? "" : "s");
    real_disk_close(disk);
    tree_destroy(tree);
    ensemble_free(&ensemble);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {"from", 0, "HOSTS", "the ensemble: HOST:PORT,...[/CHROOT]"},
    {"data", 0, "DIR", "the data directory to make; it must hold no tree"},
    ENSEMBLE_OPTIONS,
    {"allow-changes", 0, NULL, "copy an ensemble that is being written to, as of one instant"},
    {0},
};

const struct command import_command = {
    .name = "import",
    .usage = "--from HOSTS --data DIR [OPTIONS]",
    .summary = "Make a new data directory from a running ZooKeeper ensemble",
    .details =
        "Data, versions, ACLs, quotas and sequence counters are kept; ephemerals are not. It\n"
        "fails if it cannot read a node, or if one changes meanwhile. The ensemble is not changed.",
    .options = options,
    .run = run,
};
