/* The real platform for client.h. It runs the client on a libuv loop, dials members with TLS keyed
 * by the client's key, and keeps the session in a directory for the next start. */
#pragma once

#include "cluster/client/client.h"
#include "cluster/net/loop.h"
#include "cluster/peer/key.h"

struct dialer_options {
    struct client_options client; /* but for `session` */
    uint64_t key_id;
    struct cluster_key secret;
    const char *directory; /* private; must outlive the dialer */
    /* Called once: when the subtree is there or no member can be reached, or else when the members
     * have refused the key. */
    void (*started)(void *context, bool refused);
    void *context;
};

struct dialer;

/* Copies the options. */
struct dialer *dialer_start(uv_loop_t *loop, const struct dialer_options *options);
struct service *dialer_service(struct dialer *dialer);

/* Finishes or fails the requests within about 2 s. */
void dialer_wind_down(struct dialer *dialer);

/* Once it has wound down, closes the service, calls `stopped` and frees itself. */
void dialer_stop(struct dialer *dialer, void (*stopped)(void *context), void *context);
