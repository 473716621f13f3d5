/* empty_server DIRECTORY PORT PORT PORT
 * What messages and syncs alone cost: three processes that speak ZooKeeper's protocol on loopback,
 * with no tree, sessions, TLS or elections. A read is answered at once, with 100 bytes. A setData
 * goes to the first process, which sends it to the others. It is answered once a majority, and the
 * process that was asked, have synced it. They poll while they are busy, as members do. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cluster/zk/codec.h"
#include "engine/base/reader.h"
#include "engine/base/vector.h"
#include "tools/bench/figures.h"

#define MEMBERS 3
#define DESCRIPTORS 256
#define LOG_BYTES (32 << 20)
#define READ_BYTES 65536
#define POLL_NS 400000

enum message {
    FORWARD,
    PROPOSE,
    ACKNOWLEDGE,
    COMMIT
};

/* The replies from `offset` on wait until so many of this process's writes are done. */
struct gate {
    uint64_t writes;
    size_t offset;
};

static struct link {
    struct buffer in, out;
    VECTOR(struct gate) gates;
    int peer; /* its number plus one, or 0 for a client */
    bool greeted;
} links[DESCRIPTORS];

static int self, poller, highest, peers[MEMBERS];
static struct buffer asked, unsynced, syncing;
static uint64_t writes_asked, writes_logged, committed, synced[MEMBERS];
static VECTOR(uint64_t) batches; /* `writes_logged` after each */
static size_t batches_syncing;
static sem_t sync_start;
static int log_file, sync_end;

static void *sync_log(void *unused)
{
    for (size_t at = 0; sem_wait(&sync_start) == 0; at = (at + syncing.length) % (LOG_BYTES / 2)) {
        CHECK(pwrite(log_file, syncing.data, syncing.length, (off_t)at) > 0);
        CHECK(fdatasync(log_file) == 0 && eventfd_write(sync_end, 1) == 0);
    }
    return unused;
}

static void tell(int member, enum message kind, int origin, uint64_t number, struct slice records)
{
    struct buffer *out = &links[peers[member]].out;
    buffer_put_u32(out, (uint32_t)(2 + sizeof number + records.length));
    buffer_put_u8(out, (uint8_t)kind);
    buffer_put_u8(out, (uint8_t)origin);
    buffer_put_u64(out, number);
    buffer_put(out, records);
}

static void append(int origin, uint64_t writes, struct slice records)
{
    for (int member = 1; self == 0 && member < MEMBERS; member++)
        tell(member, PROPOSE, origin, writes, records);
    buffer_put(&unsynced, records);
    if (origin == self)
        writes_logged = writes;
    vector_append(&batches, writes_logged);
}

static void hear_peer(struct slice body)
{
    struct reader reader = reader_of(body);
    enum message kind = reader_u8(&reader);
    int origin = reader_u8(&reader) % MEMBERS;
    uint64_t number = reader_u64(&reader);
    if (kind == ACKNOWLEDGE)
        synced[origin] = number;
    else if (kind == COMMIT)
        committed = number;
    else
        append(origin, number, reader.rest);
}

static void hear_client(struct link *link, struct slice body)
{
    static const char zeros[100];
    struct zk_message message;
    if (!link->greeted) {
        struct zk_hello hello = {.timeout_ms = 30000, .session = 1, .password = {zeros, 16}};
        zk_encode_hello(&link->out, &hello, false);
        link->greeted = true;
        return;
    }
    CHECK(zk_decode_request(body, &message) == ZK_OK);
    if (message.type == ZK_SET_DATA) {
        buffer_put(&asked, body);
        vector_append(&link->gates, ((struct gate){++writes_asked, link->out.length}));
    }
    message.data = slice_of(zeros, sizeof zeros);
    zk_encode_reply(&link->out, &message);
}

static void receive(int descriptor)
{
    struct link *link = &links[descriptor];
    ssize_t count = read(descriptor, buffer_reserve(&link->in, READ_BYTES), READ_BYTES);
    if (count <= 0) {
        close(descriptor);
        link->in.length = link->out.length = link->gates.count = 0;
        link->greeted = false;
        return;
    }
    link->in.length += (size_t)count;
    struct slice rest = buffer_slice(&link->in);
    for (struct slice body; zk_take_frame(&rest, LOG_BYTES, &body) == ZK_FRAME_WHOLE;) {
        if (link->peer != 0)
            hear_peer(body);
        else
            hear_client(link, body);
    }
    buffer_consume(&link->in, link->in.length - rest.length);
}

