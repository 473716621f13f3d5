#include "cluster/zk/options.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "engine/base/check.h"
#include "engine/base/reader.h"

#define PROVIDERS "org.apache.zookeeper.server.auth."

enum form {
    TEXT,
    PATH,
    LIST,
    SUPERUSER,
    DURATION, /* -1 is the default */
    LIMIT,    /* 0 is no limit */
    SWITCH,
    CERTIFICATES,
    PROTOCOLS,
    /* Sets nothing. It asks for security, and only the values in `allowed` are provided. */
    DEMAND,
};

struct setting {
    const char *pattern;
    enum form form;
    size_t offset;
    const char *allowed;
    const char *advice; /* for a value that is not allowed */
};

#define FIELD(name) .offset = offsetof(struct zk_options, name)

static const struct setting settings[] = {
    {"tickTime", DURATION, FIELD(tick_ms)},
    {"minSessionTimeout", DURATION, FIELD(least_timeout_ms)},
    {"maxSessionTimeout", DURATION, FIELD(most_timeout_ms)},
    {"maxClientCnxns", LIMIT, FIELD(connections_per_address)},
    {"maxCnxns", LIMIT, FIELD(connections)},
    {"reconfigEnabled", SWITCH, FIELD(reconfig_enabled)},
    {"4lw.commands.whitelist", LIST, FIELD(words)},
    {"DigestAuthenticationProvider.superDigest", TEXT, FIELD(super_digest)},
    {"X509AuthenticationProvider.superUser", TEXT, FIELD(x509_superuser)},
    {"superUser", SUPERUSER, FIELD(sasl_superusers)},
    {"superUser.*", SUPERUSER, FIELD(sasl_superusers)},
    {"java.security.auth.login.config", PATH, FIELD(jaas_file)},
    {"sessionRequireClientSASLAuth", SWITCH, FIELD(sasl_required)},
    {"enforce.auth.enabled", SWITCH, FIELD(sasl_required)},
    {"ssl.keyStore.location", PATH, FIELD(key_file)},
    {"ssl.keyStore.password", TEXT, FIELD(key_password)},
    {"ssl.keyStore.passwordPath", PATH, FIELD(key_password_file)},
    {"ssl.trustStore.location", PATH, FIELD(trust_file)},
    {"ssl.trustStore.password", TEXT, FIELD(trust_password)},
    {"ssl.trustStore.passwordPath", PATH, FIELD(trust_password_file)},
    {"ssl.clientAuth", CERTIFICATES, .allowed = "need, want, none"},
    {"ssl.enabledProtocols", PROTOCOLS, .allowed = "TLSv1.2, TLSv1.3"},
    {"ssl.protocol", DEMAND, .allowed = "TLS, TLSv1.2, TLSv1.3"},
    {"ssl.keyStore.type", DEMAND, .allowed = "PEM, PKCS12"},
    {"ssl.trustStore.type", DEMAND, .allowed = "PEM, PKCS12"},
    {"ssl.authProvider", DEMAND, .allowed = "x509"},
    {"ssl.crl", DEMAND, .allowed = "false"},
    {"ssl.ocsp", DEMAND, .allowed = "false"},
    {"ssl.clientHostnameVerification", DEMAND, .allowed = "false"},
    {"ssl.ciphersuites", DEMAND, .allowed = ""},
    {"ssl.context.supplier.class", DEMAND, .allowed = ""},
    {"client.portUnification", DEMAND, .allowed = "false"},
    {"enforce.auth.schemes", DEMAND, .allowed = "sasl"},
    {"client.certReload", DEMAND, .allowed = "false",
     .advice = "remove it, and send SIGHUP after each renewal"},
    {"SASLAuthenticationProvider.superPassword", DEMAND, .allowed = "",
     .advice = "put user_super in the JAAS file"},
    {"sasl.serverconfig", DEMAND, .allowed = "Server"},
    {"allowSaslFailedClients", DEMAND, .allowed = "false"},
    {"letAnySaslUserDoX", DEMAND, .allowed = ""},
    {"skipACL", DEMAND, .allowed = "no, false"},
    {"ensembleAuthName", DEMAND, .allowed = ""},
    {"fips-mode", DEMAND, .allowed = "false"},
    {"security.auth_to_local", DEMAND, .allowed = "DEFAULT"},
    {"requireKerberosConfig", DEMAND, .allowed = "false"},
    {"kerberos.*", DEMAND, .allowed = "false"},
    {"audit.enable", DEMAND, .allowed = "false"},
    {"DigestAuthenticationProvider.enabled", DEMAND, .allowed = "true"},
    {"DigestAuthenticationProvider.digestAlg", DEMAND, .allowed = "SHA1, SHA-1"},
    {"authProvider.*", DEMAND,
     .allowed =
         PROVIDERS "SASLAuthenticationProvider, " PROVIDERS "X509AuthenticationProvider, " PROVIDERS
                   "DigestAuthenticationProvider, " PROVIDERS "IPAuthenticationProvider"},
};

