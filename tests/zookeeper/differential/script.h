/* Random requests that depend on nothing but a seed, so that two servers can be sent the same. */
#pragma once

#include "cluster/zk/codec.h"

/* ZooKeeper 3.8 keeps one kind of watch for each client and path, where 3.9 and quorumfs keep every
 * kind. So one client has only lasting watches, and the others only those that fire once. */
#define CLIENTS 3
#define LASTING_CLIENT 2

struct script {
    unsigned short random[3];
    char root[32]; /* every path is below it */
    /* What the last request points into. */
    struct buffer path;
    struct buffer acl;
    struct buffer operations;
    struct buffer watches[ZK_LIST_COUNT];
};

void script_begin(struct script *script, unsigned seed);
void script_end(struct script *script);

/* From 0 to `count` - 1. */
unsigned script_pick(struct script *script, size_t count);

/* Each is good until the next. */
struct zk_message script_create_root(struct script *script);
struct zk_message script_request(struct script *script, unsigned client);
struct zk_message script_auth(struct script *script);
struct zk_message script_set_watches(struct script *script, unsigned client, uint64_t since);
