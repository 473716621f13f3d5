#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/base/pool.h"
#include "tests/unit/engine/world.h"

#define BLOCKS 50000

static struct {
    char *bytes;
    size_t size;
} blocks[BLOCKS];

static void assert_filled(size_t index, size_t size)
{
    char expected[2 * POOL_LARGEST];
    assert_int_equal(memcmp(blocks[index].bytes, memset(expected, (int)index, size), size), 0);
}

static void take_all(struct pool *pool, size_t size)
{
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i].bytes = memset(pool_take(pool, size), (int)i, size);
        blocks[i].size = size;
    }
}

static void give_all(struct pool *pool)
{
    for (size_t i = 0; i < BLOCKS; i++) {
        assert_filled(i, blocks[i].size);
        pool_give(pool, blocks[i].bytes, blocks[i].size);
    }
}

static void blocks_keep_their_bytes_through_any_resize(void **state)
{
    (void)state;
    struct pool pool;
    pool_init(&pool, POOL_LARGEST);
    take_all(&pool, 1);
    srandom(1);
    for (int step = 0; step < 4 * BLOCKS; step++) {
        size_t i = (size_t)random() % BLOCKS;
        size_t size = 1 + (size_t)random() % (POOL_LARGEST + 50);
        blocks[i].bytes = pool_resize(&pool, blocks[i].bytes, blocks[i].size, size);
        assert_filled(i, size < blocks[i].size ? size : blocks[i].size);
        memset(blocks[i].bytes, (int)i, size);
        blocks[i].size = size;
    }
    give_all(&pool);
    pool_free(&pool);
}

static void room_that_was_given_back_serves_other_sizes(void **state)
{
    (void)state;
    struct pool pool;
    pool_init(&pool, POOL_LARGEST);
    take_all(&pool, POOL_LARGEST);
    const char *uncut = pool.uncut;
    for (size_t size = POOL_LARGEST; size > 50; size -= 50) {
        give_all(&pool);
        take_all(&pool, size);
    }
    assert_ptr_equal(pool.uncut, uncut);
    give_all(&pool);
    pool_free(&pool);
}

static size_t count_resident(char *const *pages, size_t count)
{
    size_t resident = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char state;
        assert_int_equal(mincore(pages[i], 1, &state), 0);
        resident += state & 1;
    }
    return resident;
}

static void a_pool_that_is_trimmed_returns_its_pages_in_slices(void **state)
{
    (void)state;
    if ((size_t)getpagesize() > POOL_PAGE_BYTES)
        skip();
    char *pages[3 * POOL_PAGES_PER_TRIM];
    struct pool pool;
    pool_init(&pool, POOL_LARGEST);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        pages[i] = memset(pool_take_page(&pool), 1, POOL_PAGE_BYTES);
    pool_trim(&pool);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        pool_give_page(&pool, pages[i]);
    assert_int_equal(count_resident(pages, COUNT_OF(pages)), 2 * POOL_PAGES_PER_TRIM);

    char *reused = memset(pool_take_page(&pool), 2, POOL_PAGE_BYTES);
    pool_trim(&pool);
    assert_int_equal(count_resident(pages, COUNT_OF(pages)), POOL_PAGES_PER_TRIM);
    pool_trim(&pool);
    assert_in_range(count_resident(pages, COUNT_OF(pages)), 1, 10);
    assert_int_equal(reused[0], 2);
    pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_keep_their_bytes_through_any_resize),
        cmocka_unit_test(room_that_was_given_back_serves_other_sizes),
        cmocka_unit_test(a_pool_that_is_trimmed_returns_its_pages_in_slices),
    };
    return cmocka_run_group_tests_name("engine pool", tests, NULL, NULL);
}
