/* A tree to test, with short ways to change it and to see what came of that. */
#pragma once

#include "engine/apply.h"
#include "tests/unit/unit.h"

struct world {
    struct tree *tree;
    int64_t time;
    uint64_t session;     /* of the next transaction */
    struct caller caller; /* likewise; the superuser at first */
    bool format_1;        /* likewise */
    struct result result; /* of the last */
    struct buffer heard;  /* a word and a path or key for each change since `assert_heard` */
    struct buffer scratch;
};

int world_set_up(void **state);
int world_tear_down(void **state);
#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, world_set_up, world_tear_down)

#define TEXT(literal) ((struct slice){literal, sizeof(literal) - 1})
#define AT(path)      \
    {                 \
        0, TEXT(path) \
    }
#define OPEN_ACL TEXT("\037\005world\006anyone")
#define OP(op_kind, ...) ((struct op){.kind = (op_kind), __VA_ARGS__})
#define CREATE(path, ...) OP(OP_CREATE, .target = AT(path), .acl = OPEN_ACL, __VA_ARGS__)
#define SET(path, value, ...) OP(OP_SET_DATA, .target = AT(path), .data = TEXT(value), __VA_ARGS__)
#define DELETE(path, ...) OP(OP_DELETE, .target = AT(path), __VA_ARGS__)
#define RENAME(from, onto, ...) OP(OP_RENAME, .target = AT(from), .to = AT(onto), __VA_ARGS__)

/* Applies the operations as one transaction, and expects that error. */
#define EXPECT(world, error, ...)                                                        \
    assert_string_equal(error_text(world_apply(world, (struct op[]){__VA_ARGS__},        \
                                               COUNT_OF(((struct op[]){__VA_ARGS__})))), \
                        error_text(error))
#define DO(world, ...) EXPECT(world, ERROR_NONE, __VA_ARGS__)

enum error world_apply(struct world *world, const struct op *ops, size_t count);

/* Opens a session, and makes it the current one. */
uint64_t world_open_session(struct world *world);

/* Replaces the tree with one loaded from its snapshot. */
void world_reload(struct world *world);
struct tree *copy_by_snapshot(const struct tree *tree, uint64_t seed);

/* NULL if there is none. */
const struct node *world_node(struct world *world, const char *path);
struct node_stat world_stat(struct world *world, const char *path);

/* The data as a string, or "(absent)". */
const char *world_data(struct world *world, const char *path);
const char *world_take_heard(struct world *world);

#define assert_data(world, path, data) assert_string_equal(world_data(world, path), data)
#define assert_heard(world, changes) assert_string_equal(world_take_heard(world), changes)
