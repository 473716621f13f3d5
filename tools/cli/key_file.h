/* The cluster's secret as a file: one line, "quorumfs-key-1:" and 64 hexadecimal digits. */
#pragma once

#include "cluster/peer/key.h"
#include "engine/base/failure.h"

/* Writes a new random key, for its owner's eyes only. Never overwrites a file. */
bool key_file_create(const char *path, struct failure *failure);

bool key_file_read(const char *path, struct cluster_key *key, struct failure *failure);
