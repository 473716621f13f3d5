/* flock() and fcntl() locks, as holds on the whole node. One belongs to an open file (flock) or to
 * the kernel's lock owner (fcntl), and is held in the strongest mode of its ranges. */
#pragma once

#include "fs/owners/ranges.h"
#include "fs/request.h"

struct locks {
    struct table by_key;
    struct list waiting; /* of those that stand in a line */
    uv_timer_t timer;
    void (*granted)(struct handle *handle); /* through which a stronger lock was just taken */
};

void locks_start(struct fs *fs);

/* The process that stands for a lock. For flock() it is the one that opened the file: in
 * `exec 9> f; flock 9`, the shell. */
pid_t locks_process_of(const struct handle *handle, pid_t thread, bool by_flock);

/* Takes over the call, which has its `range`, `wait`, `holder` and `lock_owner`: the kernel's for
 * fcntl(), and 0 for flock(). An unlock goes ahead in spite of `error`, and answers with it. */
void locks_request(struct handle *handle, struct call *call, int error);

/* The key of that owner's lock on the inode, or 0. */
uint64_t locks_key_of(const struct handle *handle, uint64_t owner);

/* For a close: ends the fcntl() lock of call->lock_owner, then answers the call with `error`. */
void locks_release_owner(struct handle *handle, struct call *call, int error);

/* For the last close. */
void locks_release_handle(struct handle *handle);

/* The node that has taken over the locks on a replaced inode, or NULL. */
const struct node *locks_successor(const struct fs *fs, const struct inode *inode);

bool locks_are_held_through(const struct handle *handle);
bool locks_know(const struct fs *fs, uint64_t key);

/* Looks whether the lock with that key has been granted, or has gone with its session. */
void locks_review_key(struct fs *fs, uint64_t key);
void locks_review(struct fs *fs);