static void send_ready(int descriptor, uint64_t writes_done)
{
    struct link *link = &links[descriptor];
    struct gate *gates = link->gates.items;
    size_t passed = 0;
    while (passed < link->gates.count && gates[passed].writes <= writes_done)
        passed++;
    size_t ready = passed < link->gates.count ? gates[passed].offset : link->out.length;
    if (ready == 0)
        return;
    (void)!send(descriptor, link->out.data, ready, MSG_NOSIGNAL);
    buffer_consume(&link->out, ready);
    link->gates.count -= passed;
    for (size_t i = 0; i < link->gates.count; i++)
        gates[i] = (struct gate){gates[passed + i].writes, gates[passed + i].offset - ready};
}

static void end_turn(void)
{
    if (asked.length > 0 && self == 0)
        append(self, writes_asked, buffer_slice(&asked));
    else if (asked.length > 0)
        tell(0, FORWARD, self, writes_asked, buffer_slice(&asked));
    asked.length = 0;
    uint64_t majority = MAX(MIN(synced[0], synced[1]), MIN(MAX(synced[0], synced[1]), synced[2]));
    for (int member = 1; self == 0 && majority > committed && member < MEMBERS; member++)
        tell(member, COMMIT, self, majority, slice_text(""));
    committed = MAX(committed, majority);
    uint64_t done = MIN(committed, synced[self]);
    for (int descriptor = 0; descriptor <= highest; descriptor++)
        send_ready(descriptor, done > 0 ? batches.items[done - 1] : 0);
    if (batches_syncing == synced[self] && batches.count > batches_syncing) {
        syncing.length = 0;
        buffer_put(&syncing, buffer_slice(&unsynced));
        unsynced.length = 0;
        batches_syncing = batches.count;
        sem_post(&sync_start);
    }
}

static int watch(int descriptor)
{
    CHECK(descriptor >= 0 && descriptor < DESCRIPTORS);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) == 0);
    highest = MAX(highest, descriptor);
    return descriptor;
}

static _Noreturn void serve(int listener)
{
    for (uint64_t last = 0;;) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, now_ns() - last < POLL_NS ? 0 : -1);
        for (int i = 0; i < count; i++) {
            int descriptor = events[i].data.fd;
            if (descriptor == listener) {
                watch(accept(listener, NULL, NULL));
            } else if (descriptor != sync_end) {
                receive(descriptor);
            } else if (eventfd_read(sync_end, &(eventfd_t){0}) == 0) {
                synced[self] = batches_syncing;
                if (self != 0)
                    tell(0, ACKNOWLEDGE, self, batches_syncing, slice_text(""));
            }
        }
        if (count > 0) {
            end_turn();
            last = now_ns();
        } else {
            sched_yield();
        }
    }
}

/* Written beforehand, as a member's log is, so that a sync has no size to record. */
static void open_log(const char *directory)
{
    static const char zeros[4096];
    log_file = open(directory, O_TMPFILE | O_WRONLY, 0600);
    for (size_t at = 0; at < LOG_BYTES; at += sizeof zeros) {
        if (write(log_file, zeros, sizeof zeros) < 0)
            err(1, "%s", directory);
    }
    pthread_t thread;
    sync_end = watch(eventfd(0, 0));
    CHECK(fsync(log_file) == 0 && sem_init(&sync_start, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, sync_log, NULL) == 0);
}

int main(int count, char **words)
{
    if (count != 2 + MEMBERS)
        errx(2, "usage: empty_server DIRECTORY PORT PORT PORT");
    struct sockaddr_in addresses[MEMBERS];
    int listeners[MEMBERS];
    for (int member = 0; member < MEMBERS; member++) {
        uint16_t port = (uint16_t)strtoul(words[2 + member], NULL, 10);
        addresses[member] = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
        listeners[member] = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(listeners[member] >= 0);
        if (bind(listeners[member], (void *)&addresses[member], sizeof *addresses) != 0 ||
            listen(listeners[member], DESCRIPTORS) != 0)
            err(1, "port %d", port);
    }
    int to_leader[MEMBERS];
    for (int member = 1; member < MEMBERS; member++) {
        to_leader[member] = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(to_leader[member] >= 0);
        CHECK(connect(to_leader[member], (void *)addresses, sizeof *addresses) == 0);
        peers[member] = accept(listeners[0], NULL, NULL);
    }
    for (int member = 1; self == 0 && member < MEMBERS; member++)
        self = fork() == 0 ? member : 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid(); /* the scheduler shares the cores among sessions, and each member has its own */
    poller = epoll_create1(0);
    if (self != 0)
        links[watch(peers[0] = to_leader[self])].peer = 1;
    for (int member = 1; self == 0 && member < MEMBERS; member++)
        links[watch(peers[member])].peer = 1 + member;
    open_log(words[1]);
    serve(watch(listeners[self]));
}
