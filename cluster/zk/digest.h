/* The ids of ZooKeeper's `digest` scheme. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the id, "USER:HASH", that "USER:PASSWORD" proves. False if OpenSSL has no SHA-1. */
bool zk_digest_put_id(struct buffer *id, struct slice credentials);
