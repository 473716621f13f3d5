/* Reading the TLS port's files again. That is done off the loop, since a file may be slow to read,
 * or be on this daemon's own mount. Open connections keep the context that they began with. */
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/zk/port.h"
#include "cluster/zk/tls.h"

struct zk_reload {
    uv_work_t work;
    struct zk_server *server;
    bool again; /* it was asked for once more meanwhile */
    SSL_CTX *context;
    struct failure failure;
};

static void read_files(uv_work_t *work)
{
    struct zk_reload *reload = CONTAINER_OF(work, struct zk_reload, work);
    const struct zk_options *options = reload->server->options;
    reload->context = zk_tls_server_context(options, &reload->failure);
    if (reload->context != NULL && !zk_tls_is_current(reload->context)) {
        failure_set(&reload->failure, "the one in %s has expired, or is not valid yet",
                    options->key_file);
        SSL_CTX_free(reload->context);
        reload->context = NULL;
    }
}

static void on_read(uv_work_t *work, int status)
{
    (void)status;
    struct zk_reload *reload = CONTAINER_OF(work, struct zk_reload, work);
    struct zk_server *server = reload->server;
    if (reload->context != NULL) {
        SSL_CTX_free(server->tls);
        server->tls = reload->context;
        report(REPORT_INFO, "the TLS port has reloaded its certificates");
    } else {
        report(REPORT_ERROR, "the TLS port keeps its old certificate: %s", reload->failure.message);
    }
    server->reload = NULL;
    if (reload->again)
        zk_server_reload(server);
    free(reload);
    zk_server_release(server);
}

void zk_server_reload(struct zk_server *server)
{
    if (server->tls == NULL)
        return;
    if (server->reload != NULL) {
        server->reload->again = true;
        return;
    }
    server->reload = allocate(sizeof *server->reload);
    server->reload->server = server;
    server->references++;
    CHECK(uv_queue_work(server->loop, &server->reload->work, read_files, on_read) == 0);
}
