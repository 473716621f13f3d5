#include "cluster/host/session_list.h"

#include <inttypes.h>

#include "cluster/base/json.h"
#include "engine/keys.h"

#define LISTED_SESSIONS 1000
#define LISTED_HOLDS 5000
#define PATH_BYTES_IN_A_HOLD 1024 /* a longer path counts as several holds */
#define LISTED_HOLDS_IN_A_SESSION 1000

static const char *kind_of(const struct hold *hold)
{
    if (hold->kind != HOLD_LOCK)
        return hold->kind == HOLD_EPHEMERAL ? "ephemeral" : "draft";
    if (hold->held == LOCK_MODE_NONE)
        return "waiting";
    return hold->held == LOCK_MODE_SHARED ? "shared" : "exclusive";
}

static json_t *describe_hold(const struct tree *tree, const struct hold *hold, long *allowance)
{
    const struct node *node = tree_node(tree, hold->node);
    struct buffer path = {0};
    if (node != NULL)
        node_path(node, &path);
    json_t *description =
        json_pack("{ss so sI so}", "kind", kind_of(hold), "path",
                  node != NULL ? json_text(buffer_slice(&path)) : json_null(), "pid",
                  (json_int_t)hold->holder.pid, "token", json_sprintf("0x%" PRIx64, hold->zxid));
    *allowance -= 1 + (long)(path.length / PATH_BYTES_IN_A_HOLD);
    buffer_free(&path);
    return description;
}

static json_t *describe_session(const struct tree *tree, const struct session *session,
                                long *allowance)
{
    json_t *holds = json_array();
    const struct list *link = session->holds.next;
    for (; link != &session->holds && *allowance > 0 &&
           json_array_size(holds) < LISTED_HOLDS_IN_A_SESSION;
         link = link->next)
        json_array_append_new(
            holds, describe_hold(tree, CONTAINER_OF(link, struct hold, in_session), allowance));
    return json_pack("{so sI sb so ss* sI so sb}", "id", json_sprintf("0x%" PRIx64, session->id),
                     "member", (json_int_t)session->origin, "mount", session->mount, "host",
                     json_text(slice_text(session->host)), "key",
                     session->key != NULL ? session->key->name : NULL, "timeout_ms",
                     (json_int_t)session->timeout_ms, "holds", holds, "more",
                     link != &session->holds);
}

json_t *session_list(const struct tree *tree)
{
    json_t *list = json_array();
    long allowance = LISTED_HOLDS;
    for (int mounts = 1; mounts >= 0; mounts--) {
        for (const struct session *session = tree_next_session(tree, NULL);
             session != NULL && json_array_size(list) < LISTED_SESSIONS;
             session = tree_next_session(tree, session)) {
            if (session->mount == mounts)
                json_array_append_new(list, describe_session(tree, session, &allowance));
        }
    }
    return list;
}
