/* The ZooKeeper port's settings, under their zoo.cfg names. Zeroed options are the defaults. */
#pragma once

#include "cluster/net/endpoint.h"
#include "engine/base/buffer.h"

enum zk_client_certificates {
    ZK_CERTIFICATES_NEEDED,
    ZK_CERTIFICATES_WANTED,
    ZK_CERTIFICATES_IGNORED,
};

struct zk_options {
    /* The caller fills these in. An endpoint whose port is 0 is off. */
    struct endpoint plain;      /* clientPort */
    struct endpoint secure;     /* secureClientPort */
    const char *data_directory; /* borrowed; only shown, by `conf` */
    bool stale_reads;           /* read-only clients are served without a quorum */

    /* zk_options_set fills these in, and the options own the strings. 0 or NULL is the default. */
    uint32_t tick_ms;
    uint32_t least_timeout_ms;
    uint32_t most_timeout_ms;
    uint32_t connections_per_address; /* UINT32_MAX for no limit */
    uint32_t connections;             /* likewise */
    bool reconfig_enabled;
    bool sasl_required;
    bool without_tls_1_2;
    bool without_tls_1_3;
    enum zk_client_certificates client_certificates;
    char *words;
    char *super_digest;
    struct buffer sasl_superusers; /* counted names */
    char *x509_superuser;
    char *jaas_file;
    char *key_file;
    char *key_password;
    char *key_password_file;
    char *trust_file;
    char *trust_password;
    char *trust_password_file;
};

enum zk_setting {
    ZK_SETTING_TAKEN,
    ZK_SETTING_UNKNOWN, /* not one of the port's keys */
    ZK_SETTING_REFUSED, /* a bad value, or client security that is not provided; see `failure` */
};

/* Offers one zoo.cfg line, trimmed. The key's case does not count. */
enum zk_setting zk_options_set(struct zk_options *options, const char *key, const char *value,
                               struct failure *failure);

/* Is the key's value a name, a password or a path, in which any character may stand? */
bool zk_options_is_free_text(const char *key);

bool zk_options_is_sasl_superuser(const struct zk_options *options, const char *user);

void zk_options_free(struct zk_options *options);
