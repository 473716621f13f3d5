/* Sizes and WHEN, as people type them. */
#include <stdlib.h>
#include <time.h>

#include "cluster/base/size.h"
#include "tests/unit/unit.h"
#include "tools/cli/history/when.h"

#define HOUR_MS 3600000LL
#define NOON 1593604800000LL /* 2020-07-01T12:00:00Z */

static void sizes_read_in_their_usual_spellings(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"0", 0},         {"4096B", 4096},   {"1k", 1024},      {" 2 MiB\r", 2 << 20},
                {"3mb", 3 << 20}, {"1.5G", 3 << 29}, {"1T", 1ULL << 40}};
    static const char *const bad[] = {"",   "G",   "-1",    "1e9",      "0x10",
                                      "1X", "1GG", "1.2.3", "99999999T"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(size_parse(good[i].text, &bytes, &(struct failure){0}));
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(size_parse(bad[i], &bytes, &(struct failure){0}));
}

static void each_form_of_when_gives_its_instant(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct moment moment;
    } good[] = {
        {"0x1A00000005", {MOMENT_ZXID, 0x1a00000005}},
        {"0x10^", {MOMENT_ZXID, 0xf}},
        {"90s", {MOMENT_TIME, NOON - 90000}},
        {" 1h30m\r\n", {MOMENT_TIME, NOON - 3 * HOUR_MS / 2}},
        {"9999w", {MOMENT_TIME, 0}},
        {"13:00", {MOMENT_TIME, NOON - HOUR_MS}},
        {"2020-07-01", {MOMENT_TIME, NOON - 14 * HOUR_MS}},
        {"2020-01-01 13:00", {MOMENT_TIME, NOON - 182 * 24 * HOUR_MS}},
        {"2020-07-01T11:00:00.25Z", {MOMENT_TIME, NOON - HOUR_MS + 250}},
        {"2020-07-01 06:00:00 -0500", {MOMENT_TIME, NOON - HOUR_MS}},
        {"2020-07-01T16:30+05:30", {MOMENT_TIME, NOON - HOUR_MS}},
    };
    static const char *const bad[] = {"",         "0x",    "0x0^",      "0x10000000000000000",
                                      "10",       "-5m",   "5 minutes", "2020-02-30",
                                      "20-07-01", "25:00", "15:00",     "2020-07-01T10:00 CET"};
    struct moment moment;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(when_parse(good[i].text, NOON, &moment, &(struct failure){0}));
        assert_int_equal(moment.kind, good[i].moment.kind);
        assert_int_equal(moment.value, good[i].moment.value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(when_parse(bad[i], NOON, &moment, &(struct failure){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_in_their_usual_spellings),
        cmocka_unit_test(each_form_of_when_gives_its_instant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
