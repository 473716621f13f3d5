/* The input of `quorumfs txn`: a step a line, such as "write web.conf@version=3 port=80". */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"
#include "fs/control/protocol.h"

/* Zero it before the first line. The buffers are the caller's to free. */
struct txn_step {
    size_t line; /* counted from 1 */
    struct slice text;
    enum txn_verb verb;
    struct buffer path;
    struct buffer argument; /* a value, or where to move to */
    bool from_file;         /* the argument names a local file that holds the value */
};

enum txn_reading {
    TXN_STEP,
    TXN_END,
    TXN_MALFORMED
};

/* Takes the next step off `rest`, passing over blank lines and comments. */
enum txn_reading txn_text_next(struct slice *rest, struct txn_step *step, struct failure *failure);
