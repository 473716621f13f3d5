/* The cluster's secrets as a file: a line for each, "quorumfs-key-1:" and 64 hexadecimal digits.
 * Blank lines, and lines that begin with #, are passed over. */
#pragma once

#include "cluster/peer/key.h"
#include "engine/base/failure.h"
#include "engine/base/slice.h"

/* Writes a new random key, for its owner's eyes only. Never overwrites a file. */
bool key_file_create(const char *path, struct failure *failure);

/* The same with any text. */
bool key_file_write(const char *path, struct slice text, struct failure *failure);

/* Reads exactly `length` bytes, at most those of a key, from hexadecimal digits. */
bool key_digits_parse(struct slice text, void *bytes, size_t length);

/* On success the ring has at least one key. */
bool key_file_read(const char *path, struct key_ring *ring, struct failure *failure);
