/* Who is in the cluster: a plain value, with its text forms and its encoding. */
#pragma once

#include "cluster/net/endpoint.h"
#include "engine/base/buffer.h"
#include "engine/base/failure.h"
#include "engine/base/reader.h"

#define MEMBERS_LIMIT 32         /* voters and observers together */
#define MEMBER_ADDRESS_BYTES 264 /* a host name, a colon, a port and a NUL */

/* ZooKeeper allows a server 0, but here 0 means "nobody". So an id of 0 is read as this one, which
 * is just past the ids that ZooKeeper's manual allows. */
#define MEMBER_ID_FOR_ZERO 256

struct member {
    uint32_t id;   /* not 0 */
    bool observer; /* as the operator asked; `seated` follows in its own time */
    char address[MEMBER_ADDRESS_BYTES]; /* "HOST:PORT" or "[IPv6]:PORT"; empty on one host */
    /* From ZooKeeper's form. They are only shown again, in /zookeeper/config. */
    uint16_t election_port;
    char client_address[MEMBER_ADDRESS_BYTES];
    /* The leader's own. */
    bool leaving;
    bool seated;   /* it counts towards the size of a majority */
    uint64_t disk; /* whose word counts for the seat; 0 while the seat is vacant */
};

struct members {
    size_t count;
    struct member list[MEMBERS_LIMIT]; /* by rising id */
};

/* NULL if there is none. */
const struct member *members_find(const struct members *members, uint32_t id);

/* Adds the member, or replaces the one with its id. False if there is no room. */
bool members_put(struct members *members, const struct member *member);
void members_remove(struct members *members, uint32_t id);

/* How many are to vote once every change has been made, and how many seats there are now. */
size_t members_voters(const struct members *members);
size_t members_seats(const struct members *members);

/* As members_put, but a repeated id or address is an error. */
bool members_add(struct members *members, const struct member *member, struct failure *failure);

/* Reads "ID=HOST:PORT[:observer]", or ZooKeeper's
 * "server.ID=ADDRESS[|ADDRESS...][;PLAIN[;SECURE]]", where an ADDRESS is "HOST:PORT:PORT[:ROLE]"
 * and the client ports are "[HOST:]PORT". The port of `secure` is 0 if there is none. */
bool member_parse(struct slice text, struct member *member, struct endpoint *secure,
                  struct failure *failure);

/* Adds each of a list of those, split at commas. */
bool members_parse(struct members *members, struct slice text, struct failure *failure);
bool members_parse_id(struct slice text, uint32_t *id, struct failure *failure);

/* Clients' parsers insist on a second port that differs from the first, though nothing listens on
 * it. Returns whether the member lacked one. */
bool member_choose_election_port(struct member *member);

/* False if two members have the same address. */
bool members_check_addresses(const struct members *members, struct failure *failure);

/* Appends the text of /zookeeper/config, which is empty on one host, as ZooKeeper's is. */
void members_format(struct buffer *text, const struct members *members, uint64_t version);

void members_encode(struct buffer *bytes, const struct members *members);
void members_decode(struct reader *reader, struct members *members);
