/* What members say to each other. Every message has the same few fields, and a type uses those that
 * its comment names. `epoch` is always the highest that the sender has promised. */
#pragma once

#include "engine/base/buffer.h"

#define MESSAGE_VERSION 1

enum message_type {
    /* First on each link, and again on joining a cluster. number: MESSAGE_VERSION; body: the
     * sender's cluster and disk; commit: its memory limit, or 0. */
    MESSAGE_HELLO,
    /* Will you promise me the epoch `number`? zxid: the sender's last; body: the ids of the first
     * voters, if it would found a cluster. Flags: TRIAL, PLANNED. */
    MESSAGE_ASK,
    /* number: as it was asked; lease: until all that the sender heard of have ended. Flags: TRIAL,
     * GRANTED. */
    MESSAGE_ANSWER,
    /* To a leader whose epoch is over. */
    MESSAGE_OUTDATED,

    /* From the leader. */

    /* number: a round to acknowledge; lease: until all have ended; body: each member's standing.
     * Flags: PROBE, FULL. */
    MESSAGE_BEAT,
    /* body: records that follow `zxid`, perhaps none; commit. Flags: AWAITED. */
    MESSAGE_APPEND,
    /* Start an election now. */
    MESSAGE_TAKE_OVER,
    /* A quorum confirmed the leader after the ping `number` came. zxid: its session. */
    MESSAGE_PONG,
    /* A quorum confirmed the leader after the barrier `number` came. commit: as of its coming;
     * lease: the length that is granted, or 0. */
    MESSAGE_READ_POINT,
    /* The outcome of the change `number`. zxid: its record; body: an error and its cause. */
    MESSAGE_CHANGED,
    /* body: the bytes at the offset `number` of the snapshot of `zxid`. Flags: LAST. */
    MESSAGE_SNAPSHOT,

    /* To the leader. */

    /* Where the sender's history stands. commit; body: its last zxid of each epoch after that. */
    MESSAGE_FOLLOW,
    /* zxid: on disk, and the same as the leader's; commit: received, and the same; number: a round.
     * Flags: FULL, RETIRING. */
    MESSAGE_ACK,
    /* body: requests to propose. */
    MESSAGE_FORWARD,
    /* body: sessions that showed life. If `number` is set, the sender wants a lease on the session
     * `zxid`. */
    MESSAGE_PING,
    /* What is committed? number: a serial; zxid: received; lease: the length that is wanted, or 0.
     */
    MESSAGE_BARRIER,
    /* The change of members `number`. zxid: the configuration that it must start from; body: what
     * to do. Flags: REPEATED. */
    MESSAGE_CHANGE,

    /* Between the two ends of a link. The state machine never sees these. */

    /* body: the next bytes of a stream of other messages, each after its 32-bit length. */
    MESSAGE_PIECE,
    /* number: how many bytes of messages the sender has received on this link. */
    MESSAGE_RECEIPT,
    MESSAGE_TYPE_COUNT
};

enum message_flag {
    MESSAGE_TRIAL = 1 << 0,   /* only asking: nobody's epoch changes */
    MESSAGE_PLANNED = 1 << 1, /* the leader wants this election */
    MESSAGE_GRANTED = 1 << 2,
    MESSAGE_PROBE = 1 << 3,    /* answer with MESSAGE_FOLLOW */
    MESSAGE_FULL = 1 << 4,     /* disks are short of room */
    MESSAGE_RETIRING = 1 << 5, /* the sender is stopping, and will not lead */
    MESSAGE_LAST = 1 << 6,
    MESSAGE_REPEATED = 1 << 7, /* an earlier leader may have done it */
    MESSAGE_AWAITED = 1 << 8,  /* the receiver has a read lease: acknowledge before storing, too */
};

struct message {
    enum message_type type;
    uint32_t flags;
    uint32_t epoch;
    uint64_t zxid;
    uint64_t commit;
    uint64_t number;
    uint64_t lease; /* a time in microseconds, of read leases */
    struct slice body;
};

static inline bool message_is_from_leader(enum message_type type)
{
    return type >= MESSAGE_BEAT && type < MESSAGE_FOLLOW;
}

static inline bool message_is_to_leader(enum message_type type)
{
    return type >= MESSAGE_FOLLOW && type < MESSAGE_PIECE;
}

static inline bool message_is_of_link(enum message_type type)
{
    return type >= MESSAGE_PIECE;
}

/* Appends all but the body, which follows it on the wire. */
void message_encode_head(struct buffer *bytes, const struct message *message);

/* The body points into `bytes`. */
bool message_decode(struct slice bytes, struct message *message);
