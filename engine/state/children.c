#include "engine/state/children.h"

#include "engine/listing.h"
#include "engine/state/state.h"

#define SMALLEST_CAPACITY 4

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

static uint32_t home_of(const struct children *children, uint32_t hash)
{
    return hash % children->capacity;
}

static uint32_t after(const struct children *children, uint32_t place)
{
    return place + 1 < children->capacity ? place + 1 : 0;
}

static uint32_t distance(const struct children *children, uint32_t from, uint32_t to)
{
    return from <= to ? to - from : children->capacity - from + to;
}

static void put(struct children *children, struct child child)
{
    uint32_t place = home_of(children, child.hash);
    while (children->places[place].low_id != 0)
        place = after(children, place);
    children->places[place] = child;
    children->count++;
}

void children_free(struct children *children)
{
    free_table(children->places, children->capacity * sizeof(struct child));
}

static void resize(struct children *children, uint32_t capacity)
{
    CHECK(capacity > children->count);
    struct children resized = {allocate_table(capacity * sizeof(struct child)), capacity, 0};
    for (uint32_t place = 0; place < children->capacity; place++)
        if (children->places[place].low_id != 0)
            put(&resized, children->places[place]);
    children_free(children);
    *children = resized;
}

/* 4, 6, 8, 12, 16 and so on. Steps below doubling keep a table at least half full, and since the
 * sizes share a large factor, a resize still goes through memory in a few straight runs. */
static uint32_t next_capacity(uint32_t capacity)
{
    if (capacity == 0)
        return SMALLEST_CAPACITY;
    return capacity + capacity / (capacity % 3 == 0 ? 3 : 2);
}

struct node *children_find(const struct tree *tree, const struct node *parent, struct slice name)
{
    if (node_child_count(parent) == 0)
        return NULL;
    const struct children *children = children_of(parent);
    uint32_t hash = hash_of(tree, parent, name);
    for (uint32_t place = home_of(children, hash);; place = after(children, place)) {
        struct child child = children->places[place];
        if (child.low_id == 0)
            return NULL;
        struct node *node = child.hash == hash ? state_slot(tree, slot_of_id(child.low_id)) : NULL;
        if (node != NULL && slice_equal(node_name(node), name))
            return node;
    }
}

void children_add(const struct tree *tree, const struct node *node)
{
    struct children *children = children_of(node->parent);
    if (children->count >= (uint64_t)children->capacity * 3 / 4)
        resize(children, next_capacity(children->capacity));
    put(children, (struct child){hash_of(tree, node->parent, node_name(node)), (uint32_t)node->id});
}

static uint32_t place_of(const struct tree *tree, const struct node *node)
{
    const struct children *children = children_of(node->parent);
    uint32_t place = home_of(children, hash_of(tree, node->parent, node_name(node)));
    while (children->places[place].low_id != (uint32_t)node->id) {
        CHECK(children->places[place].low_id != 0);
        place = after(children, place);
    }
    return place;
}

void children_remove(const struct tree *tree, const struct node *node)
{
    struct children *children = children_of(node->parent);
    /* Move back each later child of the run that could not be found across the gap. */
    uint32_t gap = place_of(tree, node);
    for (uint32_t place = after(children, gap); children->places[place].low_id != 0;
         place = after(children, place)) {
        uint32_t home = home_of(children, children->places[place].hash);
        if (distance(children, home, place) >= distance(children, gap, place)) {
            children->places[gap] = children->places[place];
            gap = place;
        }
    }
    children->places[gap] = (struct child){0};
    children->count--;
    if (children->count < children->capacity / 8)
        resize(children, children->capacity / 2);
}

size_t children_cursor_after(const struct tree *tree, const struct node *node)
{
    return (size_t)place_of(tree, node) + 1;
}

void node_child_slots(const struct node *node, struct buffer *slots)
{
    if (node_child_count(node) == 0)
        return;
    const struct children *children = children_of(node);
    size_t size = children->count * sizeof(uint32_t);
    uint32_t *each = (void *)buffer_reserve(slots, size);
    slots->length += size;
    /* With no branch on whether a place is taken, which could not be predicted. */
    for (uint32_t place = 0, found = 0; found < children->count; place++) {
        each[found] = slot_of_id(children->places[place].low_id);
        found += children->places[place].low_id != 0;
    }
}

/* Children lie in the order of their hashes, so each costs two cache misses: its node, and then its
 * name. Asking for both ahead lets the misses of a long listing overlap. It is inlined
 * because GCC drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void
fetch_ahead(const struct tree *tree, const struct children *children, size_t place)
{
    if (place + 2 * FETCH_AHEAD >= children->capacity)
        return;
    uint32_t far = children->places[place + 2 * FETCH_AHEAD].low_id;
    uint32_t near = children->places[place + FETCH_AHEAD].low_id;
    if (far != 0)
        __builtin_prefetch(&state_slot(tree, slot_of_id(far))->bytes);
    if (near != 0)
        __builtin_prefetch(state_slot(tree, slot_of_id(near))->bytes);
}

const struct node *tree_next_child(const struct tree *tree, const struct node *parent,
                                   size_t *cursor)
{
    if (!parent->has_extra)
        return NULL;
    const struct children *children = children_of(parent);
    while (*cursor < children->capacity) {
        fetch_ahead(tree, children, *cursor);
        uint32_t low_id = children->places[(*cursor)++].low_id;
        if (low_id != 0)
            return state_slot(tree, slot_of_id(low_id));
    }
    return NULL;
}

static uint64_t reverse_bits(uint64_t bits)
{
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(bits);
}

/* A position is the name's hash with its bits reversed. A capacity is 1 or 3 times a power of two,
 * so the children whose positions begin with the same bits have one or three homes. */
const struct node *listing_next(const struct tree *tree, const struct node *parent,
                                uint64_t *position)
{
    if (node_child_count(parent) == 0)
        return NULL;
    const struct children *children = children_of(parent);
    const unsigned spare = 64 - LISTING_POSITION_BITS;
    uint32_t power = children->capacity & -children->capacity;
    uint64_t span = (UINT64_C(1) << LISTING_POSITION_BITS) / power;
    const struct node *next = NULL;
    uint64_t lowest = UINT64_MAX;
    for (uint64_t group = *position / span; group < power && next == NULL; group++) {
        uint32_t low_bits = (uint32_t)reverse_bits(group * span << spare);
        for (uint32_t home = low_bits; home < children->capacity; home += power) {
            for (uint32_t at = home; children->places[at].low_id != 0; at = after(children, at)) {
                uint32_t hash = children->places[at].hash;
                if ((hash & (power - 1)) != low_bits)
                    continue;
                /* The 32 bits at hand rule most of them out, without a look at the name. */
                uint64_t least = reverse_bits(hash) >> spare;
                if (least + (UINT32_MAX >> spare) < *position || least > lowest)
                    continue;
                const struct node *node = state_slot(tree, slot_of_id(children->places[at].low_id));
                uint64_t its = reverse_bits(long_hash_of(tree, parent, node_name(node))) >> spare;
                if (its >= *position && its < lowest) {
                    lowest = its;
                    next = node;
                }
            }
        }
    }
    if (next != NULL)
        *position = lowest + 1;
    return next;
}
