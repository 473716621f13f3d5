/* Making a real data directory our own. `directory` is a descriptor of `path`. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Makes it and its parents, durably, if they are not there. */
bool directory_make(const char *path, struct failure *failure);

/* Locks it and sets it to mode 0700, unless it belongs to something else. Returns the descriptor
 * that holds the lock, or -1. */
int directory_claim(int directory, const char *path, struct failure *failure);

/* Not for the process that holds the lock, which would lose it. */
bool directory_is_unused(int directory, const char *path, struct failure *failure);

/* Appends the names in `name` below `directory`, each followed by a NUL. Returns 0 or a negative
 * errno. */
int directory_list(int directory, const char *name, struct buffer *names);
