/* ZooKeeper's zoo.cfg, with the dynamic file that it may name and the myid file. */
#pragma once

#include "tools/cli/settings.h"

enum peer_type {
    PEER_TYPE_UNSAID,
    PEER_TYPE_PARTICIPANT,
    PEER_TYPE_OBSERVER,
};

/* What a file says that can be used only once this member's id is known. Zero it first. */
struct config_file {
    enum peer_type peer_type;
    size_t servers;
    struct {
        uint32_t id;
        struct endpoint secure;
    } server[MEMBERS_LIMIT];
};

/* Sets what the file says, and notes the keys that do not apply. */
bool config_file_read(struct config_file *file, const char *path, struct settings *settings,
                      struct failure *failure);

/* Once the data directory is known: reads its myid unless there is an id already, and takes the
 * client ports from that member's own "server.ID" line. */
bool config_file_identify(const struct config_file *file, struct settings *settings,
                          struct failure *failure);
