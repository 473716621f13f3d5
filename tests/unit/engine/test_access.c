#include "tests/unit/engine/world.h"

#define MAKE(path, node_type, mode)                                          \
    OP(OP_CREATE, .target = AT(path), .type = (node_type), .flags = OP_MODE, \
       .ownership = {mode, 1000, 50})
#define CHMOD(path, mode) \
    OP(OP_SET_OWNERSHIP, .target = AT(path), .flags = OP_MODE, .ownership = {mode})

/* Good until the next call with the same `place`. */
static struct slice entries(char (*place)[200], const char *text)
{
    struct buffer bytes = {0};
    struct failure failure;
    assert_true(acl_parse(&bytes, slice_text(text), &failure));
    assert_true(bytes.length <= sizeof *place);
    struct slice copy = slice_of(*place, bytes.length);
    slice_copy(*place, buffer_slice(&bytes));
    buffer_free(&bytes);
    return copy;
}

static void become(struct world *world, const char *identities)
{
    static char place[200];
    world->caller = (struct caller){.identities = entries(&place, identities)};
}

static struct op set_acl(const char *path, const char *text)
{
    static char place[200];
    return OP(OP_SET_ACL, .target.path = slice_text(path), .acl = entries(&place, text));
}

static const char *acl_of(struct world *world, const char *path)
{
    world->scratch.length = 0;
    acl_format(&world->scratch, world_node(world, path)->acl->entries);
    return world->scratch.data;
}

static void every_mode_reads_back(void **state)
{
    struct world *world = *state;
    DO(world, MAKE("/f", NODE_FILE, 0644), MAKE("/d", NODE_DIRECTORY, 0750));
    assert_string_equal(acl_of(world, "/f"), "uid:1000:cdrwa,gid:50:r,world:anyone:r");
    for (uint32_t mode = 0; mode <= 07777; mode++) {
        DO(world, CHMOD("/f", mode), CHMOD("/d", mode));
        struct ownership shown[] = {acl_ownership(world_node(world, "/f")->acl, false),
                                    acl_ownership(world_node(world, "/d")->acl, true)};
        struct ownership expected[] = {{mode, 1000, 50}, {mode, 1000, 50}};
        assert_memory_equal(shown, expected, sizeof shown);
    }
}

static void a_caller_is_in_one_class(void **state)
{
    struct world *world = *state;
    DO(world, MAKE("/f", NODE_FILE, 0646));
    become(world, "uid:7:,gid:50:");
    EXPECT(world, ERROR_NOT_ALLOWED, SET("/f", "x"));
    become(world, "uid:7:,gid:7:");
    DO(world, SET("/f", "x"));
    EXPECT(world, ERROR_NOT_ALLOWED, CHMOD("/f", 0666));
    EXPECT(world, ERROR_NOT_ALLOWED, DELETE("/f"));
    become(world, "uid:1000:");
    DO(world, CHMOD("/f", 0600));
}

static void a_private_directory_hides_its_subtree_but_an_acl_does_not(void **state)
{
    struct world *world = *state;
    DO(world, MAKE("/d", NODE_DIRECTORY, 0700), CREATE("/d/open"), MAKE("/f", NODE_FILE, 0600),
       CREATE("/f/open"), CREATE("/z"), CREATE("/z/open"), set_acl("/z", "digest:u:h:cdrwa"));
    become(world, "ip:10.0.0.1:");
    const struct node *node;
    assert_int_equal(tree_resolve(world->tree, TEXT("/d/open"), &world->caller, &node),
                     ERROR_NOT_ALLOWED);
    assert_int_equal(tree_resolve(world->tree, TEXT("/f/open"), &world->caller, &node),
                     ERROR_NOT_ALLOWED);
    assert_int_equal(tree_count_below(world->tree, tree_root(world->tree), &world->caller), 7);
    assert_int_equal(tree_count_below(world->tree, world_node(world, "/d"), &world->caller), 0);
    EXPECT(world, ERROR_NOT_ALLOWED, SET("/d/open", "x"));
    DO(world, SET("/z/open", "x"));
}

static void the_sticky_bit_protects_others_nodes(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/tmp"), CHMOD("/tmp", 01777), MAKE("/tmp/f", NODE_FILE, 0666));
    become(world, "uid:7:");
    EXPECT(world, ERROR_NOT_ALLOWED, DELETE("/tmp/f"));
    become(world, "uid:1000:");
    DO(world, DELETE("/tmp/f"));
}

