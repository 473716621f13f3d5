#include "cluster/zk/login.h"

#include <sasl/sasl.h>
#include <stdlib.h>

#include "cluster/zk/cyrus.h"
#include "engine/base/check.h"

struct zk_login {
    sasl_conn_t *connection; /* NULL until the server's first token */
    char *user;
    char *password;
};

bool zk_login_prepare(struct failure *failure)
{
    /* A callback without a function makes the library ask through its list of prompts. */
    static const sasl_callback_t callbacks[] = {
        {SASL_CB_AUTHNAME, NULL, NULL},
        {SASL_CB_USER, NULL, NULL},
        {SASL_CB_PASS, NULL, NULL},
        {SASL_CB_GETREALM, NULL, NULL},
        {SASL_CB_LOG, CYRUS_CALLBACK(cyrus_keep_quiet), NULL},
        {SASL_CB_LIST_END, NULL, NULL},
    };
    return cyrus_check_start(sasl_client_init(callbacks), failure);
}

struct zk_login *zk_login_begin(struct slice credentials)
{
    struct zk_login *login = allocate(sizeof *login);
    struct slice user = slice_cut(&credentials, ':');
    login->user = strndup(user.data, user.length);
    login->password = strndup(credentials.data, credentials.length);
    return login;
}

static void fill_in(const struct zk_login *login, sasl_interact_t *prompts)
{
    for (sasl_interact_t *prompt = prompts; prompt->id != SASL_CB_LIST_END; prompt++) {
        const char *answer = prompt->defresult != NULL ? prompt->defresult : "";
        if (prompt->id == SASL_CB_AUTHNAME || prompt->id == SASL_CB_USER)
            answer = login->user;
        else if (prompt->id == SASL_CB_PASS)
            answer = login->password;
        prompt->result = answer;
        prompt->len = (unsigned)strlen(answer);
    }
}

/* Given room for a first token, the library would try to resume the last login, which ZooKeeper
 * does not offer. */
static int start(struct zk_login *login)
{
    int status =
        sasl_client_new(CYRUS_SERVICE, CYRUS_SERVER_NAME, NULL, NULL, NULL, 0, &login->connection);
    if (status == SASL_OK)
        status = cyrus_only_authenticate(login->connection);
    if (status == SASL_OK)
        status = sasl_client_start(login->connection, CYRUS_MECHANISM, NULL, NULL, NULL, NULL);
    return status;
}

enum zk_login_step zk_login_step(struct zk_login *login, struct slice token, struct slice *answer)
{
    if (token.length == 0 || (login->connection == NULL && start(login) != SASL_CONTINUE))
        return ZK_LOGIN_FAILED;
    sasl_interact_t *prompts = NULL;
    const char *data = NULL;
    unsigned length = 0;
    int status;
    while ((status = sasl_client_step(login->connection, token.data, (unsigned)token.length,
                                      &prompts, &data, &length)) == SASL_INTERACT)
        fill_in(login, prompts);
    *answer = slice_of(data, length);
    if (status == SASL_CONTINUE)
        return ZK_LOGIN_GOES_ON;
    return status == SASL_OK ? ZK_LOGIN_DONE : ZK_LOGIN_FAILED;
}

void zk_login_end(struct zk_login *login)
{
    if (login == NULL)
        return;
    sasl_dispose(&login->connection);
    free(login->user);
    free(login->password);
    free(login);
}
