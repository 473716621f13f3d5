/* Every limit and pace of the client of an outside ensemble. */
#pragma once

#define REMOTE_DEFAULT_PORT "2181"
#define REMOTE_CREDENTIALS_BYTES 4096

#define REMOTE_PATIENCE_MS 2000 /* that a request waits for a server */
#define REMOTE_RETRY_MS 20      /* after each server has failed once; it doubles each time */
#define REMOTE_MOST_RETRY_MS 250

#define REMOTE_ROUND_NODES 512 /* that are read at a time */

/* For how many rounds changes are held back in the hope of showing them all as of one instant. */
#define REMOTE_CUT_ROUNDS 24

/* ZooKeeper tells nobody of a new ACL, so this many nodes are looked at in each period. */
#define REMOTE_AUDIT_NODES 32
#define REMOTE_AUDIT_MS 1000

/* An error that the mirror cannot account for stands once a request has met it this often. */
#define REMOTE_REPEATS 4

/* Apache ZooKeeper hangs up on a longer request, unless its jute.maxbuffer was raised. */
#define REMOTE_USUAL_REQUEST_BYTES 0xfffff

/* To set an mtime within this of the clock is to touch the file. */
#define REMOTE_TOUCH_MS 1000

/* Until a file is this old, an append makes sure that its name has not been used again. */
#define REMOTE_YOUNG_MS 2000

/* A directory's counter is raised by this much at most, in requests of about this size. */
#define REMOTE_SEQUENCE_GAP 20000
#define REMOTE_RAISE_BYTES (256 << 10)

#define COPY_SESSION_TIMEOUT_MS 30000
#define COPY_CONNECTIONS 10   /* after which a copy gives up */
#define COPY_CUT_ROUNDS 10000 /* likewise */
