/* A client mount's status as JSON, and its metrics as Prometheus text. */
#include <inttypes.h>

#include "cluster/base/json.h"
#include "cluster/base/metrics.h"
#include "cluster/client/internal.h"

json_t *client_status(struct service *service)
{
    const struct client *client = client_of(service);
    struct tree_totals totals = tree_totals(service->tree);
    bool linked = service->role != ROLE_LOOKING;
    json_t *servers = json_array();
    for (size_t i = 0; i < client->link.members.count; i++)
        json_array_append_new(
            servers, json_text(slice_text(endpoint_text(&client->link.members.items[i]).text)));
    return json_pack(
        "{ss sb so so so so so si so sI sI sI}", "role", service_role_name(service->role), "quorum",
        linked, "servers", servers, "server",
        linked ? json_text(slice_text(endpoint_text(&client->link.member).text)) : json_null(),
        "why", linked ? json_null() : json_text(slice_text(client->link.why.message)), "key",
        json_text(slice_text(client->key_name)), "session",
        json_sprintf("0x%" PRIx64, service->session), "timeout_ms",
        (int)service->session_timeout_ms, "zxid",
        json_sprintf("0x%" PRIx64, tree_zxid(service->tree)), "nodes", (json_int_t)totals.nodes,
        "ephemerals", (json_int_t)totals.ephemerals, "locks", (json_int_t)totals.locks);
}

void client_metrics(struct service *service, struct buffer *text)
{
    const struct client *client = client_of(service);
    const struct metric metrics[] = {
        {"connected", service->role != ROLE_LOOKING, "Whether the copy follows a member."},
        {"connections_total", client->measured.connections, "Links made to a member."},
        {"copies_total", client->measured.whole_copies, "Times that the subtree came whole."},
        {"received_bytes_total", client->measured.received_bytes, "Bytes from members."},
        {"requests_total", client->measured.requests, "Changes submitted."},
        {"barriers_total", client->measured.barriers, "Barriers that reads and syncs shared."},
    };
    service_put_tree_metrics(service, text);
    metrics_put(text, metrics, COUNT_OF(metrics));
}
