/* The names in a data directory, and the steps that every kind of file shares. These block, may run
 * in a job, and return a negative errno on failure. */
#pragma once

#include "cluster/store/disk.h"

#define FILE_STATE "state"
#define FILE_MARK "mark"
#define FILE_RESERVE "reserve"
#define FILE_SNAPSHOT "snapshot"
#define FILE_SEGMENT_PREFIX "log-"
#define FILE_PAST_PREFIX "history-" /* see past_file.h */
/* Files on their way to one of those names. */
#define FILE_NEW "file.new"
#define FILE_SNAPSHOT_NEW "snapshot.new"
#define FILE_SNAPSHOT_INCOMING "snapshot.incoming"
/* Added to the name of a file that was set aside. */
#define FILE_DAMAGED_SUFFIX ".damaged"

struct file_name {
    char text[48];
};

struct file_name file_name_of(const char *name, const char *suffix);
struct file_name file_name_of_segment(uint64_t number);

/* 0 if the name is not a segment's. */
uint64_t file_name_to_segment(struct slice name);

/* Is it one of the names above? */
bool file_name_is_ours(struct slice name);

/* It is no failure if there is none. */
int file_remove(struct disk *disk, const char *name);

/* Opens an empty file for writing, in place of any that had the name. */
int file_create(struct disk *disk, const char *name);

/* 0 if there is no such file. */
uint64_t file_size(struct disk *disk, const char *name);

/* Appends up to `length` bytes: fewer at the end of the file. */
int file_read(struct disk *disk, int file, uint64_t offset, size_t length, struct buffer *to);

/* On a full disk, this takes room from the reserve. */
int file_write(struct disk *disk, int file, uint64_t offset, struct slice bytes);

/* Any failure is -EIO: what was written may be gone, so nobody must try again. */
int file_sync(struct disk *disk, int file);
int file_sync_names(struct disk *disk);

/* Renames durably. */
int file_move(struct disk *disk, const char *from, const char *to);

/* Syncs `from`, and renames it durably. */
int file_install(struct disk *disk, const char *from, const char *to);

/* Gives the name this content, durably, all or nothing. */
int file_replace(struct disk *disk, const char *name, struct slice bytes);

int file_set_reserve(struct disk *disk, uint64_t bytes);
