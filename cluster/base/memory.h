/* This process's memory, as the system sees it. */
#pragma once

#include <stdint.h>

/* The least of the host's memory, the limits of the process's cgroups, and its rlimits. */
uint64_t memory_allowed(void);

/* Has malloc return its free pages to the system. Returns the ms after which to do so again. */
uint64_t memory_give_back(void);
