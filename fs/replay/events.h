/* Turning changes to the tree into jobs for the replay, where someone may be watching. */
#pragma once

#include "fs/request.h"

/* `own` is the call that made the change, or NULL. The zxid is 0 in a change that is made up. */
void events_hear(struct fs *fs, const struct change *change, const struct call *own);

/* Has the node's CREATE raised, if anyone may be watching. */
void events_announce(struct fs *fs, const struct node *node);

/* Tells of whatever differs between `old` and the service's tree, as far as the kernel knows it. */
void events_reload(struct fs *fs, const struct tree *old);
