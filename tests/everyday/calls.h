/* The filesystem calls that the differential test chooses from. Each writes down all that it could
 * observe, apart from what the mount is documented to show differently. */
#pragma once

#include "engine/base/buffer.h"

#define CALL_PATH_BYTES 16

/* The same choices go to both filesystems. */
struct choices {
    char path[CALL_PATH_BYTES];
    char other[CALL_PATH_BYTES];
    unsigned number;
};

struct file_call {
    const char *name;
    unsigned weight;
    /* Paths are relative to `directory`. Returns a negative number with errno set on failure. */
    int (*run)(int directory, const struct choices *choices, struct buffer *seen);
};

/* Ends with {0}. */
extern const struct file_call file_calls[];

/* Describes everything below `path`. */
int describe_tree(int directory, const char *path, struct buffer *seen);
