/* Java's properties format, as java.util.Properties.load reads it: comments, the separators '=',
 * ':' and white space, lines that go on after a backslash, and escapes. Text stays UTF-8. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Set `rest` to the text, and zero the other fields. */
struct properties {
    struct slice rest;
    unsigned line; /* where the last property began */
    /* Both end in a NUL, and are trimmed, as ZooKeeper trims them. */
    struct buffer key;
    struct buffer value;
    /* How much of the value comes before white space and an unescaped '#'; all of it, without one.
     * People mean that as a comment, but to Java it is part of the value. */
    size_t before_remark;
    /* The module's own. */
    unsigned lines_taken;
    struct buffer joined;
};

enum properties_step {
    PROPERTIES_NEXT,
    PROPERTIES_END,
    PROPERTIES_BROKEN, /* see `failure` */
};

enum properties_step properties_next(struct properties *properties, struct failure *failure);
void properties_free(struct properties *properties);
