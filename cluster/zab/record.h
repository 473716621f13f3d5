/* What the log holds: zxids, the header of each record, and the record that names the members. */
#pragma once

#include "cluster/zab/members.h"

#define EPOCH_LIMIT INT32_MAX /* ZooKeeper's clients take a zxid as a signed number */

static inline uint64_t zxid_of(uint32_t epoch, uint32_t counter)
{
    return (uint64_t)epoch << 32 | counter;
}

static inline uint32_t zxid_epoch(uint64_t zxid)
{
    return (uint32_t)(zxid >> 32);
}

static inline uint32_t zxid_counter(uint64_t zxid)
{
    return (uint32_t)zxid;
}

/* Counters are dense, and each epoch's start at 1. */
static inline bool zxid_follows(uint64_t zxid, uint64_t previous)
{
    if (zxid_epoch(zxid) == zxid_epoch(previous))
        return zxid == previous + 1;
    return zxid > previous && zxid_counter(zxid) == 1;
}

/* The numbers are stored: only add at the end. */
enum record_kind {
    RECORD_EPOCH,         /* a new leader's first record; no body */
    RECORD_CONFIGURATION, /* also the very first record of a cluster */
    RECORD_REQUEST,       /* the body is the replica's */
};

struct record {
    uint64_t zxid;
    enum record_kind kind;
    uint64_t commit; /* what the leader knew to be committed when it wrote this */
    int64_t time;    /* the leader's, in ms since 1970 */
    struct slice body;
};

/* How a new tree's root starts. The numbers are stored. */
enum first_root {
    ROOT_CLOSED,
    ROOT_OPEN, /* only format 1 wrote this */
    ROOT_OPEN_STICKY,
};

/* It takes effect as soon as it is in a member's log, committed or not. */
struct configuration {
    uint64_t zxid;    /* of its record */
    uint64_t cluster; /* random; 0 before the cluster is founded */
    bool founding;
    enum first_root root; /* at the founding */
    struct members members;
};

/* The zxid is not among the bytes. A decoded body points into `bytes`. */
void record_encode(struct buffer *bytes, const struct record *record);
bool record_decode(uint64_t zxid, struct slice bytes, struct record *record);

void configuration_encode(struct buffer *bytes, const struct configuration *configuration);
bool configuration_decode(struct slice bytes, struct configuration *configuration);
