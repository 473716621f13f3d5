/* Which member a client tries next, and when, by a clock that the test moves. */
#include "cluster/base/report.h"
#include "cluster/client/client.h"
#include "cluster/gateway/protocol.h"
#include "tests/unit/unit.h"

#define TIMEOUT_MS 2000
#define FROZEN_PORT 1

static uint64_t now_ms = 1000;
static uint64_t chance;
static int dialled; /* a port, or 0 while there is no call */

static void dial(struct client_platform *platform, const struct endpoint *member)
{
    (void)platform;
    dialled = member->port;
}

static void hang_up(struct client_platform *platform)
{
    (void)platform;
    dialled = 0;
}

static uint64_t boot_us(struct client_platform *platform)
{
    (void)platform;
    return now_ms * 1000;
}

static uint64_t draw(struct client_platform *platform)
{
    (void)platform;
    return chance;
}

static void send_nowhere(struct client_platform *platform, struct slice head, struct slice body)
{
    (void)platform;
    (void)head;
    (void)body;
}

static void keep_nothing(struct client_platform *platform, const struct client_session *session)
{
    (void)platform;
    (void)session;
}

static struct client *new_client(void)
{
    static const struct endpoint members[] = {{"a", FROZEN_PORT}, {"b", 2}, {"c", 3}};
    static struct client_platform platform = {dial,         hang_up, send_nowhere,
                                              keep_nothing, boot_us, draw};
    const struct client_options options = {members, COUNT_OF(members),
                                           .session_timeout_ms = TIMEOUT_MS, .host = "host",
                                           .key_name = "key"};
    chance = 0;
    dialled = 0;
    return client_create(&options, &platform);
}

/* The other members turn the client away at once. Returns how long that went on. */
static uint64_t run_until_frozen_is_dialled(struct client *client, bool wanted)
{
    uint64_t began = now_ms;
    for (; (dialled == FROZEN_PORT) != wanted; now_ms++) {
        assert_true(now_ms - began < TIMEOUT_MS);
        if (dialled > FROZEN_PORT) {
            dialled = 0;
            client_link_down(client, "it has no quorum", false);
        }
        client_flush(client);
    }
    return now_ms - began;
}

static void a_silent_member_is_passed_over_for_a_while_but_not_for_good(void **state)
{
    (void)state;
    struct client *client = new_client();
    run_until_frozen_is_dialled(client, true);
    run_until_frozen_is_dialled(client, false);
    assert_in_range(run_until_frozen_is_dialled(client, true), TIMEOUT_MS / 2, TIMEOUT_MS / 2 + 10);
    client_destroy(client);
}

static void tell(struct client *client, struct parcel parcel, const uint64_t *body, size_t count)
{
    struct buffer message = {0};
    parcel_encode_head(&message, &parcel);
    for (size_t i = 0; i < count; i++)
        buffer_put_varint(&message, body[i]);
    client_receive(client, buffer_slice(&message));
    buffer_free(&message);
}

/* A client that has just lost the first member, and has drawn `lot` as its random number. */
static struct client *one_of_a_crowd(uint64_t crowd, uint64_t lot)
{
    struct client *client = new_client();
    client_flush(client);
    client_link_up(client);
    tell(client, (struct parcel){PARCEL_WELCOME, .number = 1}, (uint64_t[]){1, 1, 1}, 3);
    tell(client, (struct parcel){PARCEL_PONG, .number = now_ms * 1000}, &crowd, 1);
    assert_int_equal(dialled, 1);
    dialled = 0;
    chance = lot;
    client_link_down(client, "it is stopping", false);
    return client;
}

/* Ends the client. */
static uint64_t ms_until_it_dials(struct client *client)
{
    uint64_t began = now_ms;
    for (client_flush(client); dialled == 0; client_flush(client))
        assert_true(++now_ms - began < TIMEOUT_MS);
    client_destroy(client);
    return now_ms - began;
}

static uint64_t longest_wait_in(uint64_t crowd)
{
    uint64_t longest = 0;
    for (uint64_t lot = 0; lot < TIMEOUT_MS * 1000; lot += 9000) {
        uint64_t wait = ms_until_it_dials(one_of_a_crowd(crowd, lot));
        longest = wait > longest ? wait : longest;
    }
    return longest;
}

static void a_larger_crowd_comes_back_over_a_longer_time_within_its_sessions(void **state)
{
    (void)state;
    assert_in_range(longest_wait_in(3), 10, 20);
    assert_in_range(longest_wait_in(300), 290, 300);
    assert_in_range(longest_wait_in(100000), TIMEOUT_MS / 4, TIMEOUT_MS / 3);
}

static void ignore(struct request *request, const struct result *result)
{
    (void)request;
    (void)result;
}

static void a_client_with_a_waiting_caller_goes_ahead_of_the_crowd(void **state)
{
    (void)state;
    assert_int_equal(ms_until_it_dials(one_of_a_crowd(500, 410000)), 410);
    struct client *client = one_of_a_crowd(500, 410000);
    struct request read = {.done = ignore};
    service_sync(client_service(client), &read);
    assert_in_range(ms_until_it_dials(client), 0, 20);
}

static void the_clients_of_a_member_spread_over_all_the_others(void **state)
{
    (void)state;
    unsigned arrivals[4] = {0};
    for (uint64_t lot = 0; lot < 10; lot++) {
        ms_until_it_dials(one_of_a_crowd(10, lot));
        arrivals[dialled]++;
    }
    assert_int_equal(arrivals[2], 5);
    assert_int_equal(arrivals[3], 5);
}

static void log_nothing(enum report_level level, const char *line)
{
    (void)level;
    (void)line;
}

int main(void)
{
    report_to(log_nothing);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_member_is_passed_over_for_a_while_but_not_for_good),
        cmocka_unit_test(a_larger_crowd_comes_back_over_a_longer_time_within_its_sessions),
        cmocka_unit_test(a_client_with_a_waiting_caller_goes_ahead_of_the_crowd),
        cmocka_unit_test(the_clients_of_a_member_spread_over_all_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
