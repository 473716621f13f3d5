/* Every limit of the ZooKeeper port and of its client. */
#pragma once

#include "engine/limits.h"

/* Frames. A request has room for the largest value, path and ACL together. */
#define ZK_LIMIT_HELLO_BYTES 1024
#define ZK_LIMIT_REQUEST_BYTES (LIMIT_DATA_BYTES + LIMIT_PATH_BYTES + LIMIT_ACL_BYTES)
#define ZK_LIMIT_SET_WATCHES_BYTES (16 * 1024 * 1024) /* go-zookeeper sends them all at once */
#define ZK_LIMIT_REPLY_BYTES (64 * 1024 * 1024)

/* A connection's next request waits while it has this much in unsent replies, or in unanswered
 * requests. It is no longer read once the third amount waits behind that request. */
#define ZK_LIMIT_BACKLOG_BYTES (256 * 1024)
#define ZK_LIMIT_QUEUED_BYTES (4 * 1024 * 1024)
#define ZK_LIMIT_UNREAD_BYTES (64 * 1024)

/* Memory for input, requests, replies and watches. A connection is closed when it holds more than
 * the first, or holds the most while all together hold more than the second. */
#define ZK_LIMIT_CONNECTION_BYTES (96 * 1024 * 1024)
#define ZK_LIMIT_SERVER_BYTES (512 * 1024 * 1024)

/* Costly reads wait for the next turn of the loop once they have visited this many nodes. So many
 * bytes of a reply count as one node. */
#define ZK_LIMIT_TURN_NODES 50000
#define ZK_BYTES_AS_NODE 256

/* The most names that one multiRead may list: it cannot be spread over turns. */
#define ZK_LIMIT_MULTI_READ_NAMES 200000

/* Watchers of a larger subtree that is renamed are disconnected, in place of an event a node. */
#define ZK_LIMIT_RENAME_NODES 100000

#define ZK_LIMIT_HELLO_MS 10000   /* from connecting until the session is open */
#define ZK_LIMIT_ELECTION_MS 1000 /* without a quorum, until clients are sent away */
#define ZK_LIMIT_PASSWORD_BYTES 1000
#define ZK_LIMIT_JAAS_BYTES (1024 * 1024)

/* ZooKeeper's defaults. */
#define ZK_DEFAULT_TICK_MS 2000
#define ZK_DEFAULT_LEAST_TICKS 2
#define ZK_DEFAULT_MOST_TICKS 20
#define ZK_DEFAULT_CONNECTIONS_PER_ADDRESS 60
