/* The store's limits and thresholds. */
#pragma once

#define STORE_FORMAT_VERSION 2 /* what is written; every earlier one is read too */

#define STORE_RECORD_LIMIT (6 * 1024 * 1024)
#define STORE_BLOB_LIMIT (64 * 1024) /* of the state, and of a snapshot's meta */

/* The defaults of struct store_sizes. */
#define STORE_SEGMENT_BYTES (8 * 1024 * 1024)
#define STORE_SNAPSHOT_BYTES (32 * 1024 * 1024)
#define STORE_RETAINED_BYTES (8 * 1024 * 1024)
#define STORE_RESERVE_BYTES (4 * 1024 * 1024)

/* A member keeps this much history unless it is told otherwise, or this share of a smaller disk. */
#define STORE_HISTORY_BYTES ((uint64_t)1024 * 1024 * 1024)
#define STORE_HISTORY_DISK_DIVISOR 10

/* No store counts this far by itself. It leaves as many numbers again, so that none ever wraps. */
#define STORE_SEGMENT_NUMBER_LIMIT (UINT64_MAX / 2)

/* Each start and truncation begins a segment, so this many make a snapshot due, however short. */
#define STORE_SEGMENTS_PER_SNAPSHOT 64

/* A member that is slow to take a snapshot holds back at most this many snapshots' worth of log. */
#define STORE_PINNED_INTERVALS 4

#define STORE_BATCH_BYTES (1024 * 1024) /* a batch this long takes no more records */
#define STORE_BATCH_LIMIT (STORE_BATCH_BYTES + STORE_RECORD_LIMIT + 32)

/* A sync that grows a file is slower, so zeros are written ahead of small batches. Ahead of large
 * ones that would cost more than it saves. They go a page at a time, or the kernel caches them in
 * larger units, each of which takes longer to sync. */
#define STORE_ZEROS_PIECE 4096
#define STORE_ZEROS_LEAST (64 * 1024)
#define STORE_ZEROS_MOST (512 * 1024)
#define STORE_SMALL_BATCH_BYTES (32 * 1024)

#define STORE_INDEX_STEP_BYTES (32 * 1024) /* between the places where reading can start */
#define STORE_READ_AHEAD_BYTES (64 * 1024)

/* A snapshot is written, copied and freed in synced steps, so that the log never waits for long. */
#define STORE_STEP_BYTES (2 * 1024 * 1024)

#define STORE_LARGE_FILE_BYTES (1024 * 1024)     /* too slow to free in the log's way */
#define STORE_HUGE_FILE_BYTES (16 * 1024 * 1024) /* too slow to free in one step */

#define STORE_RETRY_US 100000           /* between tries of a write that found no room */
#define STORE_SNAPSHOT_RETRY_US 1000000 /* after a snapshot that failed */

#define STORE_EPOCH_LEAP 1000 /* the least that a restored tree's epoch rises */
