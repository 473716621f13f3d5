/* The files of history: snapshots and segments that the store no longer needs. Each keeps its
 * bytes, under a name that says which zxids it covers. Only committed records are ever within that
 * range.
 */
#pragma once

#include "cluster/store/files.h"

struct past_file {
    uint64_t after; /* a segment has the records after this zxid, */
    uint64_t last;  /* up to this one; for a snapshot the two are equal */
    uint64_t bytes; /* the caller's to fill in */
};

static inline bool past_file_is_snapshot(struct past_file file)
{
    return file.after == file.last;
}

struct file_name past_file_name(struct past_file file);

/* False if the name is not that of such a file. */
bool past_file_parse(struct slice name, struct past_file *file);

/* An array of them, oldest first. A snapshot comes after the segment that ends at its zxid. */
struct past_files {
    struct past_file *items;
    size_t count;
};

void past_files_add(struct past_files *files, struct past_file file);
void past_files_free(struct past_files *files);

/* Those that are in the directory now. */
struct past_files past_files_list(struct disk *disk);
