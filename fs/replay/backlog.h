/* Nodes can be made far faster than their events can be raised. Once the queue is long, new ones
 * are remembered only by their ids, and are announced as the queue drains. Until then their other
 * changes need no event, and one that is deleted raises none at all. */
#pragma once

#include <uv.h>

#include "engine/base/vector.h"
#include "engine/node.h"

struct fs;

struct backlog {
    VECTOR(uint64_t) ids; /* empty while there is no backlog */
    size_t taken;         /* of `ids` */
    uint64_t announced;   /* every node with a later czxid is in `ids` */
    uv_timer_t timer;
};

/* True if the node, which has only just been made, is left to be announced later. */
bool backlog_takes(struct fs *fs, const struct node *node);

bool backlog_has(const struct fs *fs, const struct node *node);
