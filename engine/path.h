/* Which names and paths are legal. The rules are ZooKeeper's, so every client can reach every node:
 * UTF-8 below U+FFF0 without control or private-use characters, and neither "." nor "..". */
#pragma once

#include "engine/base/buffer.h"
#include "engine/error.h"

#define PATH_SEQUENCE_DIGITS 10

enum error path_check_name(struct slice name);

/* An absolute path. With `sequential` it is a prefix, which ten digits will follow. */
enum error path_check(struct slice path, bool sequential);

/* The same for one or more names with no slash before them. */
enum error path_check_relative(struct slice path, bool sequential);

/* Is `path` the same as `top`, or below it? Every absolute path is within "/", and within "". */
bool path_within(struct slice path, struct slice top);

/* The sequence number that ends a name. It counts only with a leading zero, so that a time such as
 * backup-1700000000 does not use up the counter. */
bool path_number_of(struct slice name, uint64_t *number);

/* Appends the ten digits of a sequential name. */
void path_put_sequence(struct buffer *path, uint64_t sequence);
