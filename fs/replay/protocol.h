/* What the mount and its replay process say to each other, on the process's standard input.
 *
 * An order is a 32-bit length, then as varints the kind, the file type and whether anyone else has
 * seen the inode, the mount's device as 64 bits, and three counted texts: the mount point, a path
 * within it, and a second path. That is a rename's target, or a missing name that a deletion tries
 * first, to wait for its directory's lock. The answer is one byte: 0 or an errno. Both ends are one
 * binary, so there is no version. */
#pragma once

enum replay_kind {
    REPLAY_WRITE,  /* MODIFY and CLOSE_WRITE */
    REPLAY_MODIFY, /* MODIFY alone */
    REPLAY_ATTRIBUTES,
    REPLAY_CREATE,
    REPLAY_DELETE,
    REPLAY_RENAME,
    REPLAY_FORGET, /* no event: the kernel only drops the name */
};

/* The first kinds, which concern no name. */
#define REPLAY_CONTENT_KINDS REPLAY_CREATE
