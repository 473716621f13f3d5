#include "cluster/zab/members.h"

#include <inttypes.h>
#include <stdio.h>

#include "cluster/base/text.h"

#define ELECTION_PORT_GAP 1000 /* as between ZooKeeper's usual 2888 and 3888 */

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
    if (!slice_to_number(slice_trim(text), UINT32_MAX, &number))
        return failure_set(failure, "'%.*s' is not a member id; use a number from 1 up",
                           SLICE_FORMAT(text));
    *id = number != 0 ? (uint32_t)number : MEMBER_ID_FOR_ZERO;
    return true;
}

bool member_choose_election_port(struct member *member)
{
    const char *colon = strrchr(member->address, ':');
    uint64_t port = 0;
    if (colon == NULL || !slice_to_number(slice_text(colon + 1), UINT16_MAX, &port) ||
        (member->election_port != 0 && member->election_port != port))
        return false;
    bool fits = port + ELECTION_PORT_GAP <= UINT16_MAX;
    member->election_port = (uint16_t)(fits ? port + ELECTION_PORT_GAP : port - ELECTION_PORT_GAP);
    return true;
}

/* "HOST:PORT[:PORT][:ROLE]". Of a member's addresses only the first is kept. */
static bool parse_address(struct slice rest, struct member *member, struct failure *failure)
{
    struct endpoint endpoint;
    if (!endpoint_take(&rest, NULL, &endpoint, failure))
        return false;
    struct slice after_port = rest;
    uint64_t port = 0;
    if (slice_to_number(slice_cut(&after_port, ':'), UINT16_MAX, &port))
        rest = after_port;
    if (member->address[0] == '\0') {
        snprintf(member->address, sizeof member->address, "%s", endpoint_text(&endpoint).text);
        member->election_port = (uint16_t)port;
        member_choose_election_port(member);
    }
    member->observer |= text_lists("observer", rest);
    if (rest.length == 0 || text_lists("observer, participant", rest))
        return true;
    return failure_set(failure, "member %u has '%.*s' after its address; only :observer may follow",
                       member->id, SLICE_FORMAT(rest));
}

static bool parse_client_port(struct slice text, struct endpoint *endpoint, struct failure *failure)
{
    text = slice_trim(text);
    endpoint->port = 0;
    return text.length == 0 || endpoint_parse(text, "0.0.0.0", endpoint, failure);
}

bool member_parse(struct slice text, struct member *member, struct endpoint *secure,
                  struct failure *failure)
{
    struct slice rest = text;
    struct slice name = slice_cut(&rest, '=');
    if (rest.length == 0)
        return failure_set(failure, "'%.*s' is not a member; write ID=HOST:PORT",
                           SLICE_FORMAT(text));
    struct slice after_prefix = name;
    if (slice_is(slice_cut(&after_prefix, '.'), "server"))
        name = after_prefix;
    *member = (struct member){0};
    if (!members_parse_id(name, &member->id, failure))
        return false;
    struct slice addresses = slice_cut(&rest, ';');
    do {
        if (!parse_address(slice_trim(slice_cut(&addresses, '|')), member, failure))
            return false;
    } while (addresses.length > 0);

    struct endpoint plain;
    if (!parse_client_port(slice_cut(&rest, ';'), &plain, failure))
        return false;
    if (plain.port != 0)
        snprintf(member->client_address, sizeof member->client_address, "%s",
                 endpoint_text(&plain).text);
    return parse_client_port(rest, secure, failure);
}

bool members_add(struct members *members, const struct member *member, struct failure *failure)
{
    if (members_find(members, member->id) != NULL)
        return failure_set(failure, "member %u is listed twice", member->id);
    if (!members_put(members, member))
        return failure_set(failure, "a cluster has at most %d members", MEMBERS_LIMIT);
    return members_check_addresses(members, failure);
}

bool members_parse(struct members *members, struct slice text, struct failure *failure)
{
    while (text.length > 0) {
        struct slice item = slice_trim(slice_cut(&text, ','));
        struct member member = {0};
        struct endpoint unused;
        if (item.length > 0 && !(member_parse(item, &member, &unused, failure) &&
                                 members_add(members, &member, failure)))
            return false;
    }
    return true;
}

void members_format(struct buffer *text, const struct members *members, uint64_t version)
{
    size_t start = text->length;
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = &members->list[i];
        const char *port = strrchr(member->address, ':');
        if (port == NULL)
            continue;
        buffer_printf(text, "server.%u=%s", member->id, member->address);
        if (member->election_port != 0)
            buffer_printf(text, ":%u", member->election_port);
        else /* a record of format 1, which must replay to the text that it gave then */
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
