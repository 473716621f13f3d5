/* Every limit of the ZooKeeper port and of its client. */
#pragma once

#include "engine/limits.h"

/* Frames. A request has room for the largest value, path and ACL together. */
#define ZK_LIMIT_HELLO_BYTES 1024
#define ZK_LIMIT_REQUEST_BYTES (LIMIT_DATA_BYTES + LIMIT_PATH_BYTES + LIMIT_ACL_BYTES)
#define ZK_LIMIT_SET_WATCHES_BYTES (16 * 1024 * 1024) /* go-zookeeper sends them all at once */
#define ZK_LIMIT_REPLY_BYTES (64 * 1024 * 1024)

/* A connection's next request waits while it has this much in unsent replies, or if it is a read
 * whose reply would take more than the second amount behind unanswered requests. The connection is
 * no longer read once the third amount waits behind that request. */
#define ZK_LIMIT_BACKLOG_BYTES (256 * 1024)
#define ZK_LIMIT_QUEUED_BYTES (4 * 1024 * 1024)
#define ZK_LIMIT_UNREAD_BYTES (64 * 1024)

/* So that a bystander's write has little ahead of it: once all connections together have the first
 * amount in unanswered requests, each may add to its own only up to ZK_LIMIT_SHARE_BYTES. A request
 * that is larger than that waits while the second amount of such requests is unanswered. */
#define ZK_LIMIT_ALL_QUEUED_BYTES (4 * 1024 * 1024)
#define ZK_LIMIT_ALL_LARGE_BYTES (2 * 1024 * 1024)
#define ZK_LIMIT_SHARE_BYTES (32 * 1024)

/* Once a turn of the loop has started the first number of requests, each connection may start only
 * the second. A long request counts as one for each ZK_BYTES_AS_NODE. */
#define ZK_LIMIT_TURN_REQUESTS 4096
#define ZK_LIMIT_SHARE_REQUESTS 16

/* A closed connection's watches are removed over several turns, and each counts as so many nodes.
 */
#define ZK_WATCH_AS_NODES 2

/* Memory for input, requests, replies and watches. A connection is closed when it holds more than
 * the first, or holds the most while all together hold more than the second. */
#define ZK_LIMIT_CONNECTION_BYTES (96 * 1024 * 1024)
#define ZK_LIMIT_SERVER_BYTES (512 * 1024 * 1024)

/* Costly reads wait for the next turn of the loop once they have visited this many nodes. So many
 * bytes of a reply count as one node. */
#define ZK_LIMIT_TURN_NODES 50000
#define ZK_BYTES_AS_NODE 256

/* The most names that one multiRead or getEphemerals may go through: these cannot be spread over
 * turns. */
#define ZK_LIMIT_UNSLICED_NAMES 200000
#define ZK_LIMIT_EPHEMERAL_PATH_BYTES (16 * 1024 * 1024)

/* One transaction's events cannot be spread over turns either. A client that is disconnected keeps
 * its session, and sets its watches again.
 *
 * Past this many nodes in renamed subtrees, their watchers are disconnected. */
#define ZK_LIMIT_RENAME_NODES 25000
/* Past the first number of events, so is each client that is owed more than the second. */
#define ZK_LIMIT_EVENTS 250000
#define ZK_LIMIT_SHARE_EVENTS 16
/* Past this many steps to find the watchers, so are all that watch. A name is one step, and a
 * rename past ZK_LIMIT_RENAME_NODES takes the second number for each of the server's watches. */
#define ZK_LIMIT_EVENT_STEPS 2000000
#define ZK_WATCH_AS_STEPS 2

#define ZK_LIMIT_HELLO_MS 10000   /* from connecting until the session is open */
#define ZK_LIMIT_ELECTION_MS 1000 /* without a quorum, until clients are sent away */
#define ZK_LIMIT_PASSWORD_BYTES 1000
#define ZK_LIMIT_JAAS_BYTES (1024 * 1024)

/* ZooKeeper's defaults. */
#define ZK_DEFAULT_TICK_MS 2000
#define ZK_DEFAULT_LEAST_TICKS 2
#define ZK_DEFAULT_MOST_TICKS 20
#define ZK_DEFAULT_CONNECTIONS_PER_ADDRESS 60
