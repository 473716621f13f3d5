/* The ZooKeeper port on a real tree, behind a service that commits only when it is told to. Clients
 * are the other ends of socket pairs. The unit tests and the fuzzer share it. */
#pragma once

#include "cluster/zk/port.h"

struct rig {
    uv_loop_t *loop;
    struct tree *tree;
    struct service service;
    struct zk_options options;
    struct zk_server *server; /* NULL once stopped */
    struct list submitted;
    struct request *applying;
};

struct rig_client {
    int fd;
    bool closed; /* by the server */
    struct buffer input;
    size_t taken;
    uint64_t session;
    char password[SESSION_PASSWORD_BYTES];
};

void rig_start(struct rig *rig);
void rig_stop_server(struct rig *rig);

/* Fails what is still submitted, as a service does when it closes, and frees everything. */
void rig_end(struct rig *rig);

/* Applies the oldest submitted request. False if there is none. */
bool rig_commit(struct rig *rig);

/* Applies a change of the superuser's, as if from another member. */
enum error rig_apply(struct rig *rig, struct op op);
void rig_set_role(struct rig *rig, enum service_role role);

/* Connects a zeroed client, or one that was closed, with no handshake. */
void rig_dial(struct rig *rig, struct rig_client *client);

/* Dials, and opens or resumes its session. This commits all that is submitted. */
void rig_connect(struct rig *rig, struct rig_client *client);
void rig_hang_up(struct rig_client *client);

/* Each of these also turns the loop. */
void rig_write(struct rig *rig, struct rig_client *client, struct slice bytes);
void rig_send(struct rig *rig, struct rig_client *client, struct zk_message request);

/* False if no whole frame has come. The body is good until the next call. */
bool rig_receive(struct rig *rig, struct rig_client *client, struct slice *body);
