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

static void a_further_entry_does_not_widen_the_mode_of_a_new_owner(void **state)
{
    struct world *world = *state;
    DO(world, CREATE("/f", .type = NODE_FILE), set_acl("/f", "uid:1:ra,gid:1:,gid:2:rw"));
    DO(world, OP(OP_SET_OWNERSHIP, .target = AT("/f"), .flags = OP_GID, .ownership.gid = 2));
    assert_string_equal(acl_of(world, "/f"), "uid:1:ra,gid:2:");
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
        cmocka_unit_test(bad_acl_text_is_refused),
    };
    return cmocka_run_group_tests_name("engine access", tests, NULL, NULL);
}
