/* A number of bytes, as people type it. */
#pragma once

#include <stdint.h>

#include "engine/base/failure.h"

/* Reads "0", "4096", "500M", "1.5G" or "2 GiB". K, M, G and T are powers of 1,024, in either case
 * and with or without "B" or "iB". */
bool size_parse(const char *text, uint64_t *bytes, struct failure *failure);