static void auth_and_ip_entries_match_their_callers(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/f"));
    become(world, "ip:10.1.2.3:");
    EXPECT(world, ERROR_INVALID_ACL, set_acl("/f", "auth::r"));
    become(world, "ip:10.1.2.3:,digest:u:h:");
    DO(world, set_acl("/f", " auth::ra, digest:u:h:ar ,ip:10.1.0.0/17:w,ip:fe80::/10:w\r\n"));
    assert_string_equal(acl_of(world, "/f"), "digest:u:h:ra,ip:10.1.0.0/17:w,ip:fe80::/10:w");
    DO(world, SET("/f", "x"));
    become(world, "ip:10.1.128.3:");
    EXPECT(world, ERROR_NOT_ALLOWED, SET("/f", "x"));
    become(world, "ip:fe80::1:");
    DO(world, SET("/f", "x"));
}

static void chmod_and_an_editors_rename_keep_entries_beyond_the_mode(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/f", .type = NODE_FILE), set_acl("/f", "world:anyone:cdrwa,digest:u:h:r"));
    DO(world, CHMOD("/f", 0604));
    assert_string_equal(acl_of(world, "/f"), "uid:0:cdrwa,gid:0:,world:anyone:r,digest:u:h:r");
    DO(world, MAKE("/temporary", NODE_FILE, 0600), RENAME("/temporary", "/f"));
    assert_string_equal(acl_of(world, "/f"), "uid:1000:cdrwa,gid:50:,digest:u:h:r");
}

/* As a log of release 0.1.0 is replayed. */
static void do_in_format_1(struct world *world, struct op op)
{
    struct buffer bytes = {0};
    assert_true(txn_encode(
        &bytes, &(struct txn){0, world->caller, .ops = &op, .count = 1, .format_1 = true}));
    const struct result *result = tree_apply(world->tree, tree_zxid(world->tree) + 1, world->time,
                                             &(struct envelope){0}, buffer_slice(&bytes));
    assert_int_equal(result->error, ERROR_NONE);
    buffer_free(&bytes);
}

static uint32_t mode_of(struct world *world, const char *path)
{
    const struct node *node = world_node(world, path);
    return acl_ownership(node->acl, node_is_directory(node)).mode;
}

static void a_further_entry_does_not_widen_the_mode_of_a_new_owner(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/f", .type = NODE_FILE));
    EXPECT(world, ERROR_INVALID_ACL, set_acl("/f", "uid:1:ra,gid:1:,gid:2:rw"));
    do_in_format_1(world, set_acl("/f", "uid:1:ra,gid:1:,gid:2:rw"));
    DO(world, OP(OP_SET_OWNERSHIP, .target = AT("/f"), .flags = OP_GID, .ownership.gid = 2));
    assert_string_equal(acl_of(world, "/f"), "uid:1:ra,gid:2:");
}

static void a_new_node_takes_what_an_explicit_acl_gives(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/team"), set_acl("/team", "digest:u:h:r,sasl:s:w,x509:x:c,ip:::1:d"));
    DO(world, MAKE("/team/d", NODE_DIRECTORY, 0755), MAKE("/team/d/f", NODE_FILE, 0644));
    DO(world, CHMOD("/team/d/f", 0644));
    assert_string_equal(acl_of(world, "/team/d/f"),
                        "uid:1000:cdrwa,gid:50:,digest:u:h:r,sasl:s:w,x509:x:c,ip:::1:d");
    DO(world, CREATE("/open"), MAKE("/open/f", NODE_FILE, 0644), MAKE("/open/p", NODE_FILE, 0600));
    assert_string_equal(acl_of(world, "/open/f"), "uid:1000:cdrwa,gid:50:cdrwa,world:anyone:cdrwa");
    assert_int_equal(mode_of(world, "/open/p"), 0600);
    DO(world, CHMOD("/open/f", 0644), CHMOD("/open", 01777), MAKE("/open/s", NODE_FILE, 0644));
    assert_int_equal(mode_of(world, "/open/f"), 0644);
    assert_int_equal(mode_of(world, "/open/s"), 0644);
}

static void replacing_a_file_adds_no_reader_to_anothers(void **state)
{
    struct world *world = *state;
    DO(world, MAKE("/d", NODE_DIRECTORY, 0777), MAKE("/d/private", NODE_FILE, 0600),
       CREATE("/d/mine", .type = NODE_FILE), set_acl("/d/mine", "digest:u:h:r"));
    become(world, "uid:7:");
    DO(world, RENAME("/d/private", "/d/mine"));
    assert_string_equal(acl_of(world, "/d/mine"), "uid:1000:cdrwa,gid:50:");
}

