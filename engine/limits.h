/* Every limit on what the tree holds and on what one transaction may ask. */
#pragma once

#define LIMIT_DATA_BYTES (1024 * 1024)
#define LIMIT_NAME_BYTES 4095
#define LIMIT_PATH_BYTES (64 * 1024) /* of a path in an operation */
#define LIMIT_DEPTH 4096             /* of a node when it is made */
#define LIMIT_ACL_BYTES (64 * 1024)  /* encoded; also of a caller's identities */
#define LIMIT_ACL_ENTRIES 256
#define LIMIT_TXN_REWRITTEN_BYTES (64 * 1024 * 1024) /* the values that its operations leave */
#define LIMIT_TXN_CLIMBED (16 * 1024 * 1024)         /* the depths of the nodes that it changes */
#define LIMIT_TXN_FREE_ACL_BYTES 512                 /* a longer ACL that it checks adds to that */
#define LIMIT_TXN_COPIES (256 * 1024)                /* of its appends, into drafts */
#define LIMIT_TXN_COPIED_BYTES (64 * 1024 * 1024)    /* in those copies */
#define LIMIT_TXN_BYTES (4 * 1024 * 1024)
#define LIMIT_TXN_OPS 65536
#define LIMIT_SEQUENCE 9999999999U     /* the last ten-digit number */
#define LIMIT_VERSION 2147483647       /* ZooKeeper's versions are signed 32-bit numbers */
#define LIMIT_TTL_MS 0xffffffffffU     /* as in ZooKeeper: about 34 years */
#define LIMIT_TIME_MS 0x7fffffffffffLL /* either side of 1970 */
#define LIMIT_HOST_BYTES 255

/* Client mounts. */
#define LIMIT_KEYS 16384
#define LIMIT_KEY_NAME_BYTES 64
#define LIMIT_KEY_SESSIONS 10000
#define LIMIT_CLIENT_TIMEOUT_MS 3600000
#define LIMIT_CLIENT_RESULTS 1024 /* that a client has not acknowledged */
#define LIMIT_CLIENT_RESULT_BYTES ((size_t)16 * 1024 * 1024)
#define LIMIT_KEY_RESULT_BYTES ((size_t)64 * 1024 * 1024) /* of all its sessions together */
#define LIMIT_FREE_RESULT_BYTES ((size_t)32 * 1024)       /* that a session may have even so */
#define LIMIT_GRAVES 2048 /* of a share; at this count, the older half is forgotten */
#define LIMIT_FEED_BYTES ((size_t)16 * 1024 * 1024)
#define LIMIT_FEEDS_BYTES ((size_t)64 * 1024 * 1024)  /* of all shares together */
#define LIMIT_FEED_ARRIVAL_BYTES ((size_t)256 * 1024) /* of a directory that is moved in */
