#include "cluster/net/endpoint.h"
#include "engine/base/check.h"
#include "tests/unit/unit.h"

static void names_and_both_address_families_are_read(void **state)
{
    (void)state;
    static const char *const texts[] = {"alpha-1.example:1", "10.0.0.1:2888", "[::1]:65535",
                                        "[fe80::1%eth0]:2888"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct endpoint endpoint;
        struct failure failure;
        assert_true(endpoint_parse(slice_text(texts[i]), NULL, &endpoint, &failure));
        assert_string_equal(endpoint_text(&endpoint).text, texts[i]);
    }
}

static void a_bare_port_takes_the_default_host(void **state)
{
    (void)state;
    struct endpoint endpoint;
    struct failure failure;
    assert_true(endpoint_parse(slice_text("2181"), ENDPOINT_ANY_HOST, &endpoint, &failure));
    assert_string_equal(endpoint.host, ENDPOINT_ANY_HOST);
    assert_int_equal(endpoint.port, 2181);
    assert_false(endpoint_parse(slice_text("2181"), NULL, &endpoint, &failure));
}

static void a_bad_address_is_refused_and_quoted(void **state)
{
    (void)state;
    static const char *const texts[] = {"",       "a",    "a:",    ":1",       "a:0",   "a:65536",
                                        "a:-1",   "a:1:", "a:1:2", "::1:2888", "[::1]", "[::1:1",
                                        "[a]b:1", "[]:1", "a b:1", "a:1 "};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct endpoint endpoint;
        struct failure failure;
        assert_false(endpoint_parse(slice_text(texts[i]), "localhost", &endpoint, &failure));
        assert_non_null(strstr(failure.message, texts[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_both_address_families_are_read),
        cmocka_unit_test(a_bare_port_takes_the_default_host),
        cmocka_unit_test(a_bad_address_is_refused_and_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
