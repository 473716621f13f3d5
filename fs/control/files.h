/* The files of DIR/.quorumfs/ that have a module of their own, and the memory that they share.
 * Everything here runs on the loop's thread. */
#pragma once

#include "fs/control/file.h"

extern const struct control_file changes_file;
extern const struct control_file history_file;
extern const struct control_file txn_file;

/* Any user may open these files any number of times, so what they keep for their callers counts
 * against one budget. False, with nothing taken, if it would go over. */
bool control_memory_take(size_t bytes);
void control_memory_return(size_t bytes);
