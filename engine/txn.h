/* A transaction: operations that all happen or none does, with the caller's identities. It is
 * logged as it was asked, and validated when it is applied. Slices are borrowed throughout. */
#pragma once

#include "engine/base/reader.h"
#include "engine/error.h"
#include "engine/node.h"
#include "engine/session.h"

/* The numbers are stored: only add at the end. */
enum op_type {
    /* Fails unless the target exists, or with OP_ABSENT unless it does not. */
    OP_CHECK,
    /* Makes the target, of `type` and `life`, with `data`. Its ACL is `acl`, or with OP_MODE the
     * one that shows `ownership`. `number` is a TTL in ms. An ephemeral takes `key` and `holder`.
     * Flags: OP_SEQUENTIAL, OP_OVERWRITE, OP_KEEP, OP_MTIME, OP_DRAFT. */
    OP_CREATE,
    /* Flags: OP_ONLY_FILE, OP_ONLY_DIRECTORY. */
    OP_DELETE,
    /* Flags: OP_APPEND, OP_RESIZE, OP_MTIME, OP_DRAFT, OP_ONLY_FILE, and OP_ONLY_DIRECTORY, which
     * also keeps a NODE_BLANK a directory for good. */
    OP_SET_DATA,
    /* Sets `acl`. Here `version` is the ACL's. */
    OP_SET_ACL,
    /* Sets the parts of `ownership` that OP_MODE, OP_UID and OP_GID name. Where the ACL
     * names no owner or group, it takes those of `ownership` in any case. */
    OP_SET_OWNERSHIP,
    /* Sets `mtime`. */
    OP_SET_MTIME,
    /* Turns a file or a NODE_BLANK into a directory for good. It keeps its data. */
    OP_MAKE_DIRECTORY,
    /* Moves the target to `to`, keeping its id; `version` guards the node that it replaces. A file
     * that replaces another takes over that one's czxid, ctime, version + 1, life and locks, and
     * its ACL entries beyond the mode. Where it replaces nothing, a `life` other than
     * LIFE_PERSISTENT is given to it as in OP_CREATE. Flags: OP_NO_REPLACE, OP_SEQUENTIAL. */
    OP_RENAME,
    /* Deletes a TTL or container node if it is due at the transaction's time. */
    OP_REAP,

    /* Each of the rest stands alone in its transaction, as does an operation with `draft`. */

    /* Joins the line for the target's lock as `key` and `holder`: exclusive, or OP_SHARED. The same
     * key again converts it. An upgrade keeps its shared lock while it waits, and a second upgrade
     * is ERROR_DEADLOCK. Flags: OP_NO_WAIT, OP_DETACHED. */
    OP_LOCK,
    /* Ends the session's hold `key`, if there is one. With OP_DISCARD a draft is not published. On
     * an ephemeral that flag only tells the history that its maker was told of a failure. */
    OP_RELEASE,
    /* Opens a session with the timeout `number` ms, the password `data` and the host `target.path`.
     * With OP_MOUNT it resumes the origin's mount session if there is one, and ends its drafts. */
    OP_SESSION_OPEN,
    /* Moves the transaction's session to the origin if `data` is its password, and sets its timeout
     * to `number` ms. A wrong password is ERROR_SESSION_EXPIRED. */
    OP_SESSION_MOVE,
    /* Ends the transaction's session: its drafts first, then its other holds. */
    OP_SESSION_CLOSE,
    /* Keeps `data`, a piece of a staged transaction, as the hold `key`. It counts towards the share
     * of the user `ownership.uid`. See stage.h. */
    OP_STAGE,
    /* Runs the operations in the pieces whose keys are the varints in `data`, all or none, and
     * drops the pieces. Their paths start at the target, and at most `number` of them are creates.
     * On an error, the result's `failed` counts among those operations. */
    OP_COMMIT,

    /* These three may stand with others again. */

