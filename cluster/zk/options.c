#include "cluster/zk/options.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "cluster/base/text.h"
#include "engine/base/check.h"

#define PROVIDERS "org.apache.zookeeper.server.auth."

enum form {
    TEXT,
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
};

#define FIELD(name) .offset = offsetof(struct zk_options, name)

static const struct setting settings[] = {
    {"tickTime", DURATION, FIELD(tick_ms)},
    {"minSessionTimeout", DURATION, FIELD(least_timeout_ms)},
    {"maxSessionTimeout", DURATION, FIELD(most_timeout_ms)},
    {"maxClientCnxns", LIMIT, FIELD(connections_per_address)},
    {"maxCnxns", LIMIT, FIELD(connections)},
    {"reconfigEnabled", SWITCH, FIELD(reconfig_enabled)},
    {"4lw.commands.whitelist", TEXT, FIELD(words)},
    {"DigestAuthenticationProvider.superDigest", TEXT, FIELD(super_digest)},
    {"X509AuthenticationProvider.superUser", TEXT, FIELD(x509_superuser)},
    {"superUser", TEXT, FIELD(sasl_superuser)},
    {"java.security.auth.login.config", TEXT, FIELD(jaas_file)},
    {"sessionRequireClientSASLAuth", SWITCH, FIELD(sasl_required)},
    {"enforce.auth.enabled", SWITCH, FIELD(sasl_required)},
    {"ssl.keyStore.location", TEXT, FIELD(key_file)},
    {"ssl.keyStore.password", TEXT, FIELD(key_password)},
    {"ssl.trustStore.location", TEXT, FIELD(trust_file)},
    {"ssl.trustStore.password", TEXT, FIELD(trust_password)},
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
    {"requireClientAuthScheme", DEMAND, .allowed = ""},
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

static bool check_demand(const char *allowed, const char *value, struct failure *failure)
{
    for (struct slice rest = slice_text(value); rest.length > 0;) {
        if (text_lists(allowed, slice_trim(slice_cut(&rest, ','))))
            continue;
        return failure_set(failure, "'%s' asks for security that is not provided; %s%s", value,
                           *allowed == '\0' ? "remove it" : "it may be: ", allowed);
    }
    return true;
}

static bool apply(struct zk_options *options, const struct setting *setting, const char *value,
                  struct failure *failure)
{
    void *field = field_of(options, setting);
    switch (setting->form) {
    case TEXT:
        free(*(char **)field);
        *(char **)field = *value != '\0' ? strdup(value) : NULL;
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
        options->only_tls_1_3 = *value != '\0' && !text_lists(value, slice_text("TLSv1.2"));
        break;
    case DEMAND:
        break;
    }
    return check_demand(setting->allowed, value, failure);
}

enum zk_setting zk_options_set(struct zk_options *options, const char *key, const char *value,
                               struct failure *failure)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (fnmatch(settings[i].pattern, key, FNM_CASEFOLD) == 0)
            return apply(options, &settings[i], value, failure) ? ZK_SETTING_TAKEN
                                                                : ZK_SETTING_REFUSED;
    return ZK_SETTING_UNKNOWN;
}

void zk_options_free(struct zk_options *options)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].form == TEXT)
            free(*(char **)field_of(options, &settings[i]));
    *options = (struct zk_options){0};
}
