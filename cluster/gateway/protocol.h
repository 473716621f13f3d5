/* What a client mount and a member say to each other. docs/clients.md tells the whole exchange.
 * Every message has the same fields, and each type says which it uses. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/limits.h"
#include "engine/session.h"

#define CLIENT_PROTOCOL_VERSION 1
#define CLIENT_MESSAGE_LIMIT (8 * 1024 * 1024)

/* What a client may have unanswered. One request of any size may pass the second limit. */
#define CLIENT_WINDOW_REQUESTS 256
#define CLIENT_WINDOW_BYTES (4 * 1024 * 1024)
#define CLIENT_QUERIES 16

enum parcel_type {
    /* From the client. HELLO comes first, and nothing more until WELCOME. */
    PARCEL_HELLO,  /* `number` is the protocol's version, and `body` a greeting */
    PARCEL_SUBMIT, /* the transaction `body`, as request `number`; `flag` if it is patient */
    PARCEL_SYNC,   /* barrier `number`; one at a time */
    PARCEL_PING,   /* `number` is the time of sending */
    PARCEL_ASK,    /* query `number`: the superuser if `flag`; counted identities and a question */
    PARCEL_MORE,   /* send the next piece of query `number` */
    PARCEL_FORGET, /* query `number`; every query ends so */

    /* From the member. */
    PARCEL_REFUSAL, /* `body` says why the link closes; `flag` if no other member will differ */
    /* The session is attached as of `zxid`. Of the requests before `number` all results were sent,
     * and no later one will ever be applied. `body` is the session, the cluster and the member. */
    PARCEL_WELCOME,
    PARCEL_MEMBERS, /* `body` is each member's HOST:PORT, counted */
    PARCEL_RESULT,  /* of request `number`; it comes before that request's changes */
    PARCEL_POINT,   /* barrier `number` has passed once the copy has reached `zxid` */
    /* The session lasts a timeout from the ping `number`. `body`, if any, is how many clients the
     * member has. */
    PARCEL_PONG,
    PARCEL_ANEW,    /* a whole copy is coming, and the changes from here on belong to that */
    PARCEL_PIECE,   /* of the whole copy, which is an answer as in history/answer.h */
    PARCEL_CHANGES, /* more bytes of the feed */
    PARCEL_THROUGH, /* all changes up to `zxid` were sent */
    PARCEL_ANSWER,  /* a piece of query `number`, or with no `body` its end */
    PARCEL_TYPE_COUNT
};

struct parcel {
    enum parcel_type type;
    bool flag;
    uint64_t number;
    uint64_t acknowledged; /* in SUBMIT: the client has the results up to this number */
    uint64_t zxid;
    struct slice body;
};

/* Appends all but the body, which follows it as it is. */
void parcel_encode_head(struct buffer *bytes, const struct parcel *parcel);
bool parcel_decode(struct slice bytes, struct parcel *parcel);

struct client_greeting {
    uint64_t session; /* to resume, or 0 */
    struct slice password;
    uint64_t attempt; /* greater than in every earlier greeting for that session */
    bool restarted;   /* this process has sent no request yet */
    uint32_t timeout_ms;
    struct slice host;
    /* Of the client's copy, or 0 if it has none. */
    uint64_t cluster;
    uint64_t zxid;
};

void client_greeting_encode(struct buffer *bytes, const struct client_greeting *greeting);
bool client_greeting_decode(struct slice bytes, struct client_greeting *greeting);
