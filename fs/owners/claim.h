/* Claims: which local process stands behind each ephemeral and granted lock of the mount's session.
 * They are taken from the tree, so they are the same for a new hold and after a restart. When the
 * process exits, its holds are released. When the session is lost, its claims stay behind as lost,
 * and those are what fence.h goes by. */
#pragma once

#include "engine/change.h"
#include "fs/call.h"
#include "fs/owners/process.h"
#include "fs/owners/record.h"

struct claim {
    struct record record;
    uint32_t slot;
    bool lost;
    bool releasing; /* its lock's release is on its way, so the process's exit need send none */
    struct process *process;
    struct list of_process;
    struct table_link by_key;
};

struct claims {
    struct table by_key;
    size_t lost;
    uint64_t fences; /* that have begun since the start */
    uint64_t ending; /* the session whose holds are being ended */
    struct record_file file;
};

bool claims_start(struct fs *fs, struct failure *failure);

/* Keeps the records, for the next start. */
void claims_stop(struct fs *fs);

/* Does nothing unless it is an ephemeral, the draft of one, or a granted lock, in the mount's
 * session. Takes NULL. */
void claims_adopt(struct fs *fs, const struct hold *hold);

/* The caller is about to release the hold, and will see that through. */
void claims_note_release(struct fs *fs, uint64_t key);

void claims_hear(struct fs *fs, const struct change *change);

/* Matches the claims to the tree, after the session or the whole tree has changed. */
void claims_review(struct fs *fs);

/* Releases some of what it holds. False if there is more. */
bool claims_end_process(struct process *process);

void claims_pass_on(struct process *process, struct process *heir);

/* Lifts the process's fence, if it has one. `why` is for the log. */
void claims_drop_lost(struct process *process, const char *why);

/* Is `node` an ephemeral of this mount's session and that holder? */
bool claims_own_ephemeral(const struct fs *fs, uint64_t node, struct holder holder);

/* Makes `op` succeed only on an ephemeral that the caller or one of its ancestors owns, or that the
 * owner in `flags` does. `node` is what its target is now, or NULL. Without @ephemeral it does
 * nothing. */
void claims_guard_op(struct call *call, const struct name_flags *flags, const struct node *node,
                     struct op *op);

/* Does a process that was granted a lock before the mount restarted still live? */
bool claims_inherit_lock(const struct fs *fs);