    /* Deletes the target and all below it, if the caller could list and delete each node. */
    OP_DELETE_TREE,
    /* ERROR_BAD_VERSION unless the target has `number` children, other than ephemerals. */
    OP_CHECK_CHILDREN,
    /* Makes the target's next sequence number at least `number`. */
    OP_RAISE_SEQUENCE,

    /* Each of the rest stands alone. */

    /* Opens a client mount's session as OP_SESSION_OPEN does, or resumes the session `key` if that
     * has the same client key and password. With OP_RESTART it also ends its drafts. */
    OP_SESSION_ATTACH,
    /* Adds the client key `key`, with the name `to.path` and the secret `data`, for the target's
     * subtree. It is read-only unless `number` is 0. */
    OP_KEY_ADD,
    /* Removes the target's key of the name `to.path`, and ends its sessions. */
    OP_KEY_REVOKE,
    OP_TYPE_COUNT
};

enum op_flag {
    OP_VERSIONED = 1 << 0, /* only at `version`; an absent rename target is ERROR_BAD_VERSION */
    OP_NULL_DATA = 1 << 1, /* ZooKeeper's null, which is not the same as empty */
    OP_SEQUENTIAL = 1 << 2,
    /* If the name exists, act as OP_SET_DATA on it (OP_OVERWRITE) or leave it be (OP_KEEP). An
     * ephemeral create does so only to an ephemeral of the same session and holder, and only as
     * the first operation. */
    OP_OVERWRITE = 1 << 3,
    OP_KEEP = 1 << 4,
    OP_APPEND = 1 << 5,
    OP_RESIZE = 1 << 6, /* cut the data, or pad it with zeros, to `number` bytes */
    OP_MTIME = 1 << 7,  /* use `mtime` in place of the transaction's time */
    OP_MODE = 1 << 8,
    OP_UID = 1 << 9,
    OP_GID = 1 << 10,
    OP_ONLY_FILE = 1 << 11,      /* unlink; for a create or a write, refuse a directory */
    OP_ONLY_DIRECTORY = 1 << 12, /* rmdir, to which a directory with data is not empty */
    OP_NO_REPLACE = 1 << 13,
    OP_ABSENT = 1 << 14,
    /* Validate the operation, but store it unseen as the hold `draft`, with `data` written at
     * `offset` of what that draft holds so far. The same operation without this flag, with the
     * whole value, publishes it: any operation that names a `draft` drops it, whether or not it
     * succeeds. A versioned draft makes other versioned changes of its node ERROR_BAD_VERSION. The
     * draft of a create that must not find the name taken makes other creates ERROR_NODE_EXISTS. */
    OP_DRAFT = 1 << 15,
    OP_DISCARD = 1 << 16,
    OP_SHARED = 1 << 17,
    OP_NO_WAIT = 1 << 18,
    /* Lock an id whose node is gone. Without this, that works only while others hold or await it.
     */
    OP_DETACHED = 1 << 19,
    OP_MOUNT = 1 << 20,
    /* As in a filesystem, a path may not pass through a file or a link, and a link's target may not
     * be written. Sequential names come after the numbered names that were copied in. */
    OP_PLAIN_PATH = 1 << 21,
    OP_BY_MZXID = 1 << 22, /* with OP_VERSIONED: `version` is the mzxid that the node must have */
    /* ERROR_BAD_VERSION unless the target is the ephemeral `key` of the transaction's session. It
     * can succeed only as the first operation. */
    OP_OWNED = 1 << 23,
    /* With OP_DRAFT: it only takes the name or the version, and its end publishes nothing. */
    OP_RESERVE = 1 << 24,
    OP_RESTART = 1 << 25, /* with OP_DRAFT: forget what the draft holds so far */
    /* A create that keeps the `draft` that it names, as one of the new node's value. */
    OP_EARLY = 1 << 26,
    /* For the create of a protocol client's ephemeral by which a --connect mount locks the file
     * `to.path` beside it. The two kinds of lock do not see each other, so whichever comes second
     * is ERROR_RESERVED. */
    OP_CONTENDS = 1 << 27,
    /* To bring a node back, with OP_CREATE or OP_SET_ACL: `acl` is the whole ACL, and
     * `ownership.mode` is its `bits`. A new node starts at `version`. */
    OP_EXACT = 1 << 30,
};

