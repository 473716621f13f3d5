/* What the subcommands and the files of DIR/.quorumfs/ say to each other. Paths start with "/" at
 * the mount point and are spelled as on the mount. Names hold no control characters, so a path fits
 * at the end of a line. */
#pragma once

#include "engine/limits.h"

#define CONTROL_BACKLOG_BYTES (1024 * 1024) /* of changes that one reader has not taken */
#define CONTROL_TXN_BYTES LIMIT_TXN_BYTES

/* The service's status, as JSON. */
#define CONTROL_STATUS "status"

/* Each open gives "SESSION LEFT TIMEOUT\n": the mount's session in 0x hex, for how many more ms it
 * is sure to last, and its timeout in ms. While the file is open, stopping the mount does not end
 * the session, so the promise holds. */
#define CONTROL_LEASE "lease"

/* Write "SCOPE PATH" once, then read lines of "ZXID EVENT VERSION PATH". The first is EVENT_EXISTS
 * or EVENT_ABSENT. Another of those two stands for changes that were not kept.
 *
 * The request may have more lines, each a path. EVENT_LINKS then tells that a symbolic link on one
 * of those has come, gone or changed. */
#define CONTROL_CHANGES "changes"
#define CONTROL_WATCHED_LINKS 64

#define SCOPE_NODE "node"
#define SCOPE_CHILDREN "children" /* and the node */
#define SCOPE_TREE "tree"

#define EVENT_EXISTS "exists"
#define EVENT_ABSENT "absent"
#define EVENT_CREATED "created"
#define EVENT_CHANGED "changed"
#define EVENT_ATTRIBUTES "attributes"
#define EVENT_DELETED "deleted"
#define EVENT_MOVED_FROM "moved-from"
#define EVENT_MOVED_TO "moved-to"
#define EVENT_LINKS "links"
#define EVENT_NO_VERSION "-" /* the path leads nowhere now */

/* Write one question, in one call, and read its answer: see cluster/history/historian.h. */
#define CONTROL_HISTORY "history"

/* Write TXN_FORMAT as a byte and the umask as a varint, then for each step its verb as a byte and
 * its counted path and argument. The first read commits. It gives "ERRNO STEP\n", then the name of
 * each sequential node that was made, one a line. STEP counts from 1, and is 0 if none is at fault.
 */
#define CONTROL_TXN "txn"
#define TXN_FORMAT 1

enum txn_verb {
    VERB_CHECK,
    VERB_ABSENT,
    VERB_CREATE,
    VERB_WRITE,
    VERB_APPEND,
    VERB_MKDIR,
    VERB_RM,
    VERB_RMDIR,
    VERB_MV,
    VERB_LINK,
    VERB_RMTREE,
    VERB_COUNT
};

/* Write a mark as a byte and then a piece: up to STAGE_PIECE_OPS operations as engine/stage.h has
 * them, with the tree's own paths. A read stages the piece, and after STAGE_LAST commits them all.
 * It gives "ERRNO ERROR OPERATION ZXID\n" in decimal, where ERROR is the engine's and OPERATION
 * counts from 0 over all pieces. */
#define CONTROL_STAGE "stage"
#define STAGE_MORE 1
#define STAGE_LAST 2
#define STAGE_PIECE_OPS 16384
#define STAGE_ANSWER_BYTES 80
