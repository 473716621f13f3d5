/* The ZooKeeper port on a real tree, behind a service that commits only when it is told to. Clients
 * are the other ends of socket pairs. The unit tests and the fuzzer share it. */
#pragma once

#include "cluster/zk/port.h"

struct stage {
    uv_loop_t *loop;
    struct tree *tree;
    struct service service;
    struct zk_options options;
    struct zk_server *server; /* NULL once stopped */
    struct list submitted;
    struct request *applying;
    size_t touches; /* of any session */
};

struct stage_client {
    int fd;
    bool closed; /* by the server */
    struct buffer input;
    size_t taken;
    uint64_t session;
    char password[SESSION_PASSWORD_BYTES];
};

void stage_start(struct stage *stage);
void stage_stop_server(struct stage *stage);

/* Fails what is still submitted, as a service does when it closes, and frees everything. */
void stage_end(struct stage *stage);

/* Applies the oldest submitted request. False if there is none. */
bool stage_commit(struct stage *stage);

/* Applies a change of the superuser's, as if from another member. */
enum error stage_apply(struct stage *stage, struct op op);
void stage_set_role(struct stage *stage, enum service_role role);

/* Connects a zeroed client, or one that was closed, with no handshake. */
void stage_dial(struct stage *stage, struct stage_client *client);

/* Dials, and asks to open or resume its session. */
void stage_greet(struct stage *stage, struct stage_client *client);

/* Greets, and takes the answer. This commits all that is submitted. */
void stage_connect(struct stage *stage, struct stage_client *client);
void stage_hang_up(struct stage_client *client);

/* Each of these also turns the loop. */
void stage_write(struct stage *stage, struct stage_client *client, struct slice bytes);
void stage_send(struct stage *stage, struct stage_client *client, struct zk_message request);

/* False if no whole frame has come. The body is good until the next call. */
bool stage_receive(struct stage *stage, struct stage_client *client, struct slice *body);
