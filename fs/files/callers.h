/* What /proc tells of a thread that is waiting in a call on an open file. These functions may
 * block, so call them off the loop: see owners/errand.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What tells one open() of a file from another, near enough. */
struct open_file {
    dev_t device;
    ino_t serial;
    int access;        /* O_ACCMODE */
    uint64_t position; /* before the last write, which moves it only when it returns */
    uint64_t next_position;
};

/* The process's lowest descriptor of it, -1 if it has none, or INT_MAX if that cannot be told. */
int caller_find_descriptor(pid_t process, struct open_file file);

/* Is it in splice(), or in sendfile() to what is no socket? */
bool caller_is_splicing(pid_t thread);
