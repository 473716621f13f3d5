#include "cluster/zab/members.h"

#include <inttypes.h>
#include <stdio.h>

#include "cluster/net/endpoint.h"

enum {
    FLAG_OBSERVER = 1,
    FLAG_LEAVING = 2,
    FLAG_SEATED = 4,
    FLAG_ALL = 7
};

/* Where the id is, or would go. */
static size_t place_of(const struct members *members, uint32_t id)
{
    size_t place = 0;
    while (place < members->count && members->list[place].id < id)
        place++;
    return place;
}

const struct member *members_find(const struct members *members, uint32_t id)
{
    size_t place = place_of(members, id);
    return place < members->count && members->list[place].id == id ? &members->list[place] : NULL;
}

bool members_put(struct members *members, const struct member *member)
{
    size_t place = place_of(members, member->id);
    struct member *at = members->list + place;
    if (members_find(members, member->id) == NULL) {
        if (members->count == MEMBERS_LIMIT)
            return false;
        memmove(at + 1, at, (members->count++ - place) * sizeof *at);
    }
    *at = *member;
    return true;
}

void members_remove(struct members *members, uint32_t id)
{
    if (members_find(members, id) == NULL)
        return;
    size_t place = place_of(members, id);
    struct member *at = members->list + place;
    memmove(at, at + 1, (--members->count - place) * sizeof *at);
}

size_t members_voters(const struct members *members)
{
    size_t voters = 0;
    for (size_t i = 0; i < members->count; i++)
        voters += !members->list[i].observer && !members->list[i].leaving;
    return voters;
}

size_t members_seats(const struct members *members)
{
    size_t seats = 0;
    for (size_t i = 0; i < members->count; i++)
        seats += members->list[i].seated;
    return seats;
}

bool members_check_addresses(const struct members *members, struct failure *failure)
{
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        for (const struct member *other = members->list; other < member; other++)
            if (strcmp(other->address, member->address) == 0)
                return failure_set(failure, "members %u and %u are both at %s; give each its own",
                                   other->id, member->id, member->address);
    }
    return true;
}

bool members_parse_id(struct slice text, uint32_t *id, struct failure *failure)
{
    uint64_t number = 0;
    if (!slice_to_number(slice_trim(text), UINT32_MAX, &number) || number == 0)
        return failure_set(failure, "'%.*s' is not a member id; use a number from 1 up",
                           SLICE_FORMAT(text));
    *id = (uint32_t)number;
    return true;
}

/* What follows the address: "[PORT][:ROLE]". */
static bool parse_role(struct slice rest, struct member *member, struct failure *failure)
{
    struct slice after_port = rest;
    uint64_t port = 0;
    if (slice_to_number(slice_cut(&after_port, ':'), UINT16_MAX, &port)) {
        member->election_port = (uint16_t)port;
        rest = after_port;
    }
    member->observer = slice_is(rest, "observer");
    if (member->observer || rest.length == 0 || slice_is(rest, "participant"))
        return true;
    return failure_set(failure, "member %u has '%.*s' after its address; only :observer may follow",
                       member->id, SLICE_FORMAT(rest));
}

static bool parse_member(struct slice text, struct member *member, struct failure *failure)
{
    struct slice rest = text;
    struct slice name = slice_cut(&rest, '=');
    if (rest.length == 0)
        return failure_set(failure, "'%.*s' is not a member; write ID=HOST:PORT",
                           SLICE_FORMAT(text));
    struct slice after_prefix = name;
    if (slice_is(slice_cut(&after_prefix, '.'), "server"))
        name = after_prefix;
    struct slice server = slice_trim(slice_cut(&rest, ';'));
    struct slice client = slice_trim(rest);

    struct endpoint endpoint;
    if (!members_parse_id(name, &member->id, failure) ||
        !endpoint_take(&server, NULL, &endpoint, failure) || !parse_role(server, member, failure))
        return false;
    snprintf(member->address, sizeof member->address, "%s", endpoint_text(&endpoint).text);
    if (client.length == 0)
        return true;
    if (!endpoint_parse(client, "0.0.0.0", &endpoint, failure))
        return false;
    snprintf(member->client_address, sizeof member->client_address, "%s",
             endpoint_text(&endpoint).text);
    return true;
}

bool members_parse(struct members *members, struct slice text, struct failure *failure)
{
    while (text.length > 0) {
        struct slice item = slice_trim(slice_cut(&text, ','));
        struct member member = {0};
        if (item.length == 0)
            continue;
        if (!parse_member(item, &member, failure))
            return false;
        if (members_find(members, member.id) != NULL)
            return failure_set(failure, "member %u is listed twice", member.id);
        if (!members_put(members, &member))
            return failure_set(failure, "a cluster has at most %d members", MEMBERS_LIMIT);
    }
    return members_check_addresses(members, failure);
}

void members_format(struct buffer *text, const struct members *members, uint64_t version)
{
    size_t start = text->length;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        const char *port = strrchr(member->address, ':');
        if (port == NULL)
            continue;
        /* Clients' parsers insist on a second port. */
        buffer_printf(text, "server.%u=%s", member->id, member->address);
        if (member->election_port != 0)
            buffer_printf(text, ":%u", member->election_port);
        else
            buffer_printf(text, "%s", port);
        buffer_printf(text, ":%s%s%s\n", member->seated ? "participant" : "observer",
                      member->client_address[0] != '\0' ? ";" : "", member->client_address);
    }
    if (text->length > start)
        buffer_printf(text, "version=%" PRIx64, version);
}

void members_encode(struct buffer *bytes, const struct members *members)
{
    buffer_put_varint(bytes, members->count);
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        buffer_put_varint(bytes, member->id);
        buffer_put_varint(bytes, (member->observer ? FLAG_OBSERVER : 0U) |
                                     (member->leaving ? FLAG_LEAVING : 0U) |
                                     (member->seated ? FLAG_SEATED : 0U));
        buffer_put_u64(bytes, member->disk);
        buffer_put_counted(bytes, slice_text(member->address));
        buffer_put_varint(bytes, member->election_port);
        buffer_put_counted(bytes, slice_text(member->client_address));
    }
}

static void decode_address(struct reader *reader, char address[MEMBER_ADDRESS_BYTES])
{
    struct slice text = reader_take(reader, reader_bounded(reader, MEMBER_ADDRESS_BYTES - 1));
    *slice_copy(address, text) = '\0';
}

void members_decode(struct reader *reader, struct members *members)
{
    members->count = reader_bounded(reader, MEMBERS_LIMIT);
    for (size_t i = 0; i < members->count; i++) {
        struct member *member = &members->list[i];
        member->id = reader_bounded(reader, UINT32_MAX);
        if (member->id <= (i > 0 ? members->list[i - 1].id : 0))
            reader_fail(reader);
        uint32_t flags = reader_bounded(reader, FLAG_ALL);
        member->observer = flags & FLAG_OBSERVER;
        member->leaving = flags & FLAG_LEAVING;
        member->seated = flags & FLAG_SEATED;
        member->disk = reader_u64(reader);
        decode_address(reader, member->address);
        member->election_port = (uint16_t)reader_bounded(reader, UINT16_MAX);
        decode_address(reader, member->client_address);
    }
}
