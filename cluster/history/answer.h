/* An answer is a stream of parts, and is whole only if the last is PART_END. Each is a u32 length,
 * its kind and its fields. Paths are the tree's own, not a mount's spelling. Slices are borrowed.
 */
#pragma once

#include "engine/base/buffer.h"
#include "engine/node.h"
#include "engine/session.h"

/* A node of a subtree. The top comes first, and each node's subtree comes right after it. */
struct subtree_node {
    uint32_t depth; /* 0 for the top */
    struct slice name;
    struct slice data;
    bool null_data;
    enum node_type type;
    enum node_life life;
    struct slice acl; /* digests are masked unless the inquirer administers the node */
    uint32_t acl_bits;
    struct ownership ownership;
    struct node_stat stat;
    int64_t modified;  /* as node_modified */
    uint64_t sequence; /* the number of its next sequential child */
    uint64_t ttl_ms;
    bool locked;
};

enum entry_kind {
    ENTRY_CREATED,
    ENTRY_CHANGED,
    ENTRY_ACCESS, /* its mode, owner or ACL */
    ENTRY_TOUCHED,
    ENTRY_DELETED,
    ENTRY_MOVED,
    ENTRY_LOCKED,
    ENTRY_UNLOCKED,
    ENTRY_KIND_COUNT
};

/* Why something happened that nobody asked for. */
enum entry_reason {
    REASON_NONE,
    REASON_OWNER_EXITED,
    REASON_ABANDONED, /* its maker was told that making it had failed */
    REASON_SESSION_EXPIRED,
    REASON_SESSION_CLOSED,
    REASON_MOUNT_STOPPED,
    REASON_MOUNT_RESTARTED,
    REASON_TTL,
    REASON_CONTAINER_EMPTY,
    REASON_NEW_CLUSTER,
    REASON_KEY_REVOKED,
    REASON_COUNT
};

/* Whatever is not known is empty or 0. */
struct author {
    struct slice host; /* a mount's host name, or a protocol client's address */
    struct slice key;  /* the name of a client mount's */
    bool is_client;
    struct slice identities; /* a client's, as ACL entries; a digest has only the user's name */
    bool has_uid;
    uint32_t uid;
    uint32_t pid;
    struct slice command;
};

struct entry_state {
    bool known; /* there was such a node, and the inquirer may see and has asked for its value */
    struct slice data;
    struct ownership ownership;
    struct slice acl; /* masked as above */
};

/* One change. */
struct entry {
    enum entry_kind kind;
    uint64_t zxid;
    int64_t time;
    struct author author;
    enum entry_reason reason;
    /* After a move, either is empty if the inquirer may not know it. */
    struct slice path;
    struct slice from;
    enum node_type type;
    enum node_life life;
    int32_t version;
    uint32_t owner_pid;        /* of an ephemeral */
    enum lock_mode lock;       /* that was taken or given up */
    struct entry_state before; /* for a move, of the file that it replaced */
    struct entry_state after;
};

enum part_kind {
    PART_END,
    PART_FAILURE,  /* `text` says why the answer ends here */
    PART_NOT_NOW,  /* the same, but asking again later may work */
    PART_BUSY,     /* the same, as soon as another query has ended */
    PART_WARNING,  /* `text` says what is missing from a log */
    PART_INSTANT,  /* a subtree is as of `zxid`; if no node follows, there was none at the path */
    PART_NODE,     /* `node` */
    PART_ENTRY,    /* `entry` */
    PART_RUN_ENDS, /* of a log */
    PART_COPY,     /* `text` is items of a whole copy; see engine/feed.h */
};

struct part {
    enum part_kind kind;
    union {
        struct slice text;
        uint64_t zxid;
        struct subtree_node node;
        struct entry entry;
    };
};

void part_encode(struct buffer *bytes, struct part *part);

/* Writes an answer to a descriptor, and blocks. Set `file` and zero the rest. */
struct answer_writer {
    int file;
    int error; /* an errno; once it is set, nothing more is written */
    struct buffer bytes;
};

void answer_put(struct answer_writer *writer, struct part *part);
void answer_put_text(struct answer_writer *writer, enum part_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes what is buffered, and frees the buffer. */
void answer_flush(struct answer_writer *writer);

/* Reads one likewise. */
struct answer_reader {
    int file;
    int error;
    struct buffer bytes;
    size_t taken;
};

/* The part is good until the next call. False if the stream fails or ends here, which sets `error`.
 */
bool answer_next(struct answer_reader *reader, struct part *part);

/* The first of the parts in `bytes`, which it takes off. False if that is not whole and sound. */
bool part_decode(struct slice *bytes, struct part *part);
