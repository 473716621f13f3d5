/* What two members tell each other of themselves, and whether they belong together. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Of the link's frames, and of the replica's messages in them. */
#define PEER_FORMAT_VERSION 2

struct hello {
    uint32_t version; /* nothing else is read from a hello of another version */
    uint32_t id;
    uint32_t wanted;  /* the id that the sender dialled, or 0 */
    uint64_t cluster; /* 0 until it is in one */
    uint64_t process; /* random for each start */
};

void hello_encode(struct buffer *bytes, const struct hello *hello);
bool hello_decode(struct slice bytes, struct hello *hello);

/* `linked` is the hello of a live link to the same id, or NULL. The reason for a refusal makes
 * sense in the logs of both ends. */
bool hello_is_welcome(const struct hello *own, const struct hello *remote,
                      const struct hello *linked, struct failure *why);