/* With `base` 0, `path` is absolute. Otherwise it is relative to that node id, and empty for the
 * node itself; the caller's right to reach the base is then taken for granted. */
struct address {
    uint64_t base;
    struct slice path;
};

/* Zero what an operation does not use. */
struct op {
    enum op_type kind;
    uint32_t flags;
    struct address target;
    struct address to;
    struct slice data;
    struct slice acl;
    struct ownership ownership;
    enum node_type type;
    enum node_life life;
    int64_t version;
    int64_t mtime;
    uint64_t number;
    uint64_t key;
    struct holder holder;
    uint64_t draft; /* a hold key */
    uint32_t offset;
    /* If not 0, ERROR_BAD_VERSION also if the target was moved after this zxid, or is to be deleted
     * and is locked. */
    uint64_t since;
};

/* The process that asked through a mount. No rule looks at it: it is logged for the history, which
 * has the user from the identities and the host from the session. */
struct requester {
    uint32_t pid;         /* 0 for none, and then there is no command either */
    struct slice command; /* the kernel's name for the process; any bytes */
};

/* What a member adds to a client mount's transaction. In such a one, "/" and the root's id stand
 * for the top of the key's subtree, and no other node outside that exists. */
struct pass {
    uint64_t key;     /* that the link has proved; 0 in any other transaction */
    uint64_t attempt; /* names the link; only the session's latest may use it */
    uint64_t number;  /* each is applied once, in rising order; 0 for OP_SESSION_ATTACH */
    uint64_t acknowledged;
};

struct txn {
    uint64_t session; /* refused once it has ended or moved; 0 for none */
    struct caller caller;
    const struct op *ops;
    size_t count;
    /* It was logged in format 1. A log is replayed at each start, and must give the tree that it
     * gave before. So a rule that has come since either needs a new flag or field in the operation,
     * or passes over these transactions. Only txn_decode sets this. */
    bool format_1;
    struct requester requester;
    struct pass pass;
};

struct op_result {
    uint64_t id;           /* of the node acted on, or of the session opened */
    uint64_t sequence;     /* the number in a sequential name */
    bool created;          /* a node or session was made, not found */
    bool granted;          /* the lock is held now; otherwise CHANGE_GRANTED will say when */
    struct node_stat stat; /* just after the operation; zero if it left no node */
};

struct result {
    enum error error;
    uint64_t zxid;
    size_t failed; /* on an error, the index of the operation that failed */
    size_t count;  /* without an error, the number of operations; else 0 */
    const struct op_result *ops;
};

/* Of a node's data version and its mzxid, the one that `op->version` is to be compared with. */
static inline int64_t op_version_of(const struct op *op, int32_t version, uint64_t mzxid)
{
    return op->flags & OP_BY_MZXID ? (int64_t)mzxid : version;
}

static inline bool op_stands_alone(const struct op *op)
{
    return op->draft != 0 ||
           (op->kind >= OP_LOCK && (op->kind < OP_DELETE_TREE || op->kind > OP_RAISE_SEQUENCE));
}

void op_encode(struct buffer *bytes, const struct op *op);
void op_decode(struct reader *reader, struct op *op);

/* Appends the transaction. False, with nothing appended, if it is over the limits of one. */
bool txn_encode(struct buffer *bytes, const struct txn *txn);

/* Decodes into `txn`, whose operations are kept in `storage`. False if the bytes are malformed. */
bool txn_decode(struct slice bytes, struct txn *txn, struct buffer *storage);

/* Reads all but `ops`, and leaves the reader at the first of those. */
bool txn_decode_head(struct reader *reader, struct txn *txn);

/* Does it only delete, release or keep sessions going? A full disk still takes these. */
bool txn_is_essential(const struct txn *txn);
