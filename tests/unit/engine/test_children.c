/* A directory that is large enough to split, against a model. Its names are numbers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/table_memory.h"
#include "engine/listing.h"
#include "engine/snapshot.h"
#include "engine/state/state.h"
#include "tests/unit/engine/world.h"

#define NAMES 320000 /* enough for four tables */
#define BATCH 2000

static struct model {
    struct world *world;
    const struct node *directory;
    bool present[NAMES];
    uint32_t order[NAMES];
    size_t count;

    /* A listing that goes on while the directory changes. */
    uint64_t position;
    bool listed[NAMES];
    bool lasting[NAMES];
} model;

static void begin(struct world *world)
{
    memset(&model, 0, sizeof model);
    model.world = world;
    tree_listen(world->tree, NULL, NULL);
    DO(world, CREATE("/d", .type = NODE_DIRECTORY));
    model.directory = world_node(world, "/d");
    srandom(1);
    for (uint32_t i = 0; i < NAMES; i++) {
        size_t other = (size_t)random() % (i + 1);
        model.order[i] = model.order[other];
        model.order[other] = i;
    }
}

/* The text is good for the next BATCH calls. */
static struct slice name_of(uint32_t number)
{
    static char texts[BATCH][sizeof "4294967295"];
    static size_t calls;
    char *text = texts[calls++ % BATCH];
    snprintf(text, sizeof *texts, "%u", number);
    return slice_text(text);
}

static uint32_t number_of(const struct node *node)
{
    assert_ptr_equal(node->parent, model.directory);
    return (uint32_t)strtoul(node_name(node).data, NULL, 10);
}

/* Makes the name if it is absent, and otherwise deletes it. */
static struct op toggling(uint32_t number)
{
    struct address target = {model.directory->id, name_of(number)};
    return model.present[number] ? OP(OP_DELETE, .target = target)
                                 : OP(OP_CREATE, .target = target, .acl = OPEN_ACL);
}

static void toggle(uint32_t number)
{
    DO(model.world, toggling(number));
    model.present[number] = !model.present[number];
    model.lasting[number] = false;
    model.count = model.present[number] ? model.count + 1 : model.count - 1;
}

static bool list_one(void)
{
    const struct node *node = listing_next(model.world->tree, model.directory, &model.position);
    if (node == NULL)
        return false;
    uint32_t number = number_of(node);
    assert_true(model.present[number] && !model.listed[number]);
    model.listed[number] = true;
    return true;
}

static void finish_listing_and_begin_another(void)
{
    while (list_one())
        continue;
    for (size_t i = 0; i < NAMES; i++)
        assert_true(model.listed[i] || !model.lasting[i]);
    memset(model.listed, 0, sizeof model.listed);
    memcpy(model.lasting, model.present, sizeof model.lasting);
    model.position = 0;
}

static void assert_lookups_and_walks_agree(void)
{
    const struct tree *tree = model.world->tree;
    assert_int_equal(node_child_count(model.directory), model.count);
    uint8_t *met = allocate(NAMES);
    struct buffer slots = {0};
    node_child_slots(model.directory, &slots);
    assert_int_equal(slots.length, model.count * sizeof(uint32_t));
    for (size_t i = 0; i < model.count; i++)
        met[number_of(tree_slot(tree, ((const uint32_t *)(void *)slots.data)[i]))]++;
    const struct node *node = model.directory;
    while ((node = tree_next_within(tree, model.directory, node)) != NULL)
        met[number_of(node)]++;
    for (uint32_t i = 0; i < NAMES; i++) {
        assert_int_equal(met[i], model.present[i] ? 2 : 0);
        assert_int_equal(tree_child(tree, model.directory, name_of(i)) != NULL, model.present[i]);
    }
    buffer_free(&slots);
    free(met);
}

struct shape {
    size_t tables;
    size_t places;
};

static struct shape shape_of(const struct children *set)
{
    if (set->capacity <= CHILDREN_LARGEST_TABLE)
        return (struct shape){1, set->capacity};
    struct shape first = shape_of(&set->halves[0]);
    struct shape second = shape_of(&set->halves[1]);
    return (struct shape){first.tables + second.tables, first.places + second.places};
}

