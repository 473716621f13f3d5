/* What a client can do with its key, by any request. The rig checks each one for a change or a leak
 * outside the subtree. */
#include "cluster/history/answer.h"
#include "engine/apply.h"
#include "engine/keys.h"
#include "tests/unit/clients/rig.h"
#include "tests/unit/engine/world.h"

#define SEEDS 150
#define STEPS 300

/* Just enough of a client to keep a copy. */
struct guest {
    struct rig_line line;
    struct copy *copy;
    uint64_t session;
    uint64_t next;
    enum error error; /* of the last result */
    size_t results;
};

static void take_parcel(struct guest *guest, struct parcel parcel)
{
    struct reader body = reader_of(parcel.body);
    struct buffer storage = {0};
    struct result result;
    struct part part;
    struct slice items;
    if (parcel.type == PARCEL_WELCOME) {
        guest->session = reader_varint(&body);
        guest->next = parcel.number;
        copy_keep_session(guest->copy, guest->session, slice_text(""));
    } else if (parcel.type == PARCEL_RESULT) {
        result_decode(&body, &result, &storage);
        guest->error = result.error;
        guest->results++;
    }
    while (parcel.type == PARCEL_PIECE && part_decode(&parcel.body, &part))
        assert_true(part.kind != PART_COPY || copy_apply(guest->copy, part.text));
    while (parcel.type == PARCEL_CHANGES && feed_next(&parcel.body, &parcel.zxid, &items))
        assert_true(copy_apply(guest->copy, items));
    buffer_free(&storage);
}

static void listen_to(struct guest *guest)
{
    for (struct reader all = reader_of(buffer_slice(&guest->line.heard)); all.rest.length > 0;) {
        struct parcel parcel;
        assert_true(parcel_decode(reader_counted(&all), &parcel));
        take_parcel(guest, parcel);
    }
    guest->line.heard.length = 0;
}

static void arrive(struct rig *rig, struct guest *guest, uint64_t key, uint64_t session)
{
    *guest = (struct guest){.copy = copy_create(2)};
    rig_connect(rig, &guest->line, key, session);
    listen_to(guest);
}

static void leave(struct guest *guest)
{
    rig_hang_up(&guest->line);
    copy_destroy(guest->copy);
}

static void send_txn(struct guest *guest, struct txn txn, uint64_t acknowledged)
{
    struct buffer bytes = {0};
    txn.caller.superuser = true;
    txn_encode(&bytes, &txn);
    rig_send(&guest->line, (struct parcel){PARCEL_SUBMIT, false, guest->next++, acknowledged,
                                           .body = buffer_slice(&bytes)});
    buffer_free(&bytes);
}

static enum error ask(struct rig *rig, struct guest *guest, struct op op)
{
    send_txn(guest, (struct txn){.ops = &op, .count = 1}, 0);
    rig_settle(rig);
    listen_to(guest);
    return guest->error;
}

static bool touches_secrets(const struct rig *rig, struct address address)
{
    const struct node *node = tree_node(rig->tree, address.base);
    return node != NULL &&
           node_is_within(node, tree_child(rig->tree, tree_root(rig->tree), TEXT("secret")));
}

/* A member's user moves things across the subtree's edge, and the subtree itself. */
static void act_as_member(struct rig *rig, struct op op)
{
    op.flags &= ~(uint32_t)OP_DETACHED; /* a member locks no id that is still to be given out */
    if (op.kind != OP_SESSION_CLOSE && op.kind != OP_KEY_REVOKE &&
        !touches_secrets(rig, op.target) && !touches_secrets(rig, op.to))
        rig_apply(rig, op);
}

static void check_copy(struct rig *rig, struct guest *guest)
{
    const struct tree *copy = copy_tree(guest->copy);
    listen_to(guest);
    if (guest->line.visitor != NULL)
        assert_int_equal(rig_fingerprint(copy, tree_root(copy), NULL),
                         rig_fingerprint(rig->tree, tree_node(rig->tree, rig->top), NULL));
}

