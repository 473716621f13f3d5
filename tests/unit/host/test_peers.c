/* Several members' links on one loop, over loopback. */
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/peer/hello.h"
#include "cluster/peer/peers.h"
#include "tests/unit/unit.h"

#define MESSAGE_LIMIT (8 * 1024 * 1024)
#define PORT 12888
#define AWAIT(condition)                                                \
    for (uint64_t give_up = uv_now(loop) + 30000; !(condition); turn()) \
    assert_true(uv_now(loop) < give_up)

struct party {
    struct peers *peers;
    uint64_t cluster;
    unsigned ups[4];
    unsigned downs[4];
    size_t messages;
    size_t parts;
    struct buffer received;
};

static uv_loop_t *loop;
static struct party parties[4];
static struct buffer log_text;

static void turn(void)
{
    uv_run(loop, UV_RUN_ONCE);
}

static void keep_log(enum report_level level, const char *line)
{
    (void)level;
    buffer_printf(&log_text, "%s\n", line);
}

static unsigned times_logged(const char *text)
{
    unsigned times = 0;
    for (const char *at = log_text.data; at != NULL && (at = strstr(at, text)) != NULL; at++)
        times++;
    return times;
}

static uint64_t cluster_of(void *context)
{
    return ((struct party *)context)->cluster;
}

static void on_up(void *context, uint32_t member)
{
    struct party *party = context;
    assert_int_equal(party->ups[member]++, party->downs[member]);
}

static void on_down(void *context, uint32_t member)
{
    struct party *party = context;
    assert_int_equal(party->ups[member], ++party->downs[member]);
}

static bool on_message(void *context, uint32_t member, struct slice message)
{
    struct party *party = context;
    assert_true(party->ups[member] > party->downs[member]);
    party->messages++;
    buffer_put(&party->received, message);
    return !slice_is(message, "malformed");
}

static void on_part(void *context, uint32_t member)
{
    struct party *party = context;
    assert_true(party->ups[member] > party->downs[member]);
    party->parts++;
}

/* Each process has loopback addresses of its own, so that copies of this test can run at once. */
static struct endpoint place(int number)
{
    struct endpoint endpoint = {.port = PORT};
    int pid = getpid();
    snprintf(endpoint.host, sizeof endpoint.host, "127.%d.%d.%d", 1 + (pid >> 8) % 250, pid & 0xff,
             number);
    return endpoint;
}

static struct party *start(int number, uint32_t id, unsigned char key, uint64_t cluster)
{
    static const struct peers_handlers handlers = {cluster_of, on_up, on_down, on_message,
                                                   .part = on_part};
    struct party *party = &parties[number];
    party->cluster = cluster;
    const struct peers_options options = {.id = id,
                                          .listen = place(number),
                                          .keys = {.keys = {{{key}}}, .count = 1},
                                          .patience_ms = 30000,
                                          .message_limit = MESSAGE_LIMIT,
                                          .handlers = &handlers,
                                          .context = party};
    struct failure failure;
    party->peers = peers_open(loop, &options, &failure);
    assert_non_null(party->peers);
    return party;
}

static void dial(struct party *party, uint32_t id, int number)
{
    static struct members members = {.count = 1};
    struct endpoint endpoint = place(number);
    members.list[0].id = id;
    snprintf(members.list[0].address, MEMBER_ADDRESS_BYTES, "%s", endpoint_text(&endpoint).text);
    peers_connect(party->peers, &members);
}

static void stop(struct party *party)
{
    if (party->peers != NULL)
        peers_close(party->peers);
    buffer_free(&party->received);
    *party = (struct party){0};
}

/* Members 1 and 2 dial each other at the same moment. */
static int link_two(void **state)
{
    (void)state;
    loop = loop_create();
    report_to(keep_log);
    dial(start(1, 1, 'k', 7), 2, 2);
    dial(start(2, 2, 'k', 7), 1, 1);
    AWAIT(parties[1].ups[2] == 1 && parties[2].ups[1] == 1);
    return 0;
}

static int stop_all(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(parties); i++)
        stop(&parties[i]);
    loop_destroy(loop);
    buffer_free(&log_text);
    return 0;
}

static void assert_undisturbed(void)
{
    peers_send(parties[1].peers, 2, slice_text("still "), slice_text("here"));
    AWAIT(parties[2].messages == 1);
    assert_true(slice_is(buffer_slice(&parties[2].received), "still here"));
    assert_int_equal(parties[1].downs[2] + parties[2].downs[1], 0);
    assert_int_equal(parties[1].ups[3] + parties[3].ups[1], 0);
}

