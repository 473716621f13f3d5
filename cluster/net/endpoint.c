#include "cluster/net/endpoint.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>

static bool is_host(struct slice host, bool bracketed)
{
    for (size_t i = 0; i < host.length; i++) {
        char letter = host.data[i];
        if (!isalnum((unsigned char)letter) &&
            (letter == '\0' || strchr(bracketed ? ":.%-_" : ".-_", letter) == NULL))
            return false;
    }
    return host.length > 0 && host.length <= LIMIT_HOST_BYTES;
}

bool endpoint_take(struct slice *text, const char *default_host, struct endpoint *endpoint,
                   struct failure *failure)
{
    struct slice whole = *text;
    struct slice host;
    bool bracketed = whole.length > 0 && whole.data[0] == '[';
    if (bracketed) {
        slice_cut(text, '[');
        host = slice_cut(text, ']');
        if (slice_cut(text, ':').length > 0)
            host.length = 0;
    } else if (default_host != NULL && whole.length > 0 &&
               memchr(whole.data, ':', whole.length) == NULL) {
        host = slice_text(default_host);
    } else {
        host = slice_cut(text, ':');
    }
    uint64_t port = 0;
    if ((host.data != default_host && !is_host(host, bracketed)) ||
        !slice_to_number(slice_cut(text, ':'), UINT16_MAX, &port) || port == 0)
        return failure_set(failure,
                           "'%.*s' is not %sHOST:PORT or [IPV6]:PORT, with a port of 1 to %u",
                           SLICE_FORMAT(whole), default_host != NULL ? "PORT, " : "", UINT16_MAX);
    *slice_copy(endpoint->host, host) = '\0';
    endpoint->port = (uint16_t)port;
    return true;
}

bool endpoint_parse(struct slice text, const char *default_host, struct endpoint *endpoint,
                    struct failure *failure)
{
    struct slice rest = text;
    if (!endpoint_take(&rest, default_host, endpoint, failure))
        return false;
    if (rest.length > 0 || text.data[text.length - 1] == ':')
        return failure_set(failure, "'%.*s' goes on after its port", SLICE_FORMAT(text));
    return true;
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint)
{
    struct endpoint_text result;
    bool bracketed = strchr(endpoint->host, ':') != NULL;
    snprintf(result.text, sizeof result.text, bracketed ? "[%s]:%u" : "%s:%u", endpoint->host,
             endpoint->port);
    return result;
}

bool endpoint_resolve(const struct endpoint *endpoint, struct socket_addresses *addresses,
                      struct failure *failure)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", endpoint->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                                   .ai_flags = AI_NUMERICSERV | AI_PASSIVE};
    const char *host = strcmp(endpoint->host, ENDPOINT_ANY_HOST) != 0 ? endpoint->host : NULL;
    struct addrinfo *found = NULL;
    int error = getaddrinfo(host, port, &hints, &found);
    addresses->count = 0;
    if (error != 0)
        return failure_set(failure, "cannot resolve '%s': %s", endpoint->host,
                           error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error));
    for (const struct addrinfo *each = found;
         each != NULL && addresses->count < ENDPOINT_ADDRESS_LIMIT; each = each->ai_next) {
        struct socket_address *address = &addresses->items[addresses->count++];
        *address = (struct socket_address){.length = each->ai_addrlen};
        memcpy(&address->storage, each->ai_addr, each->ai_addrlen);
    }
    freeaddrinfo(found);
    return true;
}

struct endpoint endpoint_of_remote(int fd)
{
    struct endpoint endpoint = {.host = "unknown"};
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {.six = {0}};
    socklen_t length = sizeof address;
    if (getpeername(fd, &address.any, &length) != 0)
        return endpoint;
    if (address.any.sa_family == AF_INET) {
        inet_ntop(AF_INET, &address.four.sin_addr, endpoint.host, sizeof endpoint.host);
        endpoint.port = ntohs(address.four.sin_port);
    } else if (address.any.sa_family == AF_INET6) {
        const struct in6_addr *six = &address.six.sin6_addr;
        if (IN6_IS_ADDR_V4MAPPED(six))
            inet_ntop(AF_INET, &six->s6_addr32[3], endpoint.host, sizeof endpoint.host);
        else
            inet_ntop(AF_INET6, six, endpoint.host, sizeof endpoint.host);
        endpoint.port = ntohs(address.six.sin6_port);
    }
    return endpoint;
}
