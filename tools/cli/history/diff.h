/* The difference between two values, from the system's diff. */
#pragma once

#include "engine/base/slice.h"

/* Prints the hunks of a unified diff, with no file names, or one line for values that are not text.
 * Exits if diff cannot be run. */
void print_diff(struct slice before, struct slice after);
