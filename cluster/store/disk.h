/* What the store needs of a disk: one flat directory of files, and two ways to work off the loop.
 * real_disk.h is the real one, and the simulator has its own.
 *
 * The file operations block, may be called from any thread or job, and return a negative errno on
 * failure. A crash may lose any 512-byte sector written since its file's `sync`, and any change to
 * a name since `sync_names`. */
#pragma once

#include "engine/base/buffer.h"

#define DISK_SECTOR_BYTES 512

struct disk;

struct disk_job {
    int (*work)(struct disk_job *job);              /* returns 0 or a negative errno */
    void (*done)(struct disk_job *job, int result); /* on the loop, in a later turn */
};

enum disk_access {
    DISK_READ,
    DISK_WRITE, /* and read; makes the file if there is none */
};

struct disk_operations {
    /* Returns a handle, which keeps its file through a rename or a removal. */
    int (*open)(struct disk *disk, const char *name, enum disk_access access);
    void (*close)(struct disk *disk, int file);
    int64_t (*size)(struct disk *disk, int file);
    /* Returns the count, which is short only at the end of the file. */
    int64_t (*read)(struct disk *disk, int file, uint64_t offset, char *to, size_t length);
    int (*write)(struct disk *disk, int file, uint64_t offset, struct slice bytes);
    /* Cuts the file, or grows it with zeros that take up real room. */
    int (*resize)(struct disk *disk, int file, uint64_t size);
    int (*sync)(struct disk *disk, int file);

    int (*rename)(struct disk *disk, const char *from, const char *to);
    /* Gives the file a second name, which must be free. */
    int (*link)(struct disk *disk, const char *from, const char *to);
    int (*remove)(struct disk *disk, const char *name);
    int (*sync_names)(struct disk *disk);
    /* Appends every name, each followed by a NUL. */
    int (*list)(struct disk *disk, struct buffer *names);
    uint64_t (*free_bytes)(struct disk *disk);

    /* The rest are for the loop's thread. */

    /* Runs the job beside the loop. One at a time. */
    void (*run)(struct disk *disk, struct disk_job *job);
    /* Runs the job on a copy of memory as it is now, with no open handles. One at a time. */
    void (*run_on_copy)(struct disk *disk, struct disk_job *job);
    /* Waits for the jobs or ends them. Their `done` is not called. */
    void (*abandon_jobs)(struct disk *disk);
    /* The disk can no longer be trusted. The real one logs `why` and ends the process. */
    void (*fail)(struct disk *disk, const char *why);
};

struct disk {
    const struct disk_operations *operations;
    const char *path; /* of the directory, for messages */
    /* If set, hears of each read and write. For tools that show progress. */
    void (*progress)(size_t bytes);
};
