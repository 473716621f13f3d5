#include "cluster/service.h"

#include "cluster/base/metrics.h"

const char *service_role_name(enum service_role role)
{
    static const char *const names[] = {
        [ROLE_LOOKING] = "looking",
        [ROLE_FOLLOWER] = "follower",
        [ROLE_OBSERVER] = "observer",
        [ROLE_LEADER] = "leader",
    };
    return names[role];
}

void service_put_tree_metrics(const struct service *service, struct buffer *text)
{
    struct tree_totals totals = tree_totals(service->tree);
    const struct metric metrics[] = {
        {"nodes", totals.nodes, "Nodes in the tree."},
        {"data_bytes", totals.data_bytes, "Names, values and drafts in the tree."},
        {"ephemerals", totals.ephemerals, "Ephemeral nodes."},
        {"locks", totals.locks, "Locks held or awaited."},
    };
    metrics_put(text, metrics, COUNT_OF(metrics));
}

void service_listen(struct service *service, struct listener *listener)
{
    list_append(&service->listeners, &listener->link);
}

void service_tell_changed(struct service *service, const struct change *change, struct request *own)
{
    list_for_each (link, &service->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->changed != NULL)
            listener->changed(listener, change, own);
    }
}

void service_tell_reloaded(struct service *service, const struct tree *old)
{
    list_for_each (link, &service->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->reloaded != NULL)
            listener->reloaded(listener, old);
    }
}

void service_tell_state_changed(struct service *service)
{
    list_for_each (link, &service->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->state_changed != NULL)
            listener->state_changed(listener);
    }
}
