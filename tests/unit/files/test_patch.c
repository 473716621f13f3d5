/* A patch, against a plain buffer that takes the same calls. */
#include <stdlib.h>
#include <sys/param.h>

#include "engine/limits.h"
#include "fs/files/patch.h"
#include "tests/unit/unit.h"

#define MOST_BYTES 20000

static size_t pick(unsigned *seed, size_t most)
{
    return (size_t)rand_r(seed) % (most + 1);
}

static void fill(unsigned *seed, struct buffer *bytes, size_t length)
{
    for (bytes->length = 0; bytes->length < length;)
        buffer_put_u8(bytes, (uint8_t)(1 + pick(seed, 254)));
}

static void change_both(unsigned *seed, struct patch *patch, struct buffer *plain)
{
    size_t offset = pick(seed, MOST_BYTES);
    if (pick(seed, 3) == 0) {
        patch_truncate(patch, offset);
        buffer_resize(plain, offset);
        return;
    }
    struct buffer data = {0};
    fill(seed, &data, pick(seed, pick(seed, 1) ? 9000 : 3));
    patch_write(patch, offset, buffer_slice(&data));
    buffer_resize(plain, MAX(plain->length, offset + data.length));
    slice_copy(plain->data + offset, buffer_slice(&data));
    buffer_free(&data);
}

static void a_patch_reads_as_a_plain_file_would(void **state)
{
    (void)state;
    struct buffer old = {0};
    struct buffer plain = {0};
    struct buffer read = {0};
    struct patch patch = {0};
    for (unsigned round = 0, seed = 1; round < 100; round++) {
        fill(&seed, &old, pick(&seed, MOST_BYTES));
        patch_reset(&patch, round % 2 ? PATCH_KEEPS_ALL : 0);
        plain.length = 0;
        buffer_put(&plain, slice_of(old.data, round % 2 ? old.length : 0));
        for (int step = 0; step < 8; step++) {
            change_both(&seed, &patch, &plain);
            assert_int_equal(patch_length(&patch, buffer_slice(&old)), plain.length);
            size_t split = pick(&seed, MOST_BYTES);
            read.length = 0;
            patch_read(&patch, buffer_slice(&old), 0, split, &read);
            patch_read(&patch, buffer_slice(&old), split, SIZE_MAX, &read);
            assert_true(slice_equal(buffer_slice(&read), buffer_slice(&plain)));
        }
    }
    patch_reset(&patch, 0);
    buffer_free(&old);
    buffer_free(&plain);
    buffer_free(&read);
}

static void one_byte_far_out_takes_little_memory(void **state)
{
    (void)state;
    struct patch patch = {0};
    patch_write(&patch, LIMIT_DATA_BYTES - 1, slice_text("x"));
    assert_int_equal(patch_length(&patch, slice_text("")), LIMIT_DATA_BYTES);
    assert_in_range(patch.bytes, 1, 8192);
    patch_reset(&patch, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patch_reads_as_a_plain_file_would),
        cmocka_unit_test(one_byte_far_out_takes_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
