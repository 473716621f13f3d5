/* The -w SECONDS of `lock` and `wait`. */
#pragma once

#include <stdint.h>

/* Makes the process exit with 1, and without a word, in `ms`. 0 calls that off. */
void give_up_after(int64_t ms);
