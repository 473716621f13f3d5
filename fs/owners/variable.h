/* Reads a variable that another process's executable exports, as a debugger would. It needs the
 * right to trace that process, and it may block, so it is for errands. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Its address, which is the same in the process's forks, or 0. */
uintptr_t variable_find(pid_t process, const char *name);

/* False if it cannot be read. */
bool variable_read_int(pid_t process, uintptr_t address, int *value);
