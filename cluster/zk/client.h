/* One client connection to a ZooKeeper server, or to a member's ZooKeeper port: the handshake,
 * pipelined requests, events and pings. Choosing a server, and what to do again after a lost
 * connection, are the owner's.
 *
 * The owner embeds a zeroed client and keeps it until `closed`. To resume the session, connect the
 * same client again, from `closed` or later. No callback runs from inside a call to this module. */
#pragma once

#include "cluster/net/connection.h"
#include "cluster/zk/codec.h"
#include "engine/session.h"

struct zk_client;

/* Messages are good during the call only. */
struct zk_client_handlers {
    /* The session is open, and any SASL is done. May be NULL. */
    void (*connected)(struct zk_client *client);
    /* `mode` is a zk_event_type. Apache ZooKeeper before 3.9 gives a `zxid` of -1. May be NULL. */
    void (*event)(struct zk_client *client, const struct zk_message *event);
    /* Always the last call, after each call's `done`, and may free the client. `why` is NULL if the
     * owner closed it. */
    void (*closed)(struct zk_client *client, const char *why);
};

/* The caller allocates a call, and keeps it until `done`, which is called exactly once and may free
 * or reuse it. If the connection ends first, the reply's code is ZK_CONNECTION_LOSS. */
struct zk_call {
    void (*done)(struct zk_call *call, const struct zk_message *reply);
    /* The client's own. */
    struct list link;
    enum zk_opcode type;
    int32_t xid;
    uint64_t sent_ms;
};

struct zk_client {
    /* For the owner to set before it connects, if it wants TLS or SASL. All are borrowed. */
    SSL_CTX *tls;
    const char *host;  /* whom the server's certificate must name */
    struct slice sasl; /* "USER:PASSWORD"; see zk_login_prepare */
    /* For the owner to read. These outlive a connection. */
    uint64_t session;    /* 0 until one is open, and once the server has said that it expired */
    uint32_t timeout_ms; /* as agreed */
    uint64_t last_zxid;  /* of the last reply */
    /* When the last request or ping that was answered was sent, by clock_boot_ms. */
    uint64_t confirmed_ms;
    bool connected;
    bool expired; /* this is why it closed; the next connection opens a new session */
    bool refused; /* it closed because one side would not accept who the other is */
    struct connection connection;
    /* The module's own. */
    const struct zk_client_handlers *handlers;
    char password[SESSION_PASSWORD_BYTES];
    uv_timer_t timer;
    struct list calls;
    struct zk_call ping;
    struct zk_login *login; /* from the hello until SASL is done */
    struct zk_call token;
    int32_t last_xid;
    uint64_t clock_ms;
    uint64_t clock_turn;
    uint64_t dialed_ms;
    uint64_t heard_ms;
    bool ending;
    char why[128];
};

/* Asks for `timeout_ms`. Gives up on a server that is silent for two thirds of it. */
void zk_client_connect(struct zk_client *client, uv_loop_t *loop,
                       const struct socket_address *address, uint32_t timeout_ms,
                       const struct zk_client_handlers *handlers);

/* Only while `connected`. Copies the request, and chooses its xid. What is asked in one turn of the
 * loop leaves in one system call. Replies come in order, except that Apache ZooKeeper answers
 * ZK_AUTH and ZK_SASL early. */
void zk_client_call(struct zk_client *client, struct zk_call *call,
                    const struct zk_message *request);

/* Drops the connection, and leaves the session to time out: call ZK_CLOSE_SESSION first to end it.
 * Harmless to repeat until `closed`. */
void zk_client_close(struct zk_client *client);
