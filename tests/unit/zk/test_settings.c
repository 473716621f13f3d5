#include "cluster/zk/jaas.h"
#include "cluster/zk/options.h"
#include "tests/unit/engine/world.h"

#define MODULE " org.apache.zookeeper.server.auth.DigestLoginModule required "

static struct failure failure;

static void keys_are_taken_refused_or_left_to_others(void **state)
{
    (void)state;
    static const struct {
        const char *key;
        const char *value;
        enum zk_setting outcome;
    } lines[] = {
        {"MAXclientCnxns", "0", ZK_SETTING_TAKEN},
        {"minSessionTimeout", "-1", ZK_SETTING_TAKEN},
        {"ssl.enabledProtocols", "TLSv1.3", ZK_SETTING_TAKEN},
        {"sessionRequireClientSASLAuth", "TRUE", ZK_SETTING_TAKEN},
        {"enforce.auth.enabled", "false", ZK_SETTING_TAKEN},
        {"tickTime", "0", ZK_SETTING_REFUSED},
        {"tickTime", "2s", ZK_SETTING_REFUSED},
        {"reconfigEnabled", "yes", ZK_SETTING_REFUSED},
        {"enforce.auth.schemes", "sasl,digest", ZK_SETTING_REFUSED},
        {"ssl.keyStore.type", "JKS", ZK_SETTING_REFUSED},
        {"ssl.quorum.keyStore.type", "JKS", ZK_SETTING_UNKNOWN},
        {"skipACL", "yes", ZK_SETTING_REFUSED},
        {"skipACL", "no", ZK_SETTING_TAKEN},
        {"letAnySaslUserDoX", "reader", ZK_SETTING_REFUSED},
        {"allowSaslFailedClients", "true", ZK_SETTING_REFUSED},
        {"sasl.serverconfig", "Other", ZK_SETTING_REFUSED},
        {"SASLAuthenticationProvider.superPassword", "secret", ZK_SETTING_REFUSED},
        {"ensembleAuthName", "production", ZK_SETTING_REFUSED},
        {"client.certReload", "true", ZK_SETTING_REFUSED},
        {"superUser", "one", ZK_SETTING_TAKEN},
        {"superUser.2", "two", ZK_SETTING_TAKEN},
        {"initLimit", "5", ZK_SETTING_UNKNOWN},
    };
    struct zk_options options = {0};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(zk_options_set(&options, lines[i].key, lines[i].value, &failure),
                         lines[i].outcome);
    assert_int_equal(options.connections_per_address, UINT32_MAX);
    assert_int_equal(options.least_timeout_ms, 0);
    assert_true(options.without_tls_1_2 && !options.without_tls_1_3 && options.sasl_required);
    assert_true(zk_options_is_sasl_superuser(&options, "one"));
    assert_true(zk_options_is_sasl_superuser(&options, "two"));
    assert_false(zk_options_is_sasl_superuser(&options, "on"));
    zk_options_free(&options);
}

static void only_the_server_section_has_users(void **state)
{
    (void)state;
    struct buffer users = {0};
    struct slice password;
    assert_true(
        zk_jaas_parse(TEXT("QuorumServer {" MODULE "user_peer=x; };\n"
                           "Server{" MODULE "/* user_old=x */ user_a='//;'// user_b=x\n;};"),
                      &users, &failure));
    assert_true(zk_jaas_password(buffer_slice(&users), TEXT("a"), &password));
    assert_true(slice_is(password, "//;"));
    assert_int_equal(users.length, strlen("-a-//;"));
    buffer_free(&users);
}

static void passwords_are_read_as_java_reads_them(void **state)
{
    (void)state;
    struct buffer users = {0};
    struct slice password;
    assert_true(zk_jaas_parse(TEXT("// old\rServer {" MODULE "user_a=old // line\r"
                                   "user_a=\"\\t\\r\\q\\1011\\477\\344\"; };"),
                              &users, &failure));
    assert_true(zk_jaas_password(buffer_slice(&users), TEXT("a"), &password));
    assert_true(slice_is(password, "\t\rqA1'7\u00e4"));
    assert_false(
        zk_jaas_parse(TEXT("\r\n\rServer {" MODULE "user_a=\"${secret}\"; };"), &users, &failure));
    assert_non_null(strstr(failure.message, "line 3: Java's ${...}"));
    buffer_free(&users);
}

static void a_syntax_error_names_its_line_and_no_password(void **state)
{
    (void)state;
    struct buffer users = {0};
    assert_false(zk_jaas_parse(TEXT("Server {" MODULE "\nuser_a=\"secret;\n};"), &users, &failure));
    assert_string_equal(failure.message, "line 2: expected a value");
    assert_false(zk_jaas_parse(TEXT("# users\n"), &users, &failure));
    assert_string_equal(failure.message, "line 1: a comment starts with //, not #");
    buffer_free(&users);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_taken_refused_or_left_to_others),
        cmocka_unit_test(only_the_server_section_has_users),
        cmocka_unit_test(passwords_are_read_as_java_reads_them),
        cmocka_unit_test(a_syntax_error_names_its_line_and_no_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
