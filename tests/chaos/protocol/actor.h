/* A protocol client that waits for each reply, moves between members, and records what it does in
 * the format of checker/history.h. */
#pragma once

#include "cluster/zk/client.h"

#define ACTOR_SERVER_LIMIT 9

struct actor {
    /* The owner sets these in a zeroed actor. Server N is member N + 1. */
    const char *name;
    int history;
    uint32_t timeout_ms;
    struct socket_address servers[ACTOR_SERVER_LIMIT];
    size_t server_count;
    /* The module's own. */
    uv_loop_t *loop;
    uv_timer_t timer;
    struct zk_client client;
    struct zk_call call;
    struct zk_message reply;
    struct buffer reply_bytes;
    size_t server;
    bool dialed;
    bool answered;
};

void actor_start(struct actor *actor);
void actor_stop(struct actor *actor);

/* Returns once it is connected, with the same session if that still lives. */
void actor_connect(struct actor *actor);

/* Drops the connection, as if the client had crashed: its ephemerals last until they expire. */
void actor_abandon(struct actor *actor);

/* Drops the connection, and keeps the session for the next. */
void actor_disconnect(struct actor *actor);

void actor_pause(struct actor *actor, uint64_t milliseconds);

/* Never connects, so a round of calls is in one session. The reply is good until the next call. */
const struct zk_message *actor_call(struct actor *actor, struct zk_message request);

/* Records a call, from "WORKLOAD/OBJECT" on. */
void actor_record_call(struct actor *actor, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Records the outcome of the last reply, with this result if it is a success. Returns whether. */
bool actor_record_outcome(struct actor *actor, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
