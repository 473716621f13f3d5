/* Counters that start just below their limits. The oracle's tree runs the same engine as the
 * members', and would wrap when theirs do, so the changes are counted here again, in 64 bits. */
#include <inttypes.h>

#include "engine/apply.h"
#include "engine/state/edit.h"
#include "tests/sim/world.h"

#define ROOM 6       /* a counter has fewer steps left than this */
#define WORN_SLOTS 4 /* vacant ones, with few ids left to give */

static const struct {
    const char *name;
    uint64_t end; /* the most that it may show */
} gauges[GAUGE_COUNT] = {
    [GAUGE_VERSION] = {"version", LIMIT_VERSION},
    [GAUGE_AVERSION] = {"aversion", LIMIT_VERSION},
    [GAUGE_CVERSION] = {"cversion", INT64_MAX},
    [GAUGE_SEQUENCE] = {"next sequence number", (uint64_t)LIMIT_SEQUENCE + 1},
};

static struct node *apply_alone(struct tree *tree, struct op op)
{
    struct buffer txn = {0};
    CHECK(txn_encode(&txn, &(struct txn){0, {.superuser = true}, .ops = &op, .count = 1}));
    const struct result *result = tree_apply(tree, 1, 0, &(struct envelope){0}, buffer_slice(&txn));
    CHECK(result->error == ERROR_NONE);
    buffer_free(&txn);
    return state_slot(tree, slot_of_id(result->ops[0].id));
}

static struct node *make(struct tree *tree, const char *path, enum node_type type, uint32_t flags)
{
    return apply_alone(tree, (struct op){OP_CREATE, OP_MODE | flags,
                                         .target.path = slice_text(path), .type = type});
}

static void wear_slots(struct world *world)
{
    struct tree *tree = world->oracle.tree;
    struct node *slots[WORN_SLOTS];
    for (size_t i = 0; i < WORN_SLOTS; i++)
        slots[i] = make(tree, "/tenant-", NODE_FILE, OP_SEQUENTIAL);
    for (size_t i = 0; i < WORN_SLOTS; i++) {
        apply_alone(tree, (struct op){OP_DELETE, .target.base = slots[i]->id});
        slots[i]->id += (INT32_MAX - 1 - world_below(world, 2)) << 32;
    }
}

void wear_tree(struct world *world)
{
    /* Where the cversion, and then the sequence number, outgrow 31 and 32 bits; and the end. */
    static const uint64_t edges[] = {UINT64_C(1) << 30, UINT64_C(1) << 31, UINT64_C(1) << 32,
                                     LIMIT_SEQUENCE,    LIMIT_SEQUENCE,    LIMIT_SEQUENCE};
    struct tree *tree = world->oracle.tree;
    uint64_t *counts = world->oracle.counts;
    counts[GAUGE_VERSION] = LIMIT_VERSION - world_below(world, ROOM);
    counts[GAUGE_AVERSION] = LIMIT_VERSION - world_below(world, ROOM);
    counts[GAUGE_SEQUENCE] = edges[world_below(world, COUNT_OF(edges))];
    counts[GAUGE_SEQUENCE] -= world_below(world, ROOM);
    counts[GAUGE_CVERSION] = 2 * counts[GAUGE_SEQUENCE];

    struct node *file = make(tree, WORN_FILE, NODE_FILE, 0);
    edit_open(tree, file);
    file->version = (int32_t)counts[GAUGE_VERSION];
    edit_close(tree, file);
    edit_set_counters(tree, file, (struct counters){.aversion = (int32_t)counts[GAUGE_AVERSION]});
    edit_set_counters(tree, make(tree, WORN_DIRECTORY, NODE_DIRECTORY, 0),
                      (struct counters){.created = counts[GAUGE_SEQUENCE]});
    wear_slots(world);
}

static bool is_at(const struct node *node, const char *path)
{
    return node != NULL && slice_is(node_name(node), path + 1);
}

static void take_child(struct world *world, const struct node *child)
{
    uint64_t expected = world->oracle.counts[GAUGE_SEQUENCE]++;
    uint64_t number;
    if (!slice_to_number(node_name(child), LIMIT_SEQUENCE, &number) || number != expected)
        world_fail(world, "sequential child %" PRIu64 " is named %s", expected,
                   node_name(child).data);
}

void wear_take_change(struct world *world, const struct change *change)
{
    uint64_t *counts = world->oracle.counts;
    const struct node *node = change->node;
    if (is_at(node, WORN_FILE)) {
        counts[GAUGE_VERSION] += change->kind == CHANGE_DATA || change->kind == CHANGE_RENAMED;
        counts[GAUGE_AVERSION] += change->kind == CHANGE_ACL;
    } else if (node != NULL && is_at(node->parent, WORN_DIRECTORY)) {
        counts[GAUGE_CVERSION] += change->kind == CHANGE_CREATED || change->kind == CHANGE_DELETED;
        if (change->kind == CHANGE_CREATED)
            take_child(world, node);
    }
}

static struct node_stat stat_at(const struct tree *tree, const char *path)
{
    struct node_stat stat;
    tree_stat(tree, tree_child(tree, tree_root(tree), slice_text(path + 1)), &stat);
    return stat;
}

static void check_gauge(const struct world *world, enum gauge gauge, int64_t shown)
{
    uint64_t count = world->oracle.counts[gauge];
    if (count > gauges[gauge].end || shown != (int64_t)count)
        world_fail(world, "the %s %" PRIu64 " is shown as %" PRId64, gauges[gauge].name, count,
                   shown);
}

void wear_check(struct world *world, const struct call *call, const struct result *result)
{
    struct oracle *oracle = &world->oracle;
    struct node_stat file = stat_at(oracle->tree, WORN_FILE);
    check_gauge(world, GAUGE_VERSION, file.version);
    check_gauge(world, GAUGE_AVERSION, file.aversion);
    check_gauge(world, GAUGE_CVERSION, stat_at(oracle->tree, WORN_DIRECTORY).cversion);
    if (call == NULL || result->error != ERROR_EXHAUSTED)
        return;
    oracle->exhaustions++;
    if (oracle->counts[call->gauge] + call->steps <= gauges[call->gauge].end)
        world_fail(world, "call %" PRIu64 " was refused with room in its %s", call->number,
                   gauges[call->gauge].name);
}
