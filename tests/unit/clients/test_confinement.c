/* What a client can do with its key, by any request. The harness checks each one for a change or a
 * leak outside the subtree. */
#include "engine/apply.h"
#include "engine/keys.h"
#include "tests/unit/clients/guest.h"
#include "tests/unit/engine/world.h"

#define SEEDS 150
#define STEPS 300

static bool touches_secrets(const struct harness *harness, struct address address)
{
    const struct node *node = tree_node(harness->tree, address.base);
    return node != NULL && node_is_within(node, tree_child(harness->tree, tree_root(harness->tree),
                                                           TEXT("secret")));
}

/* A member's user moves things across the subtree's edge, and the subtree itself. */
static void act_as_member(struct harness *harness, struct op op)
{
    op.flags &= ~(uint32_t)OP_DETACHED; /* a member locks no id that is still to be given out */
    if (op.kind != OP_SESSION_CLOSE && op.kind != OP_KEY_REVOKE &&
        !touches_secrets(harness, op.target) && !touches_secrets(harness, op.to))
        harness_apply(harness, op);
}

static void check_copy(struct harness *harness, struct guest *guest)
{
    const struct tree *copy = copy_tree(guest->copy);
    guest_listen(guest);
    if (guest->line.visitor != NULL)
        assert_int_equal(
            harness_fingerprint(copy, tree_root(copy), NULL),
            harness_fingerprint(harness->tree, tree_node(harness->tree, harness->top), NULL));
}

static size_t run_at_random(unsigned seed)
{
    struct harness harness;
    struct guest guests[3];
    size_t applied = 0;
    harness_start(&harness);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        guest_arrive(&harness, &guests[i], i > 0 ? HARNESS_KEY : HARNESS_READ_ONLY_KEY, 0);
    for (int step = 0; step < STEPS && tree_key(harness.tree, HARNESS_KEY) != NULL; step++) {
        for (size_t i = 0; i < COUNT_OF(guests); i++)
            check_copy(&harness, &guests[i]);
        struct op ops[] = {harness_random_op(&harness, &seed), harness_random_op(&harness, &seed)};
        size_t who = (size_t)rand_r(&seed) % (COUNT_OF(guests) + 1);
        struct guest *guest = &guests[who % COUNT_OF(guests)];
        if (who == COUNT_OF(guests)) {
            act_as_member(&harness, ops[0]);
        } else if (guest->line.visitor == NULL) {
            guest_leave(guest);
            guest_arrive(&harness, guest, who > 0 ? HARNESS_KEY : HARNESS_READ_ONLY_KEY, 0);
        } else {
            guest_send(guest,
                       (struct txn){harness.member_session, .ops = ops,
                                    .count = 1 + (step % 8 == 0), .format_1 = step % 2,
                                    .pass.key = HARNESS_KEY},
                       guest->next - 1);
        }
        harness_settle(&harness);
        applied += who < COUNT_OF(guests) && harness.result.error == ERROR_NONE;
    }
    struct tree *loaded = copy_by_snapshot(harness.tree, 3);
    assert_int_equal(tree_digest(loaded), tree_digest(harness.tree));
    const struct client_key *key = tree_key(harness.tree, HARNESS_KEY);
    if (key != NULL) /* loading counts it afresh */
        assert_memory_equal(&tree_key(loaded, HARNESS_KEY)->burden, &key->burden,
                            sizeof key->burden);
    tree_destroy(loaded);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        guest_leave(&guests[i]);
    harness_end(&harness);
    return applied;
}

static void no_request_reaches_outside_and_every_copy_stays_true(void **state)
{
    (void)state;
    size_t applied = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++)
        applied += run_at_random(seed);
    assert_true(applied > SEEDS * 10);
}

static uint64_t id_at(const struct harness *harness, const char *path)
{
    const struct node *node;
    tree_resolve(harness->tree, slice_text(path), &(struct caller){.superuser = true}, &node);
    return node != NULL ? node->id : 0;
}

static void only_what_was_deleted_inside_can_be_locked_when_absent(void **state)
{
    (void)state;
    struct harness harness;
    struct guest guest;
    harness_start(&harness);
    guest_arrive(&harness, &guest, HARNESS_KEY, 0);
    uint64_t inside = id_at(&harness, "/team/a");
    uint64_t unlinked_outside = tree_hold(harness.tree, harness.member_session, 1)->node;
    assert_int_equal(guest_ask(&harness, &guest, DELETE("/a")), ERROR_NONE);
    const uint64_t others[] = {unlinked_outside, id_at(&harness, "/a"), inside + (1ULL << 32),
                               1000};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(
            guest_ask(&harness, &guest,
                      OP(OP_LOCK, .flags = OP_DETACHED, .target.base = others[i], .key = 1)),
            ERROR_NO_NODE);
    assert_int_equal(guest_ask(&harness, &guest,
                               OP(OP_LOCK, .flags = OP_DETACHED, .target.base = inside, .key = 1)),
                     ERROR_NONE);
    guest_leave(&guest);
    harness_end(&harness);
}