static void only_the_superuser_gives_a_node_away(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/d"), MAKE("/f", NODE_FILE, 0644));
    become(world, "uid:1000:,gid:51:");
    DO(world, set_acl("/f", "world:anyone:r"));
    assert_string_equal(acl_of(world, "/f"), "world:anyone:r,uid:1000:cdrwa,gid:50:r");
    EXPECT(world, ERROR_CHANGES_OWNER, set_acl("/f", "gid:0:r"));
    EXPECT(world, ERROR_CHANGES_OWNER, set_acl("/f", "uid:0:r"));
    EXPECT(world, ERROR_CHANGES_OWNER, set_acl("/d", "uid:1000:cdrwa"));
    EXPECT(world, ERROR_CHANGES_OWNER, OP(OP_SET_OWNERSHIP, .target = AT("/f"), .flags = OP_UID));
    EXPECT(world, ERROR_CHANGES_OWNER, OP(OP_SET_OWNERSHIP, .target = AT("/f"), .flags = OP_GID));
    DO(world, set_acl("/f", "gid:51:r"));
}

static void the_sasl_user_super_matches_only_sasl_entries(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/sasl"), set_acl("/sasl", "sasl:app:w"));
    DO(world, CREATE("/digest"), set_acl("/digest", "digest:u:h:w"));
    become(world, "sasl:super:");
    DO(world, SET("/sasl", "x"));
    EXPECT(world, ERROR_NOT_ALLOWED, SET("/digest", "x"));
}

static void a_log_of_format_1_replays_by_its_own_rules(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/open"), CREATE("/other"), MAKE("/d", NODE_DIRECTORY, 0755),
       MAKE("/open/program", NODE_FILE, 06777), RENAME("/d", "/open/d"));
    do_in_format_1(world, MAKE("/open/f", NODE_FILE, 0644));
    assert_string_equal(acl_of(world, "/open/f"), "uid:1000:cdrwa,gid:50:r,world:anyone:r");
    do_in_format_1(world, set_acl("/open/f", "world:anyone:r"));
    assert_string_equal(acl_of(world, "/open/f"), "world:anyone:r");
    assert_int_equal(world_node(world, "/open/f")->acl->bits, 0);
    become(world, "uid:7:");
    EXPECT(world, ERROR_NOT_ALLOWED, RENAME("/open/d", "/other/d"));
    do_in_format_1(world, RENAME("/open/d", "/other/d"));
    do_in_format_1(world, set_acl("/other", "uid:9:cdrwa"));
    do_in_format_1(world, SET("/open/program", "x"));
    assert_int_equal(mode_of(world, "/open/program"), 06777);
    DO(world, SET("/open/program", "x"));
    assert_int_equal(mode_of(world, "/open/program"), 0777);
}

static void bad_acl_text_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",          "world",      "world:anyone",    "world:all:r", "world:anyone:x",
        "uid:007:r", "ip:1.2.3:r", "ip:1.2.3.4/33:r", "digest:u:r",  "other:x:r"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer bytes = {0};
        struct failure failure;
        assert_false(acl_parse(&bytes, slice_text(texts[i]), &failure));
        assert_non_null(strstr(failure.message, texts[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(every_mode_reads_back),
        WORLD_TEST(a_caller_is_in_one_class),
        WORLD_TEST(a_private_directory_hides_its_subtree_but_an_acl_does_not),
        WORLD_TEST(the_sticky_bit_protects_others_nodes),
        WORLD_TEST(auth_and_ip_entries_match_their_callers),
        WORLD_TEST(chmod_and_an_editors_rename_keep_entries_beyond_the_mode),
        WORLD_TEST(a_further_entry_does_not_widen_the_mode_of_a_new_owner),
        WORLD_TEST(a_new_node_takes_what_an_explicit_acl_gives),
        WORLD_TEST(replacing_a_file_adds_no_reader_to_anothers),
        WORLD_TEST(only_the_superuser_gives_a_node_away),
        WORLD_TEST(the_sasl_user_super_matches_only_sasl_entries),
        WORLD_TEST(a_log_of_format_1_replays_by_its_own_rules),
        cmocka_unit_test(bad_acl_text_is_refused),
    };
    return cmocka_run_group_tests_name("engine access", tests, NULL, NULL);
}