static struct shape shape(void)
{
    const struct node_extra *extra = node_extra(model.directory);
    return extra != NULL ? shape_of(&extra->children) : (struct shape){1, 0};
}

/* Toggles those of `order` from `first` up to `end`, and lists a name for every third. */
static void toggle_while_listing(size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        toggle(model.order[i]);
        if (i % 3 == 0)
            list_one();
    }
    finish_listing_and_begin_another();
    assert_lookups_and_walks_agree();
}

static void each_lasting_name_is_listed_once_while_tables_split_and_join(void **state)
{
    begin(*state);
    toggle_while_listing(0, NAMES / 3);
    assert_int_equal(shape().tables, 1);
    toggle_while_listing(NAMES / 3, NAMES);
    assert_int_equal(shape().tables, 4);
    toggle_while_listing(0, NAMES - 100);
    assert_int_equal(shape().tables, 1);
    assert_in_range(shape().places, 100, 800);
}

/* Each batch is tried first, in a transaction that is refused. */
static void a_refused_transaction_rebuilds_one_table_at_most_and_changes_nothing(void **state)
{
    static struct op ops[BATCH + 1];
    begin(*state);
    for (size_t first = 0; first < NAMES * 3 / 4; first += BATCH) {
        for (size_t i = 0; i < BATCH; i++)
            ops[i] = toggling(model.order[first + i]);
        ops[BATCH] = DELETE("/absent");
        size_t places = shape().places;
        uint64_t digest = tree_digest(model.world->tree);
        assert_int_equal(world_apply(model.world, ops, BATCH + 1), ERROR_NO_NODE);
        assert_int_equal(tree_digest(model.world->tree), digest);
        assert_int_equal(node_child_count(model.directory), model.count);
        assert_true(shape().places <= places + CHILDREN_LARGEST_TABLE / 3);
        for (size_t i = 0; i < BATCH; i++)
            toggle(model.order[first + i]);
    }
    assert_int_equal(shape().places, 2 * CHILDREN_LARGEST_TABLE);
    assert_lookups_and_walks_agree();
}

/* Fills one table to the brim with names from the first half of the positions. */
static void a_table_splits_even_if_all_its_names_go_to_one_half(void **state)
{
    begin(*state);
    const struct tree *tree = model.world->tree;
    for (uint32_t i = 0; shape().tables == 1; i++) {
        assert_true(i < NAMES);
        if (slice_hash(name_of(i), tree->seed + model.directory->id) % 2 == 0)
            toggle(i);
    }
    assert_int_equal(node_extra(model.directory)->children.halves[1].count, 0);
    memcpy(model.lasting, model.present, sizeof model.lasting);
    finish_listing_and_begin_another();
    assert_lookups_and_walks_agree();
}

static bool discard(void *context, struct slice piece)
{
    (void)context;
    (void)piece;
    return true;
}

/* Does a forked child have the directory's table? It must be able to make a snapshot either way. */
static bool child_has_table(void)
{
    pid_t child = fork();
    if (child == 0) {
        unsigned char resident;
        bool has = mincore(node_extra(model.directory)->children.places, 1, &resident) == 0;
        _exit(snapshot_encode(model.world->tree, discard, NULL) ? 10 + has : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_in_range(WEXITSTATUS(status), 10, 11);
    return WEXITSTATUS(status) == 11;
}

static void a_snapshot_needs_no_large_table(void **state)
{
    begin(*state);
    for (uint32_t i = 0; i < NAMES / 4; i++)
        toggle(i);
    keep_tables_from_children(true);
    assert_false(child_has_table());
    keep_tables_from_children(false);
    assert_true(child_has_table());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORLD_TEST(each_lasting_name_is_listed_once_while_tables_split_and_join),
        WORLD_TEST(a_refused_transaction_rebuilds_one_table_at_most_and_changes_nothing),
        WORLD_TEST(a_table_splits_even_if_all_its_names_go_to_one_half),
        WORLD_TEST(a_snapshot_needs_no_large_table),
    };
    return cmocka_run_group_tests_name("engine children", tests, NULL, NULL);
}
