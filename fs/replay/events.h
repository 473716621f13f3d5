/* Turning changes to the tree into jobs for the process that raises inotify events. A change that
 * nobody on this host can be watching makes no job. */
#pragma once

#include "fs/request.h"

/* `own` is the call that made the change, or NULL. The zxid is 0 in a change that is made up. */
void events_hear(struct fs *fs, const struct change *change, const struct call *own);

/* Queues a job for each replay_kind whose bit is in `kinds`, if anyone may be watching the node. */
void events_queue(struct fs *fs, const struct node *node, unsigned kinds);

/* Tells of whatever differs between `old` and the service's tree, as far as the kernel knows it. */
void events_reload(struct fs *fs, const struct tree *old);
