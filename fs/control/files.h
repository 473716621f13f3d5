/* The files of DIR/.quorumfs/ that have a module of their own. */
#pragma once

#include "fs/control/file.h"

extern const struct control_file changes_file;
extern const struct control_file history_file;
extern const struct control_file stage_file;
extern const struct control_file txn_file;
