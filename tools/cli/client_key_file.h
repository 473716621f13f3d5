/* A client key as a file: one line, "quorumfs-client-key-1:ID:SECRET:ACCESS:NAME". The members go
 * by the first two, in hexadecimal. ACCESS, "rw" or "ro", and NAME are for the client to show. */
#pragma once

#include "cluster/peer/key.h"
#include "engine/base/failure.h"
#include "engine/limits.h"

struct client_key_file {
    uint64_t id;
    struct cluster_key secret;
    bool read_only;
    char name[LIMIT_KEY_NAME_BYTES + 1];
};

struct secret_digits {
    char text[2 * sizeof(struct cluster_key) + 1];
};

struct secret_digits client_key_digits(const struct client_key_file *key);

/* For its owner's eyes only. Never overwrites a file. */
bool client_key_file_create(const char *path, const struct client_key_file *key,
                            struct failure *failure);

bool client_key_file_read(const char *path, struct client_key_file *key, struct failure *failure);
