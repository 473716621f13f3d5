/* Names as the mount spells them. A spelling is a real name and any flags, such as "job@ephemeral".
 * A real name that would read as a flag or a reserved name is shown with a trailing "@". */
#pragma once

#include "engine/base/buffer.h"
#include "engine/txn.h"

#define NAME_OF_DATA ".data"

enum name_flag {
    NAME_EPHEMERAL = 1 << 0,
    NAME_SEQ = 1 << 1,
    NAME_LAST = 1 << 2,
    NAME_VERSION = 1 << 3, /* @version= or @mzxid= */
    NAME_TTL = 1 << 4,
    NAME_CONTAINER = 1 << 5,
    NAME_DIR = 1 << 6,
};

enum name_kind {
    NAME_NODE,
    NAME_DATA,    /* a directory's own data */
    NAME_CONTROL, /* the directory of the control files */
};

#define NAME_OWNER_CALLER 0
#define NAME_OWNER_MOUNT UINT32_MAX

/* Everything that a spelling says besides the real name. */
struct name_flags {
    uint32_t set;    /* of enum name_flag */
    uint32_t owner;  /* with NAME_EPHEMERAL: a pid, or one of the two above */
    int64_t version; /* with NAME_VERSION: the data version that the node must have, or its mzxid */
    bool by_mzxid;
    uint64_t ttl_ms;
};

struct name {
    enum name_kind kind;
    struct slice real; /* points into the spelling */
    struct name_flags flags;
    bool misspelt; /* `real` nearly spells a flag, so no new node may take it */
};

/* Reads one path component. Returns 0, or EINVAL for a flag with a bad value, or flags that repeat
 * or contradict each other. Whether the real name is legal is left to the engine. */
int name_parse(struct slice spelling, bool in_root, struct name *name);

/* Makes `op` depend on the name's @version or @mzxid, if it has one. */
void name_guard_op(const struct name_flags *flags, struct op *op);

/* Appends the spelling, without flags, of the real name `real`. A NUL follows it, which the
 * buffer's length does not count. */
void name_show(struct buffer *spelling, struct slice real, bool in_root);
