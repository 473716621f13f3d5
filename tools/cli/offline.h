/* What the subcommands that work on stored data share. These show progress, and exit on failure. */
#pragma once

#include "cluster/store/survey.h"
#include "tools/cli/command.h"

/* The path, given either as the operand or as --data. */
const char *offline_path(const struct arguments *arguments);

/* The directory, which must hold a tree that no daemon is using. It is not locked. */
struct disk *offline_view(const char *path);

/* Surveys the directory, and applies all the sound log to the survey's tree, committed or not.
 * Returns the count of records. */
uint64_t offline_replay(struct disk *disk, struct survey *survey);

/* Loads a backup. */
struct tree *offline_load(const char *path);

/* As bootstrap_directory, now. */
void offline_found(struct disk *disk, struct tree *tree, uint64_t last_zxid);

#define OFFLINE_NEXT_STEPS                                                                    \
    "Start one member on it, as a new cluster. Add others, with empty data directories, by\n" \
    "`quorumfs member add`.\n"
