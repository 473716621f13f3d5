/* This process's memory, as the system sees it. */
#pragma once

#include <stdint.h>

/* The least of the host's memory, the limits of the process's cgroups, and its rlimits. */
uint64_t memory_allowed(void);

/* Call it every second or so, with the bytes that the process is known to need. When it holds much
 * more beyond those than it used to, this has malloc return its free pages to the system. */
void memory_give_back(uint64_t needed);
