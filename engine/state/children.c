#include "engine/state/children.h"

#include <stdlib.h>

#include "engine/state/state.h"

#define SMALLEST_CAPACITY 4
#define FETCH_AHEAD 16

static uint32_t hash_of(const struct tree *tree, struct slice name)
{
    return (uint32_t)slice_hash(name, tree->seed);
}

static uint32_t wrap(const struct children *children, uint32_t place)
{
    return place & (children->capacity - 1);
}

static void put(struct children *children, struct child child)
{
    uint32_t place = wrap(children, child.hash);
    while (children->places[place].low_id != 0)
        place = wrap(children, place + 1);
    children->places[place] = child;
    children->count++;
}

static void resize(struct children *children, uint32_t capacity)
{
    CHECK(capacity > children->count);
    struct children resized = {allocate(capacity * sizeof(struct child)), capacity, 0};
    for (uint32_t place = 0; place < children->capacity; place++)
        if (children->places[place].low_id != 0)
            put(&resized, children->places[place]);
    free(children->places);
    *children = resized;
}

struct node *children_find(const struct tree *tree, const struct node *parent, struct slice name)
{
    if (node_child_count(parent) == 0)
        return NULL;
    const struct children *children = &parent->extra->children;
    uint32_t hash = hash_of(tree, name);
    for (uint32_t place = wrap(children, hash);; place = wrap(children, place + 1)) {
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
    struct children *children = &node->parent->extra->children;
    if (children->count >= children->capacity / 4 * 3)
        resize(children, children->capacity == 0 ? SMALLEST_CAPACITY : children->capacity * 2);
    put(children, (struct child){hash_of(tree, node_name(node)), (uint32_t)node->id});
}

static uint32_t place_of(const struct tree *tree, const struct node *node)
{
    const struct children *children = &node->parent->extra->children;
    uint32_t place = wrap(children, hash_of(tree, node_name(node)));
    while (children->places[place].low_id != (uint32_t)node->id) {
        CHECK(children->places[place].low_id != 0);
        place = wrap(children, place + 1);
    }
    return place;
}

void children_remove(const struct tree *tree, const struct node *node)
{
    struct children *children = &node->parent->extra->children;
    /* Move back each later child of the run that could not be found across the gap. */
    uint32_t gap = place_of(tree, node);
    for (uint32_t place = wrap(children, gap + 1); children->places[place].low_id != 0;
         place = wrap(children, place + 1)) {
        if (wrap(children, place - children->places[place].hash) >= wrap(children, place - gap)) {
            children->places[gap] = children->places[place];
            gap = place;
        }
    }
    children->places[gap] = (struct child){0};
    children->count--;
    if (children->capacity > SMALLEST_CAPACITY && children->count < children->capacity / 8)
        resize(children, children->capacity / 2);
}

size_t children_cursor_after(const struct tree *tree, const struct node *node)
{
    return (size_t)place_of(tree, node) + 1;
}

/* Children lie in the order of their hashes, so each costs two cache misses: its node, and then its
 * name. Asking for both ahead lets the misses of a long listing overlap. It is inlined
 * because GCC drops a call to a function that only prefetches. */
__attribute__((always_inline)) static inline void
fetch_ahead(const struct tree *tree, const struct children *children, size_t place)
{
    uint32_t far = children->places[wrap(children, (uint32_t)place + 2 * FETCH_AHEAD)].low_id;
    uint32_t near = children->places[wrap(children, (uint32_t)place + FETCH_AHEAD)].low_id;
    if (far != 0)
        __builtin_prefetch(&state_slot(tree, slot_of_id(far))->bytes);
    if (near != 0)
        __builtin_prefetch(state_slot(tree, slot_of_id(near))->bytes);
}

const struct node *tree_next_child(const struct tree *tree, const struct node *parent,
                                   size_t *cursor)
{
    if (parent->extra == NULL)
        return NULL;
    const struct children *children = &parent->extra->children;
    while (*cursor < children->capacity) {
        fetch_ahead(tree, children, *cursor);
        uint32_t low_id = children->places[(*cursor)++].low_id;
        if (low_id != 0)
            return state_slot(tree, slot_of_id(low_id));
    }
    return NULL;
}
