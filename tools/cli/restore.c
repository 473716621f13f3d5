#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/store/bootstrap.h"
#include "cluster/store/real_disk.h"
#include "tools/cli/offline.h"

static int run(const struct arguments *arguments)
{
    struct failure failure;
    const char *path = option_text(arguments, "data");
    if (path == NULL)
        fail_usage(arguments, "--data must name the new data directory");
    struct tree *tree = offline_load(arguments->operands[0]);
    uint64_t zxid = tree_zxid(tree);
    struct disk *disk = real_disk_open(path, NULL, &failure);
    if (disk == NULL || !bootstrap_check_empty(disk, &failure))
        fail("%s", failure.message);
    offline_found(disk, tree, zxid);
    printf("Restored %" PRIu64 " nodes as of zxid 0x%" PRIx64 " into %s.\n" OFFLINE_NEXT_STEPS,
           tree_totals(tree).nodes, zxid, path);
    real_disk_close(disk);
    tree_destroy(tree);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {"data", 0, "DIR", "the data directory to make; it must hold no tree"},
    {0},
};

const struct command restore_command = {
    .name = "restore",
    .usage = "FILE --data DIR",
    .summary = "Make a new data directory from a backup",
    .details =
        "Data, versions, ACLs and sequence counters are kept. Sessions end, and with them\n"
        "ephemerals and locks. The result is a new cluster of one member, at a higher epoch.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
