#include "tests/unit/unit.h"
#include "tools/cli/properties.h"

/* Each property as "LINE[KEY][VALUE]", and "!" for an error. */
static void assert_read_as(const char *text, const char *expected)
{
    struct properties properties = {.rest = slice_text(text)};
    struct buffer read = {0};
    struct failure failure;
    enum properties_step step;
    while ((step = properties_next(&properties, &failure)) == PROPERTIES_NEXT)
        buffer_printf(&read, "%u[%s][%s]", properties.line, properties.key.data,
                      properties.value.data);
    buffer_printf(&read, "%s", step == PROPERTIES_BROKEN ? "!" : "");
    assert_string_equal(read.data, expected);
    buffer_free(&read);
    properties_free(&properties);
}

static void a_key_ends_at_the_first_separator(void **state)
{
    (void)state;
    assert_read_as("a=1\nb:2\rc 3\r\n\td \f= =4 \ne", "1[a][1]2[b][2]3[c][3]4[d][=4]5[e][]");
    assert_read_as("a\\=b\\ c:d:e\n=f\ng h=i", "1[a=b c][d:e]2[][f]3[g][h=i]");
}

static void only_a_whole_line_is_a_comment(void **state)
{
    (void)state;
    assert_read_as(" # a\\\nb=1 # c\n!d\n;e=2", "2[b][1 # c]4[;e][2]");
}

static void a_line_goes_on_after_an_odd_number_of_backslashes(void **state)
{
    (void)state;
    assert_read_as("a=1,\\\r\n  #2\nb=\\\\\nc=3\\\n\nd=4\\ \ne=5\\",
                   "1[a][1,#2]3[b][\\]4[c][3]6[d][4]7[e][5]");
}

static void escapes_become_utf_8(void **state)
{
    (void)state;
    assert_read_as("a=x\\t\\n\\q\\u0041\\u00e4\\u20AC\\ud83d\\ude00ä", "1[a][x\t\nqAä€😀ä]");
    assert_read_as("a=\\u12", "!");
    assert_read_as("a=\\u0000", "!");
    assert_read_as("a=\\ud83dx", "!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_ends_at_the_first_separator),
        cmocka_unit_test(only_a_whole_line_is_a_comment),
        cmocka_unit_test(a_line_goes_on_after_an_odd_number_of_backslashes),
        cmocka_unit_test(escapes_become_utf_8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
