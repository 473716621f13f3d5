/* The daemon's log: quiet when all is well. Each message is one line. Control characters in it are
 * escaped, so names from users and peers may be passed as they are. */
#pragma once

enum report_level { /* syslog's numbers */
    REPORT_ERROR = 3,
    REPORT_WARNING = 4,
    REPORT_INFO = 6,
};

/* Sends lines, without a newline, to `sink` in place of standard error. Set it before any thread
 * starts. */
void report_to(void (*sink)(enum report_level level, const char *line));

/* For a sink: the line as it is printed without one, after `stamp`. */
void report_plainly(const char *stamp, enum report_level level, const char *line);

void report(enum report_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
