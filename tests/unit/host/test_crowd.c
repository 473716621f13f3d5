/* A crowd of clients that all begin their TLS handshakes with a member at once. */
#include <sys/resource.h>
#include <unistd.h>

#include "cluster/net/tls_pipe.h"
#include "cluster/peer/peers.h"
#include "tests/unit/unit.h"

#define WITHIN_THE_CALLER_LIMIT 400
#define PAST_THE_CALLER_LIMIT 700

static uv_loop_t *loop;
static struct peers *peers;
static struct socket_addresses member;
static struct buffer hello;
static int callers[PAST_THE_CALLER_LIMIT];
static size_t caller_count;
static size_t handshakes;

static enum key_verdict find_key(void *context, uint64_t key_id, struct cluster_key *secret)
{
    (void)context;
    (void)key_id;
    *secret = (struct cluster_key){{'c'}};
    handshakes++;
    return KEY_FOUND;
}

static void record_hello(void)
{
    SSL_CTX *context = cluster_key_context();
    struct key_handshake handshake = {.secret = {{'c'}}, .key_id = 1};
    SSL *tls = cluster_key_session(context, &handshake);
    struct tls_pipe pipe = {0};
    tls_pipe_attach(&pipe, tls);
    SSL_connect(tls);
    hello = pipe.outgoing;
    SSL_free(tls);
    SSL_CTX_free(context);
}

/* Each process has a loopback address of its own, so that copies of this test can run at once. */
static int start_member(void **state)
{
    (void)state;
    static const struct peers_handlers handlers = {.find_client_key = find_key};
    struct peers_options options = {.id = 1,
                                    .listen.port = 12889,
                                    .keys.count = 1,
                                    .patience_ms = 60000,
                                    .handlers = &handlers};
    snprintf(options.listen.host, sizeof options.listen.host, "127.%d.%d.1",
             1 + (getpid() >> 8) % 250, getpid() & 0xff);
    struct failure failure;
    loop = loop_create();
    peers = peers_open(loop, &options, &failure);
    assert_non_null(peers);
    assert_true(endpoint_resolve(&options.listen, &member, &failure));
    record_hello();
    handshakes = 0;
    return 0;
}

static void hang_up_all(void)
{
    while (caller_count > 0)
        close(callers[--caller_count]);
}

static int stop_member(void **state)
{
    (void)state;
    hang_up_all();
    peers_close(peers);
    loop_destroy(loop);
    buffer_free(&hello);
    return 0;
}

static void call(void)
{
    int fd = callers[caller_count++] = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(
        connect(fd, (const struct sockaddr *)&member.items[0].storage, member.items[0].length), 0);
}

static void greet_all(void)
{
    for (size_t i = 0; i < caller_count; i++)
        assert_int_equal(write(callers[i], hello.data, hello.length), hello.length);
}

/* Returns the most that one turn began. */
static size_t await_handshakes(size_t count)
{
    size_t most = 0;
    for (uint64_t give_up = uv_now(loop) + 30000; handshakes < count;) {
        assert_true(uv_now(loop) < give_up);
        size_t before = handshakes;
        uv_run(loop, UV_RUN_ONCE);
        most = handshakes - before > most ? handshakes - before : most;
    }
    return most;
}

static void no_turn_is_given_to_a_whole_crowd(void **state)
{
    (void)state;
    while (caller_count < WITHIN_THE_CALLER_LIMIT) {
        call();
        uv_run(loop, UV_RUN_NOWAIT);
    }
    greet_all();
    assert_in_range(await_handshakes(caller_count), 1, caller_count / 2);
}

static void no_caller_is_pushed_out_before_its_turn(void **state)
{
    (void)state;
    while (caller_count < PAST_THE_CALLER_LIMIT)
        call();
    greet_all();
    await_handshakes(caller_count);
}

static void callers_that_gave_up_cost_no_handshake(void **state)
{
    (void)state;
    while (caller_count < 10)
        call();
    greet_all();
    hang_up_all();
    call();
    greet_all();
    await_handshakes(1);
    for (int i = 0; i < 20; i++)
        uv_run(loop, UV_RUN_NOWAIT);
    assert_int_equal(handshakes, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_member, stop_member)

int main(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    const struct CMUnitTest tests[] = {
        TEST(no_turn_is_given_to_a_whole_crowd),
        TEST(no_caller_is_pushed_out_before_its_turn),
        TEST(callers_that_gave_up_cost_no_handshake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
