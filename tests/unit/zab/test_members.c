#include "tests/unit/zab/council.h"

static void assert_shown_as(const char *text, const char *expected)
{
    struct members members = {0};
    struct failure failure;
    assert_true(members_parse(&members, slice_text(text), &failure));
    for (size_t i = 0; i < members.count; i++)
        members.list[i].seated = !members.list[i].observer;

    struct buffer bytes = {0};
    members_encode(&bytes, &members);
    struct reader reader = reader_of(buffer_slice(&bytes));
    struct members decoded;
    members_decode(&reader, &decoded);
    assert_true(reader_finished(&reader));

    bytes.length = 0;
    members_format(&bytes, &decoded, 0x10000002a);
    assert_string_equal(bytes.data, expected);
    buffer_free(&bytes);
}

static void both_forms_are_shown_as_zookeeper_shows_them(void **state)
{
    (void)state;
    assert_shown_as(" 2=[::1]:7002:observer ,\r\n1 = one:7001,",
                    "server.1=one:7001:8001:participant\n"
                    "server.2=[::1]:7002:8002:observer\n"
                    "version=10000002a");
    assert_shown_as("server.100=0.0.0.0:2888:3888:observer;0.0.0.0:2181,server.3=c:2888:3888;2181",
                    "server.3=c:2888:3888:participant;0.0.0.0:2181\n"
                    "server.100=0.0.0.0:2888:3888:observer;0.0.0.0:2181\n"
                    "version=10000002a");
}

static void every_form_that_zookeeper_reads_is_read(void **state)
{
    (void)state;
    assert_shown_as("0=a:2888:3888:PARTICIPANT;2181;2281,1=b:1:2|c:1:2:Observer;;2281,2=d:65535,"
                    "3=e:5:5",
                    "server.1=b:1:2:observer\n"
                    "server.2=d:65535:64535:participant\n"
                    "server.3=e:5:1005:participant\n"
                    "server.256=a:2888:3888:participant;0.0.0.0:2181\n"
                    "version=10000002a");
}

static void a_record_of_format_1_gives_the_text_that_it_gave(void **state)
{
    (void)state;
    struct members members = {1, {{.id = 1, .address = "a:2881", .seated = true}}};
    struct buffer text = {0};
    members_format(&text, &members, 1);
    assert_string_equal(text.data, "server.1=a:2881:2881:participant\nversion=1");
    buffer_free(&text);
}

static void a_leader_gives_members_of_format_1_an_election_port(void **state)
{
    (void)state;
    struct council *council = council_found(3);
    struct members old = {3, {{1, .address = "a:1"}, {2, .address = "b:2"}, {3, .address = "c:3"}}};
    struct failure failure;
    assert_int_equal(zab_reconfigure(council_zab(council, 1), &old, &failure), ERROR_NONE);
    council_wait(council, COUNCIL_TIMEOUT_MS);
    const struct zab *follower = council_zab(council, 3);
    for (size_t i = 0; i < old.count; i++)
        assert_int_equal(follower->current.members.list[i].election_port, 1001 + i);
    assert_int_equal(follower->commit, zxid_of(1, 5));
    council_destroy(council);
}

static void a_bad_list_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"some thing", "'some thing' is not a member"},
        {"-1=a:1", "'-1' is not a member id"},
        {"1=a:1:2|b", "'b'"},
        {"1=a:1:2;3;4;5", "'4;5'"},
        {"4294967296=a:1", "is not a member id"},
        {"1=a:1,1=b:1", "member 1 is listed twice"},
        {"1=a:1,2=a:1", "members 1 and 2 are both at a:1"},
        {"1=a:1:witness", "'witness'"},
        {"1=nowhere", "nowhere"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct members members = {0};
        struct failure failure;
        assert_false(members_parse(&members, slice_text(cases[i][0]), &failure));
        assert_non_null(strstr(failure.message, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_are_shown_as_zookeeper_shows_them),
        cmocka_unit_test(every_form_that_zookeeper_reads_is_read),
        cmocka_unit_test(a_record_of_format_1_gives_the_text_that_it_gave),
        cmocka_unit_test(a_leader_gives_members_of_format_1_an_election_port),
        cmocka_unit_test(a_bad_list_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
