#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cluster/store/files.h"
#include "cluster/store/real_disk.h"
#include "cluster/zk/protocol.h"
#include "tools/cli/offline.h"

static void print_nodes(const struct tree *tree)
{
    struct buffer path = {0};
    printf("%10s %10s %18s  %s\n", "VERSION", "BYTES", "MZXID", "PATH");
    for (const struct node *at = NULL;
         (at = tree_next_within(tree, tree_root(tree), at)) != NULL;) {
        path.length = 0;
        node_path(at, &path);
        printf("%10" PRId32 " %10" PRIu32 " %#18" PRIx64 "  %s\n", at->version, at->data_length,
               at->mzxid, path.data);
    }
    buffer_free(&path);
}

static void print_tree(const struct tree *tree, const struct arguments *arguments)
{
    struct tree_totals totals = tree_totals(tree);
    printf("zxid      0x%" PRIx64 "\ndigest    %016" PRIx64 "\n", tree_zxid(tree),
           tree_digest(tree));
    printf("nodes     %" PRIu64 ", with %" PRIu64 " bytes of names and data\n", totals.nodes,
           totals.data_bytes);
    printf("sessions  %" PRIu64 ", with %" PRIu64 " ephemerals and %" PRIu64 " locks\n",
           totals.sessions, totals.ephemerals, totals.locks);
    const struct node *config;
    if (tree_resolve(tree, slice_text(ZK_CONFIG_PATH), &(struct caller){.superuser = true},
                     &config) == ERROR_NONE) {
        for (struct slice lines = node_data(config); lines.length > 0;) {
            struct slice line = slice_cut(&lines, '\n');
            printf("config    %.*s\n", SLICE_FORMAT(line));
        }
    }
    if (option_text(arguments, "list") != NULL)
        print_nodes(tree);
}

static void print_files(struct disk *disk, const struct survey *survey, uint64_t records)
{
    if (survey->has_snapshot)
        printf("snapshot  %" PRIu64 " bytes\n", file_size(disk, FILE_SNAPSHOT));
    for (const struct list *link = survey->log.segments.next; link != &survey->log.segments;
         link = link->next) {
        const struct segment *segment = CONTAINER_OF(link, struct segment, link);
        printf("segment   %s, %" PRIu64 " bytes, after 0x%" PRIx64 " up to 0x%" PRIx64 "\n",
               file_name_of_segment(segment->number).text, segment->length, segment->after,
               segment->last);
    }
    printf("records   %" PRIu64 " after the snapshot%s\n", records,
           survey->torn ? ", and an unfinished write that the next start will drop" : "");
}

static int verify_directory(const char *path, const struct arguments *arguments)
{
    struct disk *disk = offline_view(path);
    struct survey survey;
    print_files(disk, &survey, offline_replay(disk, &survey));
    print_tree(survey.image.tree, arguments);
    printf("%.*s", SLICE_FORMAT(buffer_slice(&survey.findings)));
    bool damaged = survey.damaged;
    if (damaged)
        printf("%s is damaged; the figures are of what is sound. A member with peers repairs\n"
               "itself when it starts. Otherwise restore a backup, or run `quorumfs recover`.\n",
               path);
    else
        printf("%s is sound.\n", path);
    survey_free(&survey);
    real_disk_close(disk);
    return damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    const char *path = offline_path(arguments);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return verify_directory(path, arguments);
    struct tree *tree = offline_load(path);
    print_tree(tree, arguments);
    printf("%s is sound.\n", path);
    tree_destroy(tree);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {"data", 0, "DIR", "the same as naming DIR"},
    {"list", 'l', NULL, "also print each node"},
    {0},
};

const struct command verify_command = {
    .name = "verify",
    .usage = "(DIR | FILE) [--list]",
    .summary = "Check a stopped member's data directory, or a backup",
    .details =
        "Reads every checksum, rebuilds the tree and prints what it holds. It changes nothing,\n"
        "and exits with 1 if anything is lost.",
    .options = options,
    .most_operands = 1,
    .run = run,
};
