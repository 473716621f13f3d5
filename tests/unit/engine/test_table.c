#include "tests/unit/engine/world.h"

#define ITEMS 700

static void every_item_is_found_and_walked_at_each_stage_of_growth(void **state)
{
    (void)state;
    static struct table_link links[ITEMS];
    struct table table = {0};
    for (size_t count = 1; count <= ITEMS; count++) {
        table_insert(&table, &links[count - 1], count / 2); /* each key twice */
        table_remove(&table, &links[count / 3]);
        table_insert(&table, &links[count / 3], links[count / 3].key);
        unsigned seen[ITEMS] = {0};
        table_for_each (link, &table)
            seen[link - links]++;
        for (uint64_t key = 0; key <= count; key++)
            table_for_hash (link, &table, key)
                seen[link - links]++;
        for (size_t i = 0; i < count; i++)
            assert_int_equal(seen[i], 2);
    }
    table_for_each (link, &table)
        table_remove(&table, link);
    assert_int_equal(table.count, 0);
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_found_and_walked_at_each_stage_of_growth),
    };
    return cmocka_run_group_tests_name("engine table", tests, NULL, NULL);
}
