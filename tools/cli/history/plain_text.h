/* Showing users' bytes on a terminal, which must not take any of them as a command. */
#pragma once

#include <stdio.h>

#include "engine/base/slice.h"

/* Prints UTF-8 as it is. Bytes that are not UTF-8, control characters and those that reorder text
 * come out as \xNN, except the ASCII ones in `allowed`. */
void print_plainly(struct slice bytes, const char *allowed);
