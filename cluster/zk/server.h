/* The ZooKeeper port: serves ZooKeeper's client protocol from a service, on its loop's thread. */
#pragma once

#include <uv.h>

#include "cluster/service.h"
#include "cluster/zk/options.h"

struct zk_server;

/* Reads the files that `options` names, and listens. `options` and `service` must outlive the
 * server. After a failure, run the loop once more to free what was opened. */
struct zk_server *zk_server_start(uv_loop_t *loop, struct service *service,
                                  const struct zk_options *options, struct failure *failure);

/* Reads the TLS port's key store and trust store again, and logs the outcome. If they are bad, the
 * old ones stay in use. */
void zk_server_reload(struct zk_server *server);

/* Closes the ports and every connection; sessions live on, for clients to resume elsewhere. Call it
 * before the service closes. The server frees itself once its handles have closed and the service
 * has finished its requests. */
void zk_server_stop(struct zk_server *server);
