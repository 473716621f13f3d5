#include "engine/acl/scheme.h"

#include <arpa/inet.h>

struct network {
    uint8_t bytes[16];
    uint64_t bits; /* of the address */
    uint64_t prefix;
};

/* "ADDRESS" or "ADDRESS/BITS". */
static bool parse_network(struct slice text, struct network *network)
{
    size_t length = text.length;
    struct slice address = slice_cut(&text, '/');
    char copy[INET6_ADDRSTRLEN] = "";
    if (address.length >= sizeof copy)
        return false;
    slice_copy(copy, address);
    bool six = strchr(copy, ':') != NULL;
    network->bits = six ? 128 : 32;
    network->prefix = network->bits;
    return inet_pton(six ? AF_INET6 : AF_INET, copy, network->bytes) == 1 &&
           (address.length == length || slice_to_number(text, network->bits, &network->prefix));
}

static bool network_contains(struct slice network_text, struct slice address_text)
{
    struct network network;
    struct network address;
    if (!parse_network(network_text, &network) || !parse_network(address_text, &address) ||
        network.bits != address.bits)
        return false;
    size_t whole = network.prefix / 8;
    unsigned part = network.prefix % 8;
    return memcmp(network.bytes, address.bytes, whole) == 0 &&
           (part == 0 || (network.bytes[whole] ^ address.bytes[whole]) >> (8 - part) == 0);
}

bool scheme_number(struct slice id, uint32_t *number)
{
    /* One spelling for each number, since ids are compared as text. */
    uint64_t value;
    if (!slice_to_number(id, ACL_NOBODY - 1, &value) || (id.length > 1 && id.data[0] == '0'))
        return false;
    *number = (uint32_t)value;
    return true;
}

bool scheme_is_valid(struct acl_entry entry)
{
    if (entry.id.length > 0 && memchr(entry.id.data, '\0', entry.id.length) != NULL)
        return false;
    if (slice_is(entry.scheme, "auth"))
        return true;
    if (slice_is(entry.scheme, "world"))
        return slice_is(entry.id, "anyone");
    if (slice_is(entry.scheme, "uid") || slice_is(entry.scheme, "gid"))
        return scheme_number(entry.id, &(uint32_t){0});
    if (slice_is(entry.scheme, "ip"))
        return parse_network(entry.id, &(struct network){0});
    if (slice_is(entry.scheme, "digest")) {
        slice_cut(&entry.id, ':');
        return slice_cut(&entry.id, ':').length > 0 && entry.id.length == 0;
    }
    return (slice_is(entry.scheme, "sasl") || slice_is(entry.scheme, "x509")) &&
           entry.id.length > 0;
}

bool scheme_authenticates(struct slice scheme)
{
    return slice_is(scheme, "digest") || slice_is(scheme, "sasl") || slice_is(scheme, "x509") ||
           slice_is(scheme, "uid");
}

bool scheme_is_for_clients(struct slice scheme)
{
    return !slice_is(scheme, "world") && !slice_is(scheme, "uid") && !slice_is(scheme, "gid");
}

static bool id_matches(struct acl_entry entry, struct slice id)
{
    if (slice_is(entry.scheme, "ip"))
        return network_contains(entry.id, id);
    /* As in ZooKeeper, the SASL user "super" stands for every SASL user. */
    return slice_equal(entry.id, id) || (slice_is(entry.scheme, "sasl") && slice_is(id, "super"));
}

bool scheme_matches(struct acl_entry entry, struct slice identities)
{
    struct acl_entry identity;
    while (acl_next(&identities, &identity))
        if (slice_equal(identity.scheme, entry.scheme) && id_matches(entry, identity.id))
            return true;
    return false;
}

bool caller_is(const struct caller *caller, const char *scheme, uint32_t id)
{
    struct slice rest = caller->identities;
    uint32_t number;
    for (struct acl_entry identity; acl_next(&rest, &identity);)
        if (slice_is(identity.scheme, scheme) && scheme_number(identity.id, &number) &&
            number == id)
            return true;
    return false;
}

bool caller_is_client(const struct caller *caller)
{
    struct slice rest = caller->identities;
    for (struct acl_entry identity; acl_next(&rest, &identity);)
        if (slice_is(identity.scheme, "uid"))
            return false;
    return true;
}
