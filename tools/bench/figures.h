/* What the load generators share: their settings, and timing. Any thread may record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From arguments of the form NAME=NUMBER. */
void settings_read(int count, char **words);
uint64_t setting(const char *name, uint64_t absent);

uint64_t now_ns(void);

/* Starts the clock, and the count of the CPU time of the processes in $SERVER_PIDS. The run is over
 * after the setting `count` of operations, or else after `ms`. */
void figures_start(void);

/* May another operation begin at `*now`? With the setting `rate`, which is operations a second, it
 * first sleeps until one is due, and moves `*now` on. */
bool figures_take_turn(uint64_t *now);
void figures_record(uint64_t ns);

/* One line: operations a second, then in microseconds the mean, p50, p99, the longest, and the
 * servers' CPU time an operation. */
void figures_print(void);
