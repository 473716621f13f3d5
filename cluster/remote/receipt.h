/* The tree cannot tell whether a write whose reply was lost was applied: another host may have made
 * the same directory, or written the same value. So each multi also raises the version of one
 * ephemeral node of this session's, the receipt, and that tells. It is made at the first write. */
#pragma once

#include "engine/base/buffer.h"

/* Zero it for each session. */
struct receipt {
    struct buffer path; /* empty while there is none */
    int32_t version;
    unsigned number; /* of those that were given up */
    enum {
        RECEIPT_APART, /* in ZooKeeper's own directory, where it is in nobody's way */
        RECEIPT_IN_ROOT,
        RECEIPT_NOWHERE,
    } place;
};
