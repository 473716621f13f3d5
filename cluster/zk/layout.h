/* Which fields each type of message has, in the order of the wire. The codec's own: encode.c and
 * decode.c both work from this one table. */
#pragma once

#include "cluster/zk/protocol.h"

#define NULL_LENGTH UINT32_MAX
#define MOST_FIELDS 5

enum zk_field {
    END,
    PATH,
    DATA,
    WATCH,
    VERSION,
    MODE,
    NUMBER,
    STAT,
    CODE,
    STATE,
    ACL,
    NAMES,
    IDENTITIES,
    WATCHES,
    LASTING_WATCHES,
    MEMBERS,
    OPERATIONS,
    RESULTS,
};

struct zk_layout {
    enum {
        UNKNOWN,
        ALONE,
        IN_MULTI,
        ONLY_REPLY
    } use;
    uint8_t request[MOST_FIELDS + 1];
    uint8_t reply[MOST_FIELDS + 1];
};

/* Never NULL: a type that is not known has no fields. */
const struct zk_layout *zk_layout_of(enum zk_opcode type);
