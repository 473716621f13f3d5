/* The queue for a lock on an outside ensemble, for locks.c and lock_plans.c. Each holder or waiter
 * is a *contender*: an ephemeral node beside the locked file.
 *
 * A contender's name is CONTENDER_PREFIX, the file's tag, and "-SESSION-KEY-N" in hex, where N is 1
 * for an upgrade and otherwise 0. Its data is lines of text: CONTENDER_FORMAT, "shared" or
 * "exclusive", the holder's pid, its stamp, its host, and the file's name. */
#pragma once

#include "cluster/remote/internal.h"

#define CONTENDER_PREFIX ZK_CONTENDER_PREFIX
#define CONTENDER_FORMAT "quorumfs-lock-1"

struct line {
    struct table_link link;
    struct list contenders; /* of contender.in_line, oldest first */
    struct list in_changed;
    struct buffer stem; /* the path of its contenders, up to the session */
    struct buffer file; /* the name */
    uint64_t node;      /* the file's id, or 0 */
};

struct contender {
    struct table_link link;
    struct list in_line;
    struct line *line;
    uint64_t session;
    uint64_t key;
    bool upgrade;
    uint64_t czxid; /* 0 while it is known only to be in the way */
    enum lock_mode mode;
    bool granted;
    struct holder holder;
    char host[LIMIT_HOST_BYTES + 1];
};

/* NULL for what does not exist. */
struct contender *contender_find(const struct remote *remote, uint64_t session, uint64_t key,
                                 bool upgrade);
struct line *line_find(const struct remote *remote, struct slice stem);

/* Appends the stem for a file of this name and czxid, which tells it from others of the name. */
void line_put_stem(struct buffer *stem, struct slice directory, struct slice name, uint64_t czxid);
void contender_put_path(struct buffer *path, struct slice stem, const struct contender *contender);
void contender_put_data(struct buffer *data, const struct contender *contender, struct slice file);

static inline struct contender *contender_of(const struct list *in_line)
{
    return CONTAINER_OF(in_line, struct contender, in_line);
}