static size_t run_at_random(unsigned seed)
{
    struct rig rig;
    struct guest guests[3];
    size_t applied = 0;
    rig_start(&rig);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        arrive(&rig, &guests[i], i > 0 ? RIG_KEY : RIG_READ_ONLY_KEY, 0);
    for (int step = 0; step < STEPS && tree_key(rig.tree, RIG_KEY) != NULL; step++) {
        for (size_t i = 0; i < COUNT_OF(guests); i++)
            check_copy(&rig, &guests[i]);
        struct op ops[] = {rig_random_op(&rig, &seed), rig_random_op(&rig, &seed)};
        size_t who = (size_t)rand_r(&seed) % (COUNT_OF(guests) + 1);
        struct guest *guest = &guests[who % COUNT_OF(guests)];
        if (who == COUNT_OF(guests)) {
            act_as_member(&rig, ops[0]);
        } else if (guest->line.visitor == NULL) {
            leave(guest);
            arrive(&rig, guest, who > 0 ? RIG_KEY : RIG_READ_ONLY_KEY, 0);
        } else {
            send_txn(guest,
                     (struct txn){rig.member_session, .ops = ops, .count = 1 + (step % 8 == 0),
                                  .format_1 = step % 2, .pass.key = RIG_KEY},
                     guest->next - 1);
        }
        rig_settle(&rig);
        applied += who < COUNT_OF(guests) && rig.result.error == ERROR_NONE;
    }
    struct tree *loaded = copy_by_snapshot(rig.tree, 3);
    assert_int_equal(tree_digest(loaded), tree_digest(rig.tree));
    tree_destroy(loaded);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        leave(&guests[i]);
    rig_end(&rig);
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

static uint64_t id_at(const struct rig *rig, const char *path)
{
    const struct node *node;
    tree_resolve(rig->tree, slice_text(path), &(struct caller){.superuser = true}, &node);
    return node != NULL ? node->id : 0;
}

static void only_what_was_deleted_inside_can_be_locked_when_absent(void **state)
{
    (void)state;
    struct rig rig;
    struct guest guest;
    rig_start(&rig);
    arrive(&rig, &guest, RIG_KEY, 0);
    uint64_t inside = id_at(&rig, "/team/a");
    uint64_t unlinked_outside = tree_hold(rig.tree, rig.member_session, 1)->node;
    assert_int_equal(ask(&rig, &guest, DELETE("/a")), ERROR_NONE);
    const uint64_t others[] = {unlinked_outside, id_at(&rig, "/a"), inside + (1ULL << 32), 1000};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(ask(&rig, &guest,
                             OP(OP_LOCK, .flags = OP_DETACHED, .target.base = others[i], .key = 1)),
                         ERROR_NO_NODE);
    assert_int_equal(
        ask(&rig, &guest, OP(OP_LOCK, .flags = OP_DETACHED, .target.base = inside, .key = 1)),
        ERROR_NONE);
    leave(&guest);
    rig_end(&rig);
}

static void a_draft_whose_directory_has_left_is_not_published(void **state)
{
    (void)state;
    struct rig rig;
    struct guest guest;
    rig_start(&rig);
    arrive(&rig, &guest, RIG_KEY, 0);
    assert_int_equal(ask(&rig, &guest, CREATE("/a/file", .flags = OP_DRAFT, .draft = 1)), 0);
    assert_int_equal(rig_apply(&rig, RENAME("/team/a", "/gone")), ERROR_NONE);
    assert_int_equal(ask(&rig, &guest, OP(OP_RELEASE, .key = 1)), ERROR_NONE);
    assert_int_equal(id_at(&rig, "/gone/file"), 0);
    leave(&guest);
    rig_end(&rig);
}

static void a_new_link_gets_the_results_and_shuts_out_the_old_one(void **state)
{
    (void)state;
    struct rig rig;
    struct guest old;
    struct guest new;
    struct guest stranger;
    rig_start(&rig);
    arrive(&rig, &old, RIG_KEY, 0);
    assert_int_equal(ask(&rig, &old, CREATE("/first")), ERROR_NONE);
    old.next--;
    assert_int_equal(ask(&rig, &old, CREATE("/again")), ERROR_BAD_ARGUMENTS);
    arrive(&rig, &stranger, RIG_READ_ONLY_KEY, old.session);
    assert_int_not_equal(stranger.session, old.session);

    uint64_t attempt = rig.now + 1;
    arrive(&rig, &new, RIG_KEY, old.session);
    assert_int_equal(new.session, old.session);
    assert_int_equal(new.results, 1);
    assert_int_equal(new.next, 2);
    ask(&rig, &old, CREATE("/late"));
    assert_null(old.line.visitor);
    assert_int_equal(id_at(&rig, "/team/late") | id_at(&rig, "/team/again"), 0);

    assert_int_equal(tree_next_request(rig.tree, origin_of_client(new.session), attempt), 2);
    assert_int_equal(ask(&rig, &new, OP(OP_SESSION_CLOSE)), ERROR_NONE);
    assert_int_equal(tree_next_request(rig.tree, origin_of_client(new.session), attempt), 0);
    assert_null(tree_session(rig.tree, new.session));
    leave(&old);
    leave(&new);
    leave(&stranger);
    rig_end(&rig);
}

static void a_new_key_cannot_read_the_feed_from_before_it(void **state)
{
    (void)state;
    struct rig rig;
    struct rig_line line = {0};
    struct buffer greeting = {0};
    rig_start(&rig);
    client_greeting_encode(&greeting,
                           &(struct client_greeting){0, TEXT(RIG_PASSWORD), 1, .timeout_ms = 5000,
                                                     .cluster = 1, .zxid = tree_zxid(rig.tree)});
    assert_int_equal(rig_apply(&rig, CREATE("/team/secret")), ERROR_NONE);
    assert_int_equal(rig_apply(&rig, RENAME("/team/secret", "/left")), ERROR_NONE);
    assert_int_equal(rig_apply(&rig, OP(OP_KEY_ADD, .target = AT("/team"), .to = AT("new"),
                                        .key = 9, .data = TEXT(RIG_PASSWORD RIG_PASSWORD))),
                     ERROR_NONE);
    line.visitor = gateway_accept(rig.gateway, &line, 9);
    rig_send(&line, (struct parcel){PARCEL_HELLO, .number = CLIENT_PROTOCOL_VERSION,
                                    .body = buffer_slice(&greeting)});
    rig_settle(&rig);
    assert_non_null(line.visitor);
    assert_null(memmem(line.heard.data, line.heard.length, "secret", strlen("secret")));
    buffer_free(&greeting);
    rig_hang_up(&line);
    rig_end(&rig);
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