static void *field_of(struct zk_options *options, const struct setting *setting)
{
    return (char *)options + setting->offset;
}

static bool set_number(uint32_t *field, enum form form, const char *value, struct failure *failure)
{
    if (form == DURATION && strcmp(value, "-1") == 0)
        *field = 0;
    else if (!text_to_number(value, form == DURATION, INT32_MAX, field, failure))
        return false;
    if (form == LIMIT && *field == 0)
        *field = UINT32_MAX;
    return true;
}

/* Two keys share a field, and either turns it on. */
static bool set_switch(bool *field, const char *value, struct failure *failure)
{
    bool on = false;
    bool valid = text_to_flag(value, &on, failure);
    *field |= on;
    return valid;
}

static bool check_demand(const struct setting *setting, const char *value, struct failure *failure)
{
    const char *allowed = setting->allowed;
    for (struct slice rest = slice_text(value); rest.length > 0;) {
        if (text_lists(allowed, slice_trim(slice_cut(&rest, ','))))
            continue;
        if (setting->advice != NULL) /* the value may be a password */
            return failure_set(failure, "this is not provided; %s", setting->advice);
        return failure_set(failure, "'%s' asks for security that is not provided; %s%s", value,
                           *allowed == '\0' ? "remove it" : "it may be: ", allowed);
    }
    return true;
}

/* A file may be read again after the daemon has left its first directory. Links are not resolved,
 * since a renewal may swap them. */
static void set_text(char **field, enum form form, const char *value)
{
    struct buffer text = {0};
    char *directory = form == PATH && value[0] != '/' ? getcwd(NULL, 0) : NULL;
    if (directory != NULL)
        buffer_printf(&text, "%s/", directory);
    buffer_printf(&text, "%s", value);
    free(*field);
    *field = *value != '\0' ? strdup(text.data) : NULL;
    free(directory);
    buffer_free(&text);
}

static bool apply(struct zk_options *options, const struct setting *setting, const char *value,
                  struct failure *failure)
{
    void *field = field_of(options, setting);
    switch (setting->form) {
    case TEXT:
    case PATH:
    case LIST:
        set_text(field, setting->form, value);
        return true;
    case SUPERUSER:
        if (*value != '\0')
            buffer_put_counted(field, slice_text(value));
        return true;
    case DURATION:
    case LIMIT:
        return set_number(field, setting->form, value, failure);
    case SWITCH:
        return set_switch(field, value, failure);
    case CERTIFICATES:
        options->client_certificates = strcasecmp(value, "none") == 0   ? ZK_CERTIFICATES_IGNORED
                                       : strcasecmp(value, "want") == 0 ? ZK_CERTIFICATES_WANTED
                                                                        : ZK_CERTIFICATES_NEEDED;
        break;
    case PROTOCOLS:
        options->without_tls_1_2 = *value != '\0' && !text_lists(value, slice_text("TLSv1.2"));
        options->without_tls_1_3 = *value != '\0' && !text_lists(value, slice_text("TLSv1.3"));
        break;
    case DEMAND:
        break;
    }
    return check_demand(setting, value, failure);
}

static const struct setting *find(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (fnmatch(settings[i].pattern, key, FNM_CASEFOLD) == 0)
            return &settings[i];
    return NULL;
}

enum zk_setting zk_options_set(struct zk_options *options, const char *key, const char *value,
                               struct failure *failure)
{
    const struct setting *setting = find(key);
    if (setting == NULL)
        return ZK_SETTING_UNKNOWN;
    return apply(options, setting, value, failure) ? ZK_SETTING_TAKEN : ZK_SETTING_REFUSED;
}

bool zk_options_is_free_text(const char *key)
{
    const struct setting *setting = find(key);
    return setting != NULL &&
           (setting->form == TEXT || setting->form == PATH || setting->form == SUPERUSER);
}

bool zk_options_is_sasl_superuser(const struct zk_options *options, const char *user)
{
    struct reader names = reader_of(buffer_slice(&options->sasl_superusers));
    while (names.rest.length > 0)
        if (slice_is(reader_counted(&names), user))
            return true;
    return false;
}

void zk_options_free(struct zk_options *options)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].form == TEXT || settings[i].form == PATH || settings[i].form == LIST)
            free(*(char **)field_of(options, &settings[i]));
    buffer_free(&options->sasl_superusers);
    *options = (struct zk_options){0};
}
