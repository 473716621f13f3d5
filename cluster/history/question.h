/* What can be asked of a historian. */
#pragma once

#include "engine/base/buffer.h"

/* An instant. The tree at one has every change up to and including it. */
struct moment {
    enum moment_kind {
        MOMENT_NONE,
        MOMENT_ZXID,
        MOMENT_TIME,
    } kind;
    uint64_t value; /* a zxid, or ms since 1970 */
};

enum question_kind {
    /* The nodes at and below `path` as of `when`, or now. It fails unless all may be read. */
    QUESTION_SUBTREE,
    /* The changes after `when`, or all of them, to nodes that may be read, with their authors and
     * locks. They come in runs, the newest run first, and oldest first within each. */
    QUESTION_LOG,
    /* What a watcher would have heard after `when` and up to the zxid `until`, oldest first. It
     * fails where a change is missing. */
    QUESTION_EVENTS,
};

struct question {
    enum question_kind kind;
    struct slice path; /* absolute; it need not exist */
    struct moment when;
    uint64_t until;
    bool with_values;   /* for a log: what each change found and left */
    bool only_children; /* for events: nothing deeper */
};

void question_encode(struct buffer *bytes, struct question question);

/* Any bytes are safe. False if they are no question of this version. */
bool question_decode(struct slice bytes, struct question *question);
