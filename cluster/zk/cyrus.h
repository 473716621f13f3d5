/* What the server's and the client's use of Cyrus SASL have in common. */
#pragma once

#include <sasl/sasl.h>
#include <string.h>

#include "engine/base/failure.h"

#define CYRUS_MECHANISM "DIGEST-MD5"
/* ZooKeeper has these two built in. */
#define CYRUS_SERVICE "zookeeper"
#define CYRUS_SERVER_NAME "zk-sasl-md5"

#define CYRUS_CALLBACK(function) ((int (*)(void))(void (*)(void))(function))

/* Without this, the library writes every step to syslog. */
static inline int cyrus_keep_quiet(void *context, int level, const char *message)
{
    (void)context, (void)level, (void)message;
    return SASL_OK;
}

/* Takes the status of starting the library. */
static inline bool cyrus_check_start(int status, struct failure *failure)
{
    if (status != SASL_OK)
        return failure_set(failure, "cannot start SASL: %s", sasl_errstring(status, NULL, NULL));
    for (const char **name = sasl_global_listmech(); name != NULL && *name != NULL; name++)
        if (strcmp(*name, CYRUS_MECHANISM) == 0)
            return true;
    return failure_set(failure, "SASL has no " CYRUS_MECHANISM "; install libsasl2-modules");
}

/* ZooKeeper has no security layer. */
static inline int cyrus_only_authenticate(sasl_conn_t *connection)
{
    return sasl_setprop(connection, SASL_SEC_PROPS, &(sasl_security_properties_t){0});
}
