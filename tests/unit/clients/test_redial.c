/* Which member a client tries next, by a clock that the test moves. */
#include "cluster/client/client.h"
#include "tests/unit/unit.h"

#define TIMEOUT_MS 2000
#define FROZEN_PORT 1

static uint64_t now_ms = 1000;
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
    return 0;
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
    static const struct endpoint members[] = {{"a", FROZEN_PORT}, {"b", 2}, {"c", 3}};
    struct client_platform platform = {dial, hang_up, .boot_us = boot_us, .random = draw};
    const struct client_options options = {members, COUNT_OF(members),
                                           .session_timeout_ms = TIMEOUT_MS, .host = "host",
                                           .key_name = "key"};
    struct client *client = client_create(&options, &platform);
    run_until_frozen_is_dialled(client, true);
    run_until_frozen_is_dialled(client, false);
    assert_in_range(run_until_frozen_is_dialled(client, true), TIMEOUT_MS / 2, TIMEOUT_MS / 2 + 10);
    client_destroy(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_member_is_passed_over_for_a_while_but_not_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
