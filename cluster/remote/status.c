/* A remote's account of itself, as JSON and as Prometheus text. */
#include <inttypes.h>

#include "cluster/base/metrics.h"
#include "cluster/remote/internal.h"

json_t *remote_status(struct service *service)
{
    const struct remote *remote = CONTAINER_OF(service, struct remote, service);
    const struct ensemble *ensemble = remote->options.ensemble;
    struct tree_totals totals = tree_totals(remote->tree);
    struct slice root = remote_path_of_root(remote);
    bool connected = service->role != ROLE_LOOKING;
    json_t *servers = json_array();
    for (size_t i = 0; i < ensemble->count; i++)
        json_array_append_new(servers, json_string(endpoint_text(&ensemble->servers[i]).text));
    return json_pack(
        "{ss sb so ss? ss% so si so sI sI sI}", "role", service_role_name(service->role), "quorum",
        connected, "servers", servers, "server",
        connected ? endpoint_text(remote->uplink.server).text : NULL, "root", root.data,
        root.length, "session", json_sprintf("0x%" PRIx64, service->session), "timeout_ms",
        (int)service->session_timeout_ms, "zxid", json_sprintf("0x%" PRIx64, remote->feed.zxid),
        "nodes", (json_int_t)totals.nodes, "ephemerals", (json_int_t)totals.ephemerals, "locks",
        (json_int_t)totals.locks);
}

void remote_metrics(struct service *service, struct buffer *text)
{
    const struct remote *remote = CONTAINER_OF(service, struct remote, service);
    const struct metric metrics[] = {
        {"connected", service->role != ROLE_LOOKING, "Whether the mirror follows a server."},
        {"connections_total", remote->uplink.connections, "Connections made to a server."},
        {"events_total", remote->feed.events, "Events heard from the ensemble."},
        {"requests_total", remote->jobs.count, "Changes and syncs submitted."},
        {"barriers_total", remote->jobs.barriers, "Barriers that reads and syncs shared."},
        {"requests_retried_total", remote->jobs.retries, "Changes that met another host's."},
        {"replies_lost_total", remote->jobs.doubts, "Changes whose reply was lost."},
    };
    service_put_tree_metrics(service, text);
    metrics_put(text, metrics, COUNT_OF(metrics));
}
