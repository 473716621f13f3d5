/* Reads a variable that another process's executable exports, as a debugger would. It needs the
 * right to trace that process, and it may block, so it is for errands. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False if there is no such variable, or it cannot be read. */
bool variable_read_int(pid_t process, const char *name, int *value);
