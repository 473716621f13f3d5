/* What /proc tells of a thread that is waiting in a call on an open file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct caller_end {
    int signal; /* that killed its process; 0 if it lives, has exited by itself, or is hidden */
    pid_t parent;
};

/* For a FLUSH. This never blocks. */
struct caller_end caller_end_of(pid_t thread);

/* The rest may block, and belong in an errand. */

/* What tells one open() of a file from another, near enough. */
struct open_file {
    dev_t device;
    ino_t serial;
    int access;        /* O_ACCMODE */
    uint64_t position; /* before the last write, which moves it only when it returns */
    uint64_t next_position;
};

/* Has the process a descriptor of it? In doubt, yes. */
bool caller_has_open(pid_t process, struct open_file file);

/* Is it in splice(), or in sendfile() to what is no socket? */
bool caller_is_splicing(pid_t thread);
