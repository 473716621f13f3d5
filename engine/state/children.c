#include "engine/state/children.h"

#include <stdlib.h>

#include "engine/base/table_memory.h"
#include "engine/listing.h"
#include "engine/state/state.h"

#define SMALLEST_CAPACITY 4

/* Any deeper, too few bits of the hash would be left to choose a place. */
#define DEEPEST 14

static struct children *children_of(const struct node *parent)
{
    return &node_extra(parent)->children;
}

/* Each directory hashes in its own way. Otherwise a copy that is made in the order of a listing
 * would pile its children up in one long run. */
static uint64_t long_hash_of(const struct tree *tree, const struct node *parent, struct slice name)
{
    return slice_hash(name, tree->seed + parent->id);
}

static uint32_t hash_of(const struct tree *tree, const struct node *parent, struct slice name)
{
    return (uint32_t)long_hash_of(tree, parent, name);
}

static bool is_split(const struct children *set)
{
    return set->capacity > CHILDREN_LARGEST_TABLE && set->depth < DEEPEST;
}

static struct children *half_of(const struct children *set, uint32_t hash)
{
    return &set->halves[hash >> set->depth & 1];
}

static struct children *table_of(const struct node *parent, uint32_t hash)
{
    struct children *set = children_of(parent);
    while (is_split(set))
        set = half_of(set, hash);
    return set;
}

static uint32_t home_of(const struct children *table, uint32_t hash)
{
    return (hash >> table->depth) % table->capacity;
}

static uint32_t after(const struct children *table, uint32_t place)
{
    return place + 1 < table->capacity ? place + 1 : 0;
}

static uint32_t distance(const struct children *table, uint32_t from, uint32_t to)
{
    return from <= to ? to - from : table->capacity - from + to;
}

/* A directory's tables fill at the same pace, so with one threshold a single transaction would
 * rebuild them all. The shared bits of `hash` move a set's threshold by up to an eighth either way.
 * That of a whole directory stays as it is. */
static uint64_t staggered(const struct children *set, uint32_t hash, uint64_t threshold)
{
    uint32_t sets = 1U << set->depth;
    return threshold * (7 * sets + 2 * (hash & (sets - 1)) + 1) >> (set->depth + 3);
}

/* 4, 6, 8, 12, 16 and so on. Steps below doubling keep a table at least half full, and since the
 * sizes share a large factor, a resize still goes through memory in a few straight runs. */
static uint32_t next_capacity(uint32_t capacity)
{
    if (capacity == 0)
        return SMALLEST_CAPACITY;
    return capacity + capacity / (capacity % 3 == 0 ? 3 : 2);
}

static struct children make_set(uint32_t capacity, uint32_t depth)
{
    struct children set = {.capacity = capacity & 0xfffffff, .depth = depth & 0xf};
    CHECK(set.capacity == capacity);
    if (!is_split(&set)) {
        set.places = allocate_table(capacity * sizeof(struct child));
        return set;
    }
    set.halves = allocate(2 * sizeof set);
    for (size_t half = 0; half < 2; half++)
        set.halves[half] = make_set(capacity / 2, depth + 1);
    return set;
}

void children_free(struct children *set)
{
    if (!is_split(set)) {
        free_table(set->places, set->capacity * sizeof(struct child));
        return;
    }
    for (size_t half = 0; half < 2; half++)
        children_free(&set->halves[half]);
    free(set->halves);
}

static void resize(struct children *set, uint32_t capacity);

static inline void add(struct children *set, struct child child)
{
    for (;; set = half_of(set, child.hash)) {
        if (!is_split(set) && set->count >= staggered(set, child.hash, set->capacity * 3U / 4))
            resize(set, next_capacity(set->capacity));
        set->count++;
        if (!is_split(set))
            break;
    }
    uint32_t place = home_of(set, child.hash);
    while (set->places[place].low_id != 0)
        place = after(set, place);
    set->places[place] = child;
}

static void add_all(struct children *set, const struct children *from)
{
    if (is_split(from)) {
        for (size_t half = 0; half < 2; half++)
            add_all(set, &from->halves[half]);
        return;
    }
    for (uint32_t place = 0; place < from->capacity; place++)
        if (from->places[place].low_id != 0)
            add(set, from->places[place]);
}

/* It may split or join the set. Deletes in the order of a listing can leave all the children to one
 * half, which then grows again as they are added. */
static void resize(struct children *set, uint32_t capacity)
{
    struct children resized = make_set(capacity, set->depth);
    add_all(&resized, set);
    children_free(set);
    *set = resized;
}

struct node *children_find(const struct tree *tree, const struct node *parent, struct slice name)
{
    if (node_child_count(parent) == 0)
        return NULL;
    uint32_t hash = hash_of(tree, parent, name);
    const struct children *table = table_of(parent, hash);
    for (uint32_t place = home_of(table, hash);; place = after(table, place)) {
        struct child child = table->places[place];
        if (child.low_id == 0)
            return NULL;
        struct node *node = child.hash == hash ? state_slot(tree, slot_of_id(child.low_id)) : NULL;
        if (node != NULL && slice_equal(node_name(node), name))
            return node;
    }
}

static struct child child_of(const struct tree *tree, const struct node *node)
{
    return (struct child){hash_of(tree, node->parent, node_name(node)), (uint32_t)node->id};
}

void children_add(const struct tree *tree, const struct node *node)
{
    add(children_of(node->parent), child_of(tree, node));
}

static uint32_t place_of(const struct children *table, struct child child)
{
    uint32_t place = home_of(table, child.hash);
    while (table->places[place].low_id != child.low_id) {
        CHECK(table->places[place].low_id != 0);
        place = after(table, place);
    }
    return place;
}

