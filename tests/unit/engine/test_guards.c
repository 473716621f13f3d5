/* The guards that only mounts ask for, and how their sequential names differ from a client's. */
#include "tests/unit/engine/world.h"

#define BY_MZXID(zxid) .flags = OP_VERSIONED | OP_BY_MZXID, .version = (int64_t)(zxid)
#define NUMBERED(more) CREATE("/q/j-", .flags = OP_SEQUENTIAL | (more))

static void an_mzxid_does_not_repeat_when_a_name_is_made_again(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/f"));
    uint64_t first = world->result.zxid;
    DO(world, DELETE("/f"), CREATE("/f"));
    uint64_t second = world->result.zxid;
    EXPECT(world, ERROR_BAD_VERSION, SET("/f", "old", BY_MZXID(first)));
    EXPECT(world, ERROR_BAD_VERSION, SET("/f", "a version", BY_MZXID(0)));
    DO(world, SET("/f", "new", BY_MZXID(second)));
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/f", BY_MZXID(second)));
}

static void an_owned_delete_needs_the_session_and_the_key(void **state)
{
    struct world *world = *state;
    uint64_t winner = world_open_session(world);
    DO(world, CREATE("/lock", .life = LIFE_EPHEMERAL, .key = 7), CREATE("/plain"));
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/lock", .flags = OP_OWNED, .key = 8));
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/plain", .flags = OP_OWNED));
    world_open_session(world);
    EXPECT(world, ERROR_BAD_VERSION, DELETE("/lock", .flags = OP_OWNED, .key = 7));
    world->session = winner;
    DO(world, DELETE("/lock", .flags = OP_OWNED, .key = 7));
}

static void a_mount_numbers_above_the_names_that_it_copied_in(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/q"), CREATE("/q/j-0000000041", .flags = OP_PLAIN_PATH),
       CREATE("/q/backup-1700000000", .flags = OP_PLAIN_PATH));
    DO(world, NUMBERED(OP_PLAIN_PATH));
    assert_int_equal(world->result.ops[0].sequence, 43);
    DO(world, CREATE("/t"), RENAME("/t", "/q/j-0000000099", .flags = OP_PLAIN_PATH));
    DO(world, NUMBERED(0));
    assert_int_equal(world->result.ops[0].sequence, 100);
}

static void a_taken_number_stops_a_client_but_not_a_mount(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/q"), CREATE("/q/j-0000000002"), CREATE("/q/j-0000000003"));
    EXPECT(world, ERROR_NODE_EXISTS, NUMBERED(0));
    DO(world, NUMBERED(OP_PLAIN_PATH));
    assert_int_equal(world->result.ops[0].sequence, 4);
    DO(world, NUMBERED(0));
    assert_int_equal(world->result.ops[0].sequence, 5);
}

static void a_log_of_format_1_replays_to_its_old_numbers(void **state)
{
    struct world *world = *state;
    world->format_1 = true;
    DO(world, CREATE("/q"), CREATE("/q/j-0000000002", .flags = OP_PLAIN_PATH));
    DO(world, NUMBERED(OP_PLAIN_PATH));
    assert_int_equal(world->result.ops[0].sequence, 1);
    EXPECT(world, ERROR_NODE_EXISTS, NUMBERED(OP_PLAIN_PATH));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(an_mzxid_does_not_repeat_when_a_name_is_made_again),
        WORLD_TEST(an_owned_delete_needs_the_session_and_the_key),
        WORLD_TEST(a_mount_numbers_above_the_names_that_it_copied_in),
        WORLD_TEST(a_taken_number_stops_a_client_but_not_a_mount),
        WORLD_TEST(a_log_of_format_1_replays_to_its_old_numbers),
    };
    return cmocka_run_group_tests_name("engine guards", tests, NULL, NULL);
}
