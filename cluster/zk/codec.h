/* ZooKeeper's wire format, in both directions, for the server and for clients.
 *
 * A frame is a 32-bit length and a body. Encoders append a whole frame. Decoders take a body, are
 * safe on any bytes, allocate nothing, and leave slices that point into it. Like ZooKeeper's, they
 * ignore bytes that follow the last field. */
#pragma once

#include "cluster/zk/protocol.h"
#include "engine/node.h"

#define ZK_LENGTH_BYTES 4

/* Items as they are on the wire. Build one with the zk_put functions below, counting as you go, and
 * take a decoded one apart with the zk_next functions. */
struct zk_list {
    uint32_t count;
    struct slice items;
};

/* The first frame in each direction. In the answer, a `timeout_ms` of 0 means "expired". */
struct zk_hello {
    uint64_t last_zxid; /* from the client only */
    uint32_t timeout_ms;
    uint64_t session; /* 0 asks for a new one */
    struct slice password;
    bool read_only;
    bool ends_early; /* without the byte for `read_only`, as before ZooKeeper 3.4 */
};

enum zk_watch_list {
    ZK_LIST_DATA,
    ZK_LIST_EXISTS,
    ZK_LIST_CHILDREN,
    ZK_LIST_PERSISTENT, /* these two in ZK_SET_WATCHES2 only */
    ZK_LIST_RECURSIVE,
    ZK_LIST_COUNT
};

/* A request, a reply or an event. The table in layout.c says which fields each type has. */
struct zk_message {
    enum zk_opcode type;
    int32_t xid;
    uint64_t zxid;     /* in a reply or an event */
    enum zk_code code; /* in a reply; unless it is ZK_OK, no field below is there */

    bool watch;
    bool null_data;
    int32_t version;
    /* A zk_create_mode, zk_watch_mode, zk_watcher_type or zk_event_type, or the count that answers
     * ZK_GET_ALL_CHILDREN_NUMBER. */
    int32_t mode;
    /* A TTL in ms, the zxid that watches were last good at, or the config to change (-1 for any).
     */
    int64_t number;
    struct slice path; /* for ZK_AUTH, the scheme */
    struct slice data;
    /* An ACL, names, identities, or a multi's operations or results. */
    struct zk_list list;
    union {
        struct node_stat stat;
        struct zk_list watches[ZK_LIST_COUNT];
        struct {
            struct slice joining;
            struct slice leaving;
            struct slice members;
        } reconfig;
    };
};

enum zk_framing {
    ZK_FRAME_WHOLE,
    ZK_FRAME_PARTIAL,
    ZK_FRAME_TOO_LONG,
};

/* Takes the first frame off `rest`, if it is whole and its body is at most `limit` bytes. */
enum zk_framing zk_take_frame(struct slice *rest, size_t limit, struct slice *body);

void zk_encode_hello(struct buffer *bytes, const struct zk_hello *hello, bool from_client);
bool zk_decode_hello(struct slice body, struct zk_hello *hello, bool from_client);

void zk_encode_request(struct buffer *bytes, const struct zk_message *request);

/* ZK_OK, ZK_UNIMPLEMENTED for a type that is not known, or ZK_MARSHALLING_ERROR. */
enum zk_code zk_decode_request(struct slice body, struct zk_message *request);

/* A reply does not say its type: it has its request's, or ZK_EVENT if its xid is ZK_XID_EVENT. */
void zk_encode_reply(struct buffer *bytes, const struct zk_message *reply);
int32_t zk_reply_xid(struct slice body);
bool zk_decode_reply(struct slice body, enum zk_opcode type, struct zk_message *reply);

/* Items of lists. An identity is two strings: its scheme and its name. */
void zk_put_string(struct buffer *items, struct slice text);
void zk_put_acl_entry(struct buffer *items, struct acl_entry entry);
void zk_put_operation(struct buffer *items, const struct zk_message *request);
void zk_put_result(struct buffer *items, const struct zk_message *reply);

/* Each takes the first item off `items`, or returns false at their end. When a ZK_MULTI fails, its
 * own code is ZK_OK, and every result is a ZK_ERROR with a code: ZK_OK before the one that failed.
 */
bool zk_next_string(struct slice *items, struct slice *text);
bool zk_next_acl_entry(struct slice *items, struct acl_entry *entry);
bool zk_next_operation(struct slice *items, struct zk_message *request);
bool zk_next_result(struct slice *items, struct zk_message *reply);

/* Between the engine's ACL entries and the wire's. The list is good until `storage` is written. */
struct zk_list zk_acl_to_wire(struct buffer *storage, struct slice entries);
void zk_acl_from_wire(struct buffer *entries, struct zk_list acl);
