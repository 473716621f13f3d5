/* The end of a turn. */
#include "cluster/net/loop.h"
#include "tests/unit/unit.h"

#define PIECES 1000

static uv_loop_t *loop;
static unsigned pieces_sent;
static unsigned pieces_before_event;

static void send_piece(struct deferred *deferred)
{
    (void)deferred;
    pieces_sent++;
}

static void produce(struct deferred *work)
{
    static struct deferred sending = {.run = send_piece};
    (void)work;
    if (pieces_sent < PIECES)
        loop_defer(loop, &sending);
}

static void on_event(uv_async_t *event)
{
    pieces_before_event = pieces_sent;
    uv_close((uv_handle_t *)event, NULL);
}

static void work_that_always_leaves_more_lets_events_in_and_is_finished(void **state)
{
    (void)state;
    uv_async_t event;
    struct deferred work = {.run = produce};
    loop = loop_create();
    uv_async_init(loop, &event, on_event);
    uv_async_send(&event);
    loop_every_turn(loop, &work);
    uv_run(loop, UV_RUN_DEFAULT);
    assert_in_range(pieces_before_event, 1, 10);
    assert_int_equal(pieces_sent, PIECES);
    loop_destroy(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_always_leaves_more_lets_events_in_and_is_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
