/* ZooKeeper's zoo.cfg, with the dynamic file that it may name and the myid file. */
#pragma once

#include "tools/cli/settings.h"

/* Sets what the file says, and notes the keys that do not apply. */
bool config_file_read(const char *path, struct settings *settings, struct failure *failure);

/* Once the data directory is known: reads its myid unless there is an id already, and takes the
 * client port from that member's own "server.ID" line. */
bool config_file_identify(struct settings *settings, struct failure *failure);
