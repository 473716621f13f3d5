#include "cluster/zk/sasl.h"

#include <sasl/sasl.h>
#include <sasl/saslplug.h>
#include <stdlib.h>

#include "cluster/base/text.h"
#include "cluster/zk/cyrus.h"
#include "cluster/zk/jaas.h"
#include "cluster/zk/limits.h"
#include "engine/base/check.h"

#define PLUGIN "quorumfs"

struct zk_sasl {
    struct buffer users;
};

struct zk_sasl_exchange {
    sasl_conn_t *connection;
};

/* The library asks a plugin for passwords. */
static int look_up(void *context, sasl_server_params_t *parameters, unsigned flags,
                   const char *user, unsigned length)
{
    const struct zk_sasl *sasl = context;
    struct slice password;
    if (!zk_jaas_password(buffer_slice(&sasl->users), slice_of(user, length), &password))
        return SASL_NOUSER;
    if ((flags & SASL_AUXPROP_AUTHZID) != 0)
        return SASL_OK;
    /* To the library, a length of 0 means "measure it". */
    return parameters->utils->prop_set(parameters->propctx, SASL_AUX_PASSWORD,
                                       password.length > 0 ? password.data : "",
                                       (int)password.length);
}

static char plugin_name[] = PLUGIN;
static sasl_auxprop_plug_t plugin = {.auxprop_lookup = look_up, .name = plugin_name};

static int offer_plugin(const sasl_utils_t *utilities, int most_version, int *version,
                        sasl_auxprop_plug_t **offered, const char *name)
{
    (void)utilities, (void)most_version, (void)name;
    *version = SASL_AUXPROP_PLUG_VERSION;
    *offered = &plugin;
    return SASL_OK;
}

static int get_option(void *context, const char *from, const char *option, const char **value,
                      unsigned *length)
{
    (void)context, (void)from;
    if (strcmp(option, "auxprop_plugin") == 0)
        *value = PLUGIN;
    else if (strcmp(option, "mech_list") == 0)
        *value = CYRUS_MECHANISM;
    else
        return SASL_FAIL;
    if (length != NULL)
        *length = (unsigned)strlen(*value);
    return SASL_OK;
}

static bool start_library(struct zk_sasl *sasl, struct failure *failure)
{
    static const sasl_callback_t callbacks[] = {
        {SASL_CB_GETOPT, CYRUS_CALLBACK(get_option), NULL},
        {SASL_CB_LOG, CYRUS_CALLBACK(cyrus_keep_quiet), NULL},
        {SASL_CB_LIST_END, NULL, NULL}};
    plugin.glob_context = sasl;
    int status = sasl_server_init(callbacks, PLUGIN);
    if (status == SASL_OK)
        status = sasl_auxprop_add_plugin(PLUGIN, offer_plugin);
    return cyrus_check_start(status, failure);
}

static bool read_users(const char *path, struct buffer *users, struct failure *failure)
{
    struct buffer text = {0};
    struct failure cause;
    bool good = text_read(path, ZK_LIMIT_JAAS_BYTES, &text, failure) &&
                (zk_jaas_parse(buffer_slice(&text), users, &cause) ||
                 failure_set(failure, "%s: %s", path, cause.message));
    buffer_free(&text);
    return good;
}

bool zk_sasl_start(const char *jaas_file, struct zk_sasl **sasl, struct failure *failure)
{
    struct zk_sasl *started = allocate(sizeof *started);
    bool good = read_users(jaas_file, &started->users, failure);
    bool wanted = good && started->users.length > 0;
    if (wanted && start_library(started, failure)) {
        *sasl = started;
        return true;
    }
    zk_sasl_stop(started);
    return good && !wanted;
}

void zk_sasl_stop(struct zk_sasl *sasl)
{
    if (sasl == NULL)
        return;
    if (plugin.glob_context == sasl) {
        sasl_server_done();
        plugin.glob_context = NULL;
    }
    buffer_free(&sasl->users);
    free(sasl);
}

static int begin(struct zk_sasl_exchange *exchange, const char **answer, unsigned *length)
{
    int status = sasl_server_new(CYRUS_SERVICE, CYRUS_SERVER_NAME, NULL, NULL, NULL, NULL,
                                 SASL_SUCCESS_DATA, &exchange->connection);
    if (status == SASL_OK)
        status = cyrus_only_authenticate(exchange->connection);
    if (status == SASL_OK)
        status = sasl_server_start(exchange->connection, CYRUS_MECHANISM, NULL, 0, answer, length);
    return status;
}

bool zk_sasl_step(struct zk_sasl_exchange **exchange, struct slice token, struct slice *answer,
                  const char **user)
{
    const char *data = NULL;
    unsigned length = 0;
    int status;
    if (*exchange == NULL) {
        *exchange = allocate(sizeof **exchange);
        status = begin(*exchange, &data, &length);
    } else {
        status = sasl_server_step((*exchange)->connection, token.data, (unsigned)token.length,
                                  &data, &length);
    }
    *answer = slice_of(data, length);
    if (status == SASL_OK)
        status = sasl_getprop((*exchange)->connection, SASL_USERNAME, (const void **)user);
    return status == SASL_OK || status == SASL_CONTINUE;
}

void zk_sasl_end(struct zk_sasl_exchange *exchange)
{
    if (exchange != NULL)
        sasl_dispose(&exchange->connection);
    free(exchange);
}