static void a_draft_whose_directory_has_left_is_not_published(void **state)
{
    (void)state;
    struct harness harness;
    struct guest guest;
    harness_start(&harness);
    guest_arrive(&harness, &guest, HARNESS_KEY, 0);
    assert_int_equal(guest_ask(&harness, &guest, CREATE("/a/file", .flags = OP_DRAFT, .draft = 1)),
                     0);
    assert_int_equal(harness_apply(&harness, RENAME("/team/a", "/gone")), ERROR_NONE);
    assert_int_equal(guest_ask(&harness, &guest, OP(OP_RELEASE, .key = 1)), ERROR_NONE);
    assert_int_equal(id_at(&harness, "/gone/file"), 0);
    guest_leave(&guest);
    harness_end(&harness);
}

static void a_new_link_gets_the_results_and_shuts_out_the_old_one(void **state)
{
    (void)state;
    struct harness harness;
    struct guest old;
    struct guest new;
    struct guest stranger;
    harness_start(&harness);
    guest_arrive(&harness, &old, HARNESS_KEY, 0);
    assert_int_equal(guest_ask(&harness, &old, CREATE("/first")), ERROR_NONE);
    old.next--;
    assert_int_equal(guest_ask(&harness, &old, CREATE("/again")), ERROR_BAD_ARGUMENTS);
    guest_arrive(&harness, &stranger, HARNESS_READ_ONLY_KEY, old.session);
    assert_int_not_equal(stranger.session, old.session);

    uint64_t attempt = harness.now + 1;
    guest_arrive(&harness, &new, HARNESS_KEY, old.session);
    assert_int_equal(new.session, old.session);
    assert_int_equal(new.results, 1);
    assert_int_equal(new.next, 2);
    guest_ask(&harness, &old, CREATE("/late"));
    assert_null(old.line.visitor);
    assert_int_equal(id_at(&harness, "/team/late") | id_at(&harness, "/team/again"), 0);

    assert_int_equal(tree_next_request(harness.tree, origin_of_client(new.session), attempt), 2);
    assert_int_equal(guest_ask(&harness, &new, OP(OP_SESSION_CLOSE)), ERROR_NONE);
    assert_int_equal(tree_next_request(harness.tree, origin_of_client(new.session), attempt), 0);
    assert_null(tree_session(harness.tree, new.session));
    guest_leave(&old);
    guest_leave(&new);
    guest_leave(&stranger);
    harness_end(&harness);
}

static void a_new_key_cannot_read_the_feed_from_before_it(void **state)
{
    (void)state;
    struct harness harness;
    struct harness_line line = {0};
    struct buffer greeting = {0};
    harness_start(&harness);
    client_greeting_encode(&greeting, &(struct client_greeting){0, TEXT(HARNESS_PASSWORD), 1,
                                                                .timeout_ms = 5000, .cluster = 1,
                                                                .zxid = tree_zxid(harness.tree)});
    assert_int_equal(harness_apply(&harness, CREATE("/team/secret")), ERROR_NONE);
    assert_int_equal(harness_apply(&harness, RENAME("/team/secret", "/left")), ERROR_NONE);
    assert_int_equal(
        harness_apply(&harness, OP(OP_KEY_ADD, .target = AT("/team"), .to = AT("new"), .key = 9,
                                   .data = TEXT(HARNESS_PASSWORD HARNESS_PASSWORD))),
        ERROR_NONE);
    line.visitor = gateway_accept(harness.gateway, &line, 9);
    harness_send(&line, (struct parcel){PARCEL_HELLO, .number = CLIENT_PROTOCOL_VERSION,
                                        .body = buffer_slice(&greeting)});
    harness_settle(&harness);
    assert_non_null(line.visitor);
    assert_null(memmem(line.heard.data, line.heard.length, "secret", strlen("secret")));
    buffer_free(&greeting);
    harness_hang_up(&line);
    harness_end(&harness);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_request_reaches_outside_and_every_copy_stays_true),
        cmocka_unit_test(only_what_was_deleted_inside_can_be_locked_when_absent),
        cmocka_unit_test(a_new_key_cannot_read_the_feed_from_before_it),
        cmocka_unit_test(a_draft_whose_directory_has_left_is_not_published),
        cmocka_unit_test(a_new_link_gets_the_results_and_shuts_out_the_old_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
