/* A connection that echoes lines, against the bare other end of a socket pair. */
#include <unistd.h>

#include "cluster/net/connection.h"
#include "tests/unit/unit.h"

#define LARGE_BYTES (4 * 1024 * 1024)

static uv_loop_t *loop;
static struct connection connection;
static int other_end;
static struct {
    unsigned lines;
    unsigned drains;
    unsigned closes;
    bool had_reason;
} seen;

static size_t echo_lines(struct connection *self, struct slice bytes)
{
    size_t used = 0;
    for (const char *end; (end = memchr(bytes.data + used, '\n', bytes.length - used)) != NULL;) {
        struct slice line = slice_of(bytes.data + used, (size_t)(end + 1 - bytes.data) - used);
        used += line.length;
        seen.lines++;
        buffer_put(connection_output(self), line);
        if (slice_is(line, "pause\n")) {
            connection_pause(self);
            break;
        }
    }
    return used;
}

static void on_drained(struct connection *self)
{
    assert_int_equal(connection_backlog(self), 0);
    seen.drains++;
}

static void on_closed(struct connection *self, const char *why)
{
    (void)self;
    seen.closes++;
    seen.had_reason = why != NULL;
}

static void settle(void)
{
    for (int i = 0; i < 4; i++)
        uv_run(loop, UV_RUN_NOWAIT);
}

/* Packets keep their bounds, so each read at the other end is one system call of the connection's.
 */
static int open_pair(void **state)
{
    static const struct connection_handlers handlers = {
        .received = echo_lines, .drained = on_drained, .closed = on_closed};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, *(int *)*state | SOCK_NONBLOCK, 0, ends), 0);
    other_end = ends[1];
    loop = loop_create();
    memset(&seen, 0, sizeof seen);
    connection_accept(&connection, loop, ends[0], NULL, &handlers);
    settle();
    return 0;
}

static int close_pair(void **state)
{
    (void)state;
    connection_close(&connection);
    loop_destroy(loop);
    close(other_end);
    assert_int_equal(seen.closes, 1);
    return 0;
}

static void say(const char *text)
{
    assert_int_equal(write(other_end, text, strlen(text)), strlen(text));
    settle();
}

static void assert_heard(const char *text)
{
    char heard[64] = "";
    assert_true(read(other_end, heard, sizeof heard - 1) != 0);
    assert_string_equal(heard, text);
}

static void a_turns_output_leaves_in_one_call_and_no_buffer_stays(void **state)
{
    (void)state;
    say("a\nb\nc");
    assert_heard("a\nb\n");
    say("d\n");
    assert_heard("cd\n");
    assert_null(connection.input.data);
    assert_null(connection.output.data);
    assert_null(connection.pipe.outgoing.data);
}

static void a_pause_holds_input_back_and_loses_none(void **state)
{
    (void)state;
    say("pause\nheld\n");
    say("unread\n");
    assert_int_equal(seen.lines, 1);
    connection_resume(&connection);
    settle();
    assert_heard("pause\nheld\nunread\n");
}

static void put_large(void)
{
    for (uint32_t i = 0; i < LARGE_BYTES / sizeof i; i++)
        buffer_put_u32(connection_output(&connection), i);
    settle();
    assert_true(connection_backlog(&connection) > 0);
}

static void take_large(void)
{
    struct buffer heard = {0};
    for (int turns = 0; heard.length < LARGE_BYTES; turns++) {
        assert_true(turns < LARGE_BYTES / 100);
        ssize_t count = read(other_end, buffer_reserve(&heard, 50000), 50000);
        heard.length += count > 0 ? (size_t)count : 0;
        settle();
    }
    for (uint32_t i = 0; i < LARGE_BYTES / sizeof i; i++)
        assert_int_equal(be32toh(((const uint32_t *)(const void *)heard.data)[i]), i);
    buffer_free(&heard);
}

static void a_slow_reader_gets_everything_and_then_it_is_drained(void **state)
{
    (void)state;
    put_large();
    assert_int_equal(seen.drains, 0);
    take_large();
    assert_int_equal(seen.drains, 1);
}

static void finishing_sends_everything_first(void **state)
{
    (void)state;
    put_large();
    connection_finish(&connection);
    settle();
    assert_int_equal(seen.closes, 0);
    take_large();
    assert_int_equal(seen.closes, 1);
    assert_false(seen.had_reason);
}

static void a_reader_that_goes_away_ends_a_stalled_connection(void **state)
{
    (void)state;
    say("pause\n");
    put_large();
    close(other_end);
    other_end = -1;
    settle();
    assert_int_equal(seen.closes, 1);
    assert_true(seen.had_reason);
}

#define TEST(name, type) \
    cmocka_unit_test_prestate_setup_teardown(name, open_pair, close_pair, &(int){type})

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_turns_output_leaves_in_one_call_and_no_buffer_stays, SOCK_SEQPACKET),
        TEST(a_pause_holds_input_back_and_loses_none, SOCK_STREAM),
        TEST(a_slow_reader_gets_everything_and_then_it_is_drained, SOCK_STREAM),
        TEST(finishing_sends_everything_first, SOCK_STREAM),
        TEST(a_reader_that_goes_away_ends_a_stalled_connection, SOCK_STREAM),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
