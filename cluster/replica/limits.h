/* The replica's limits and times. Times are in microseconds. */
#pragma once

#define MILLISECOND UINT64_C(1000)
#define SECOND (1000 * MILLISECOND)

#define QUORUM_WAIT (2 * SECOND)             /* before a request that was never sent fails */
#define QUEUE_BYTES (256 * 1024 * 1024)      /* of requests that wait to be sent */
#define QUEUE_SHARE_BYTES (16 * 1024 * 1024) /* for each caller, once a quarter is taken */
#define QUEUE_SHARES 256                     /* callers are told apart by a hash */
#define WINDOW_BYTES (4 * 1024 * 1024) /* of one member's requests that are sent and not done */
#define WINDOW_REQUESTS 16384
#define WAITS_IN_A_ROW 16        /* of one caller, among those requests: see admission.c */
#define CHUNK_BYTES (256 * 1024) /* of requests, records or a snapshot in one message */

#define LANE_LEAST_BYTES                                                    \
    1024 /* of a link's window, which is also at least a quarter of a chunk \
          */
#define LANE_MOST_BYTES (16 * 1024 * 1024)
#define LANE_PIECE_BYTES (64 * 1024)

/* Once it has applied records for this long, or this many chunks, the replica lets others in. */
#define APPLY_SLICE (5 * MILLISECOND)
#define APPLY_SLICE_CHUNKS 16

#define ELECTION_TIMEOUT (300 * MILLISECOND) /* at the default session timeout, which is: */
#define ELECTION_TIMEOUT_SESSION (5 * SECOND)
#define PATIENCE_PER_KIBIBYTE 250 /* of a record, for a busy host to apply it */
#define PATIENCE_PER_STEP 40      /* likewise */
#define PATIENCE_FACTOR 3 /* times as long as this member took to apply, for others to do so */
#define TICK_LIMIT (100 * MILLISECOND) /* deadlines are checked at least this often */

#define PINGS_PER_SESSION_TIMEOUT 10
#define READ_LEASE_LEAST (50 * MILLISECOND)
#define BARRIER_WAIT_TIMEOUTS 4 /* election timeouts for an answer, if that is over QUORUM_WAIT */
#define REAP_PERIOD (250 * MILLISECOND)
#define REAP_EFFORT 8192 /* TTL and container nodes looked at each time */

#define IDLE_BEFORE_MARK SECOND    /* before noting on disk that the whole log is committed */
#define ADDRESS_TURN (10 * SECOND) /* for each of two addresses that a member may have */
#define DIAL_WAIT SECOND           /* for a member that was just added to get in touch */

/* From the start of a clean stop, by when each step is given up. */
#define STOP_REQUESTS_BY (1200 * MILLISECOND)
#define STOP_HAND_OVER_BY (1800 * MILLISECOND)
#define STOP_SYNC_BY (2500 * MILLISECOND)
