/* Where a path leads now, and by which symbolic links. Unlike realpath(), this follows a link whose
 * target does not exist yet. */
#pragma once

#include "engine/base/buffer.h"

struct route {
    struct buffer end;   /* an absolute path without links, followed by a NUL */
    struct buffer links; /* the absolute path of each, followed by a NUL */
};

/* `path` is absolute. Without `follows_last`, a link at its very end stands for itself. Returns 0,
 * ELOOP, or the error of a mount that is away. Free it either way. */
int route_find(struct route *route, const char *path, bool follows_last);

bool route_equal(const struct route *a, const struct route *b);
void route_free(struct route *route);
