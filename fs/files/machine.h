/* The life of an open file, as a state machine: an event goes in, and an action comes out. It does
 * no I/O and reads no clock. The rest of this folder turns the kernel's requests into events, and
 * actions into transactions.
 *
 * The state says what the open file would do to the file's value:
 *
 *    open(O_TRUNC)                                     any other open
 *         │                                                  │
 *         ▼    write     ┌─────────┐        write            ▼
 *      EMPTIED ────────► │ WRITTEN │ ◄──────────────────── CLEAN ◄─────┐
 *       │   │            │         │ ────────────────────►  ▲ │        │
 *       │   │            └─────────┘  commit: close, fsync, │ │ fence  │ a lock is
 *       │   │              ▲     │    lock, unlock, rename  │ ▼        │ granted
 *       │   └──────────────│─────│──────────────────────────┘ BARRED ──┤
 *       │   close, fsync   │     │                                     │
 *       ▼                  │     │ a write or a commit fails,          │
 *     BLANK ───────────────┘     │ a writer is killed, a fence         │
 *                  write         └───────────────────────────► LOST ───┘
 *
 *   CLEAN    Nothing is waiting. A write changes the file's value in place.
 *   EMPTIED  The truncation is waiting, and others still see the old value. It can be LOST too.
 *   BLANK    The truncation has been carried out or dropped. A write starts from nothing.
 *   WRITTEN  A new value is waiting, which only the writer sees.
 *   LOST     What was waiting will never be stored. Writes, close and rename fail with `failure`.
 *   BARRED   Nothing was waiting when its process was fenced. Writes fail with `failure`.
 *
 * Beside that it knows whether a new file is in the tree yet (file_place), and what the cluster
 * holds for it unseen (file_draft). In every state:
 *
 * - At most one action is under way, and only its outcome or news from elsewhere may come
 * meanwhile.
 * - No action but FILE_DO_COMMIT and FILE_DO_APPEND shows anyone a written byte.
 * - A write whose caller will not hear of an error from close is in a draft before it returns.
 * - A LOST or BARRED file has no draft, and stores nothing. */
#pragma once

#include <stdbool.h>

enum file_state {
    FILE_CLEAN,
    FILE_EMPTIED,
    FILE_BLANK,
    FILE_WRITTEN,
    FILE_LOST,
    FILE_BARRED,
};

enum file_place {
    FILE_UNBORN,  /* this open file has still to make it */
    FILE_EARLY,   /* it was made empty, ahead of its value, and only because that took long */
    FILE_BY_NAME, /* nothing is stored yet; a whole value goes to whatever has the name by then */
    FILE_BY_NODE, /* values go to the node, wherever that is moved */
};

enum file_draft {
    FILE_NO_DRAFT,
    FILE_CLAIMED, /* the name or the version is taken, so that rivals lose */
    FILE_DRAFTED, /* what was written is stored too, and appears even if the mount dies */
};

/* What the open said, and for the last two what has happened since. */
enum file_trait {
    FILE_OF_SHELL = 1 << 0, /* its opener ignores errors from close */
    FILE_EXCLUSIVE = 1 << 1,
    FILE_APPENDING = 1 << 2,
    FILE_GUARDED = 1 << 3, /* by a flag such as @version */
    FILE_EPHEMERAL = 1 << 4,
    FILE_SEQUENTIAL = 1 << 5,
    FILE_FENCED = 1 << 6,    /* its opener is, and may only take a lock through it */
    FILE_OUTPUT = 1 << 7,    /* it is a command's standard output, and so no file to lock */
    FILE_ABANDONED = 1 << 8, /* a child of the opener was killed before anything was written */
};

enum file_event {
    /* Calls. None may come while an action is under way. */
    FILE_ON_CREATE,
    FILE_ON_WRITE,
    FILE_ON_INHERITED_WRITE, /* by another process than the opener */
    FILE_ON_APPEND,
    FILE_ON_RESIZE,
    FILE_ON_SET_TIME,
    FILE_ON_SYNC,
    FILE_ON_LOCK,
    FILE_ON_UNLOCK,
    FILE_ON_PUBLISH, /* a call by name, such as rename, is to act on what was written */
    FILE_ON_CLOSE,   /* the opener's last, or the last of all */
    FILE_ON_WRITER_KILLED,
    FILE_ON_CHILD_KILLED, /* a child of the opener that has not written */
    FILE_ON_LINGER,       /* it has been open for EARLY_BIRTH_MS */
    FILE_ON_OVERDUE,      /* and for CLAIM_MS, or it is being opened a second time */

    /* The outcome of the action that is under way. A failure goes to machine_fail. */
    FILE_ON_STORED,

    /* News, which may come at any time and needs no action. */
    FILE_ON_BORN,     /* the file is in the tree, by whichever open file */
    FILE_ON_FOLLOW,   /* the node was renamed or changed here, or turned out to be another's */
    FILE_ON_UNLINK,   /* of the unborn file */
    FILE_ON_OUTDATED, /* another write has carried out the truncation, or overtaken it */
    FILE_ON_REDIRECT, /* the opener has made it its standard output */
    FILE_ON_FENCE,
    FILE_ON_LOCK_GRANTED,
    FILE_EVENT_COUNT
};

enum file_action {
    FILE_DO_NOTHING,
    FILE_DO_REFUSE,        /* answer with `failure` */
    FILE_DO_RETRACT,       /* delete the early file, unless someone has used it */
    FILE_DO_RELEASE_DRAFT, /* let the cluster publish the draft when it can */

    /* Each of these stays under way until its outcome. */
    FILE_DO_CLAIM,   /* take the name unseen; if the mount dies, the file appears empty */
    FILE_DO_RESERVE, /* take the name or the version unseen; if the mount dies, nothing appears */
    FILE_DO_DRAFT,
    FILE_DO_BIRTH,       /* make the file, empty, unless it exists by now */
    FILE_DO_EARLY_BIRTH, /* the same, though nobody has asked for it */
    FILE_DO_COMMIT,
    FILE_DO_APPEND,
};

/* Set `traits`, `place`, and `state` to FILE_CLEAN or FILE_EMPTIED, and zero the rest. From then on
 * only these functions change it. When `draft` goes back to FILE_NO_DRAFT, discard what the cluster
 * still has of it. */
struct file_machine {
    unsigned traits;
    enum file_state state;
    enum file_place place;
    enum file_draft draft;
    enum file_action doing;
    int failure; /* an errno */
};

enum file_action machine_step(struct file_machine *file, enum file_event event);

/* The action under way has failed, or with none under way a write was refused. */
enum file_action machine_fail(struct file_machine *file, int error);

/* Does the error say only that the cluster could not take the action just now? */
bool machine_error_is_passing(int error);

/* Does the writer see another value than everyone else? */
static inline bool machine_has_value(const struct file_machine *file)
{
    return file->state == FILE_EMPTIED || file->state == FILE_WRITTEN;
}

/* Would a close store anything? */
static inline bool machine_owes(const struct file_machine *file)
{
    return machine_has_value(file) || (file->state == FILE_CLEAN && file->place == FILE_UNBORN);
}

/* Has a command that has written nothing yet left an empty file, which goes if it is killed? */
static inline bool machine_awaits_output(const struct file_machine *file)
{
    return file->state == FILE_BLANK && file->place == FILE_EARLY && (file->traits & FILE_OUTPUT);
}

/* Does it matter who closes the file, and how? */
static inline bool machine_minds_close(const struct file_machine *file)
{
    return machine_owes(file) || machine_awaits_output(file);
}