static void crossing_dials_make_one_link_quietly(void **state)
{
    (void)state;
    assert_undisturbed();
    assert_int_equal(log_text.length, 0);
}

static void messages_of_every_size_arrive_whole_and_in_order(void **state)
{
    (void)state;
    struct buffer sent = {0};
    size_t count = 0;
    for (size_t size = 1; size <= MESSAGE_LIMIT; size *= 2, count++) {
        size_t start = sent.length;
        while (sent.length < start + size)
            buffer_put_u8(&sent, (uint8_t)(sent.length % 251));
        peers_send(parties[2].peers, 1, slice_of(sent.data + start, 1),
                   slice_of(sent.data + start + 1, size - 1));
    }
    assert_true(peers_backlog(parties[2].peers, 1) >= sent.length);
    AWAIT(parties[1].messages == count);
    assert_true(slice_equal(buffer_slice(&sent), buffer_slice(&parties[1].received)));
    AWAIT(peers_backlog(parties[2].peers, 1) == 0); /* a sign of life may be queued just now */
    buffer_free(&sent);
}

static void a_long_message_is_heard_before_it_is_whole(void **state)
{
    (void)state;
    static const char body[1024 * 1024];
    peers_send(parties[2].peers, 1, slice_text("long"), slice_of(body, sizeof body));
    AWAIT(parties[1].parts > 0);
    assert_int_equal(parties[1].messages, 0);
}

static void a_member_that_returns_elsewhere_is_linked_by_its_own_dial(void **state)
{
    (void)state;
    stop(&parties[2]);
    AWAIT(parties[1].downs[2] == 1);
    dial(start(3, 2, 'k', 0), 1, 1);
    AWAIT(parties[1].ups[2] == 2 && parties[3].ups[1] == 1);
}

static void a_malformed_message_costs_the_link_which_comes_back(void **state)
{
    (void)state;
    peers_send(parties[1].peers, 2, slice_text("malformed"), slice_text(""));
    peers_send(parties[1].peers, 2, slice_text("never seen"), slice_text(""));
    AWAIT(parties[1].ups[2] == 2 && parties[2].ups[1] == 2);
    assert_int_equal(parties[2].messages, 1);
    assert_int_equal(times_logged("lost the link to member 1: it sent a malformed message"), 1);
}

static void assert_both_ends_refuse(const char *why)
{
    AWAIT(times_logged(why) >= 2);
    assert_int_equal(times_logged("refused a link from"), 1);
    assert_int_equal(times_logged("refused a link with"), 1);
    assert_undisturbed();
}

static void the_wrong_key_is_refused(void **state)
{
    (void)state;
    dial(start(3, 3, 'x', 7), 1, 1);
    assert_both_ends_refuse("lacks this member's key");
}

static void another_cluster_is_refused(void **state)
{
    (void)state;
    dial(start(3, 3, 'k', 8), 1, 1);
    assert_both_ends_refuse("another cluster");
}

static void a_duplicate_id_is_refused(void **state)
{
    (void)state;
    dial(start(3, 2, 'k', 7), 1, 1);
    assert_both_ends_refuse("duplicate id");
}

static void the_wrong_member_at_an_address_is_refused(void **state)
{
    (void)state;
    dial(start(3, 3, 'k', 7), 2, 1);
    assert_both_ends_refuse("member 1 answers at member 2's address");
}

static void another_version_is_refused_whatever_its_hello_holds(void **state)
{
    (void)state;
    const struct hello own = {.version = PEER_FORMAT_VERSION, .id = 1};
    struct hello remote;
    struct failure why;
    assert_true(hello_decode(slice_of("\0\0\0\x63 and more", 13), &remote));
    assert_false(hello_is_welcome(&own, &remote, NULL, &why));
    assert_non_null(strstr(why.message, "and 99 differ"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, link_two, stop_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(crossing_dials_make_one_link_quietly),
        TEST(messages_of_every_size_arrive_whole_and_in_order),
        TEST(a_long_message_is_heard_before_it_is_whole),
        TEST(a_member_that_returns_elsewhere_is_linked_by_its_own_dial),
        TEST(a_malformed_message_costs_the_link_which_comes_back),
        TEST(the_wrong_key_is_refused),
        TEST(another_cluster_is_refused),
        TEST(a_duplicate_id_is_refused),
        TEST(the_wrong_member_at_an_address_is_refused),
        cmocka_unit_test(another_version_is_refused_whatever_its_hello_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
