/* relay ADDRESS PORT TARGET-PORT SETTINGS
 * A slow link: passes each TCP connection to ADDRESS:PORT on to ADDRESS:TARGET-PORT, until killed.
 *
 * The file SETTINGS holds "DELAY-MS BYTES-PER-SECOND [ONLY]", and may be replaced at any time. Both
 * numbers count for each direction of each connection, and 0 means none. With the address ONLY,
 * just the connections from or to that address are slow. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/check.h"

#define NS_PER_SECOND 1000000000
#define NS_PER_MS 1000000
#define PACKET_BYTES 8192

static const char *settings_path;
static struct in_addr own_address;

struct settings {
    uint64_t delay_ns;
    uint64_t rate;
};

struct packet {
    uint64_t due_ns;
    char bytes[PACKET_BYTES];
};

/* One direction of a connection. What is on its way waits in the socket pair `line`. */
struct direction {
    struct in_addr caller;
    int from;
    int to;
    int line[2];
    pthread_t sender;
    pthread_t deliverer;
};

static struct settings read_settings(struct in_addr caller)
{
    char text[128] = "";
    FILE *file = fopen(settings_path, "re");
    CHECK(file != NULL && fgets(text, sizeof text, file) != NULL);
    fclose(file);
    char *rest = text;
    struct settings settings = {.delay_ns = strtoull(rest, &rest, 10) * NS_PER_MS};
    settings.rate = strtoull(rest, &rest, 10);
    struct in_addr only;
    bool spared = *rest == ' ' && inet_aton(rest + 1, &only) && only.s_addr != caller.s_addr &&
                  only.s_addr != own_address.s_addr;
    return spared ? (struct settings){0} : settings;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void sleep_until(uint64_t ns)
{
    struct timespec end = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

static void *send_packets(void *context)
{
    struct direction *direction = context;
    struct packet packet;
    ssize_t count = 0;
    while ((count = read(direction->from, packet.bytes, sizeof packet.bytes)) > 0) {
        struct settings settings = read_settings(direction->caller);
        if (settings.rate != 0)
            sleep_until(now_ns() + (uint64_t)count * NS_PER_SECOND / settings.rate);
        packet.due_ns = now_ns() + settings.delay_ns;
        size_t size = sizeof packet.due_ns + (size_t)count;
        if (send(direction->line[0], &packet, size, MSG_NOSIGNAL) < 0)
            break;
    }
    close(direction->line[0]);
    return NULL;
}

static void *deliver_packets(void *context)
{
    struct direction *direction = context;
    struct packet packet;
    ssize_t size = 0;
    while ((size = read(direction->line[1], &packet, sizeof packet)) > 0) {
        sleep_until(packet.due_ns);
        if (send(direction->to, packet.bytes, (size_t)size - sizeof packet.due_ns, MSG_NOSIGNAL) <
            0)
            break;
    }
    close(direction->line[1]);
    shutdown(direction->to, SHUT_RDWR); /* which ends the other direction too */
    return NULL;
}

static void *relay_connection(void *context)
{
    struct direction *both = context;
    for (struct direction *one = both; one < both + 2; one++) {
        setsockopt(one->to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, one->line) == 0);
        CHECK(pthread_create(&one->sender, NULL, send_packets, one) == 0);
        CHECK(pthread_create(&one->deliverer, NULL, deliver_packets, one) == 0);
    }
    for (struct direction *one = both; one < both + 2; one++) {
        pthread_join(one->sender, NULL);
        pthread_join(one->deliverer, NULL);
    }
    close(both->from);
    close(both->to);
    free(both);
    return NULL;
}

static struct sockaddr_in own_port(const char *port)
{
    return (struct sockaddr_in){
        AF_INET, htons((uint16_t)strtoul(port, NULL, 10)), own_address, {0}};
}

int main(int count, char **arguments)
{
    CHECK(count == 5 && inet_aton(arguments[1], &own_address));
    struct sockaddr_in front = own_port(arguments[2]);
    struct sockaddr_in back = own_port(arguments[3]);
    settings_path = arguments[4];
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listener >= 0 && bind(listener, &front, sizeof front) == 0);
    CHECK(listen(listener, SOMAXCONN) == 0);
    for (;;) {
        struct sockaddr_in caller = {0};
        int near = accept(listener, &caller, &(socklen_t){sizeof caller});
        int far = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(near >= 0 && far >= 0);
        if (connect(far, &back, sizeof back) != 0) {
            close(near);
            close(far);
            continue;
        }
        struct direction *both = allocate(2 * sizeof *both);
        both[0] = (struct direction){caller.sin_addr, .from = near, .to = far};
        both[1] = (struct direction){caller.sin_addr, .from = far, .to = near};
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, relay_connection, both) == 0);
        pthread_detach(thread);
    }
}