/* Moves back each later child of the run that could not be found across the gap. */
static void vacate(struct children *table, uint32_t gap)
{
    for (uint32_t place = after(table, gap); table->places[place].low_id != 0;
         place = after(table, place)) {
        uint32_t home = home_of(table, table->places[place].hash);
        if (distance(table, home, place) >= distance(table, gap, place)) {
            table->places[gap] = table->places[place];
            gap = place;
        }
    }
    table->places[gap] = (struct child){0};
}

void children_remove(const struct tree *tree, const struct node *node)
{
    struct child child = child_of(tree, node);
    struct children *set = children_of(node->parent);
    for (;; set = half_of(set, child.hash)) {
        if (set->count <= staggered(set, child.hash, set->capacity / 8U))
            resize(set, set->capacity / 2U);
        set->count--;
        if (!is_split(set))
            break;
    }
    vacate(set, place_of(set, child));
}

/* A cursor is the bits that a table's hashes share, above a place in that table. */
static size_t cursor_at(const struct children *table, uint32_t hash, uint32_t place)
{
    return (size_t)(hash & ((1U << table->depth) - 1)) << 32 | place;
}

size_t children_cursor_after(const struct tree *tree, const struct node *node)
{
    struct child child = child_of(tree, node);
    const struct children *table = table_of(node->parent, child.hash);
    return cursor_at(table, child.hash, place_of(table, child) + 1);
}

static void append_slots(const struct children *set, uint32_t *slots)
{
    if (is_split(set)) {
        append_slots(&set->halves[0], slots);
        append_slots(&set->halves[1], slots + set->halves[0].count);
        return;
    }
    /* With no branch on whether a place is taken, which could not be predicted. */
    const struct child *child = set->places;
    for (uint32_t found = 0, count = set->count; found < count; child++) {
        slots[found] = slot_of_id(child->low_id);
        found += child->low_id != 0;
    }
}

void node_child_slots(const struct node *node, struct buffer *slots)
{
    size_t size = node_child_count(node) * sizeof(uint32_t);
    if (size == 0)
        return;
    append_slots(children_of(node), (void *)buffer_reserve(slots, size));
    slots->length += size;
}

/* Children lie in the order of their hashes, so each costs two cache misses: its node, and then its
 * name. Asking for both ahead lets the misses of a long listing overlap. It is inlined
 * because GCC drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void
fetch_ahead(const struct tree *tree, const struct children *table, size_t place)
{
    if (place + 2 * FETCH_AHEAD >= table->capacity)
        return;
    uint32_t far = table->places[place + 2 * FETCH_AHEAD].low_id;
    uint32_t near = table->places[place + FETCH_AHEAD].low_id;
    if (far != 0)
        __builtin_prefetch(&state_slot(tree, slot_of_id(far))->bytes);
    if (near != 0)
        __builtin_prefetch(state_slot(tree, slot_of_id(near))->bytes);
}

static uint64_t reverse_bits(uint64_t bits)
{
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(bits);
}

const struct node *tree_next_child(const struct tree *tree, const struct node *parent,
                                   size_t *cursor)
{
    if (node_child_count(parent) == 0)
        return NULL;
    for (;;) {
        uint32_t shared = (uint32_t)(*cursor >> 32);
        const struct children *table = table_of(parent, shared);
        while ((uint32_t)*cursor < table->capacity) {
            uint32_t place = (uint32_t)(*cursor)++;
            fetch_ahead(tree, table, place);
            if (table->places[place].low_id != 0)
                return state_slot(tree, slot_of_id(table->places[place].low_id));
        }
        /* Tables follow each other in the order of their shared bits, reversed. */
        uint64_t next = (reverse_bits(shared) | UINT64_MAX >> table->depth) + 1;
        if (next == 0)
            return NULL;
        *cursor = reverse_bits(next) << 32;
    }
}

/* A position is the name's hash with its bits reversed. A capacity is 1 or 3 times a power of two,
 * so the children whose positions begin with the same bits are a *group*, which lies in one table
 * and has one or three homes there. */
const struct node *listing_next(const struct tree *tree, const struct node *parent,
                                uint64_t *position)
{
    if (node_child_count(parent) == 0)
        return NULL;
    const unsigned spare = 64 - LISTING_POSITION_BITS;
    const uint64_t last = UINT64_MAX >> spare;
    const struct node *next = NULL;
    uint64_t lowest = UINT64_MAX;
    for (uint64_t from = *position; from <= last && next == NULL;) {
        uint32_t group = (uint32_t)reverse_bits(from << spare);
        const struct children *table = table_of(parent, group);
        unsigned bits = (unsigned)__builtin_ctz(table->capacity);
        uint64_t mask = (UINT64_C(1) << (table->depth + bits)) - 1;
        for (uint32_t home = (uint32_t)(group & mask) >> table->depth; home < table->capacity;
             home += 1U << bits) {
            for (uint32_t at = home; table->places[at].low_id != 0; at = after(table, at)) {
                uint32_t hash = table->places[at].hash;
                if ((hash ^ group) & mask)
                    continue;
                /* The 32 bits at hand rule most of them out, without a look at the name. */
                uint64_t least = reverse_bits(hash) >> spare;
                if (least + (UINT32_MAX >> spare) < *position || least > lowest)
                    continue;
                const struct node *node = state_slot(tree, slot_of_id(table->places[at].low_id));
                uint64_t its = reverse_bits(long_hash_of(tree, parent, node_name(node))) >> spare;
                if (its >= *position && its < lowest) {
                    lowest = its;
                    next = node;
                }
            }
        }
        from = (from | last >> (table->depth + bits)) + 1;
    }
    if (next != NULL)
        *position = lowest + 1;
    return next;
}
