/* A client mount's service: a copy of one subtree, kept by a member of the cluster over a link.
 *
 * It has no loop, clock or socket of its own, so many can be driven in one process. In each turn
 * the platform passes on what happened, calls client_flush once, and sleeps until something happens
 * or the returned deadline comes. dialer.h is the real platform, and gateway/ the other end. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/service.h"

/* What a client needs to resume its session, with its locks, after its own restart. */
struct client_session {
    uint64_t id; /* 0 for none */
    char password[SESSION_PASSWORD_BYTES];
};

/* None of these may call back into the client. There is at most one link. */
struct client_platform {
    /* Opens a link, which ends in client_link_down unless the client hangs up first. */
    void (*dial)(struct client_platform *platform, const struct endpoint *member);
    void (*hang_up)(struct client_platform *platform);
    /* Only while the link is up. Queues one message, `head` followed by `body`. */
    void (*send)(struct client_platform *platform, struct slice head, struct slice body);
    /* Keep it for the next start. The session holds nothing yet. */
    void (*remember)(struct client_platform *platform, const struct client_session *session);
    uint64_t (*boot_us)(struct client_platform *platform); /* CLOCK_BOOTTIME, read afresh */
    uint64_t (*random)(struct client_platform *platform);
};

struct client_options {
    const struct endpoint *members; /* where to begin; the others are learnt */
    size_t member_count;
    struct client_session session;
    uint32_t session_timeout_ms;
    const char *host;
    const char *key_name; /* for the status */
};

/* How the first attempts have gone. */
enum client_start {
    CLIENT_STARTING,
    CLIENT_STARTED, /* it is ready, or it goes on trying since no member could be reached */
    CLIENT_REFUSED, /* members answered, and none took the key */
};

struct client;

/* Copies the options. The platform must outlive the client. */
struct client *client_create(const struct client_options *options,
                             struct client_platform *platform);

/* Requests that are not done fail first. */
void client_destroy(struct client *client);

struct service *client_service(struct client *client);
enum client_start client_start(const struct client *client);

/* Both ends have proved that they hold the key. */
void client_link_up(struct client *client);
void client_link_down(struct client *client, const char *why, bool key_refused);

/* One whole message, borrowed. Any bytes are safe. */
void client_receive(struct client *client, struct slice message);

/* More has come of a message that is not yet whole. */
void client_receive_part(struct client *client);

/* Sends this turn's batch and runs the service's callbacks. Returns the boot_us by which to call it
 * again, which may be now. */
uint64_t client_flush(struct client *client);

/* Requests get about 2 s more, and then they and all later ones fail. */
void client_stop(struct client *client);
bool client_is_stopped(const struct client *client);
