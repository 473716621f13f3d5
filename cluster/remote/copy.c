#include "cluster/remote/copy.h"

#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"
#include "engine/quota.h"

#define TICK_MS 100

struct copy {
    const struct copy_options *options;
    struct failure *failure;
    struct remote *remote;
    struct listener listener;
    uv_timer_t timer;
    bool comparing;
    bool ended;
    uint64_t readings_before; /* this pass */
    uint64_t connected_ms;    /* when it last had a server */
    size_t obstacles;
    struct tree *tree;
};

static void on_stopped(void *context)
{
    uv_close((uv_handle_t *)&((struct copy *)context)->timer, NULL);
}

static void end(struct copy *copy)
{
    if (copy->ended)
        return;
    copy->ended = true;
    remote_stop(copy->remote, on_stopped, copy);
}

static void note_obstacle(struct copy *copy, struct slice path, const char *why)
{
    copy->obstacles++;
    copy->options->obstacle(path, why);
}

void copy_note_unfit(struct copy *copy, struct slice path)
{
    if (copy->comparing)
        note_obstacle(copy, path, "its name is reserved or too long");
}

static const char *flaw_of(const struct tree *tree, const struct node *node)
{
    struct node_stat stat;
    tree_stat(tree, node, &stat);
    if (node->life == LIFE_EPHEMERAL)
        return NULL;
    if (node_is_unreadable(node))
        return "we may not read it, or it holds more than 1 MiB";
    if (access_is_masked(NULL, node->acl->entries))
        return "its ACL has a digest that only its administrator is shown";
    return stat.version < 0 || stat.aversion < 0 ? "its version has overflowed" : NULL;
}

static void take_tree(struct copy *copy)
{
    struct remote *remote = copy->remote;
    struct buffer path = {0};
    const struct node *root = tree_root(remote->tree);
    for (const struct node *at = NULL; (at = tree_next_within(remote->tree, root, at)) != NULL;) {
        const char *flaw = flaw_of(remote->tree, at);
        if (flaw != NULL) {
            path.length = 0;
            remote_path_put(remote, &path, at, slice_of("", 0));
            note_obstacle(copy, buffer_slice(&path), flaw);
        }
    }
    buffer_free(&path);
    if (copy->obstacles > 0) {
        failure_set(copy->failure,
                    "%zu node%s cannot be copied, so nothing was; pass --credentials that may read "
                    "and administer every node, such as the superuser's, or remove those nodes",
                    copy->obstacles, copy->obstacles == 1 ? "" : "s");
        return;
    }
    copy->tree = remote->tree;
    tree_listen(copy->tree, NULL, NULL);
    remote->service.tree = remote->tree = tree_create(0);
}

static void on_state_changed(struct listener *listener)
{
    struct copy *copy = CONTAINER_OF(listener, struct copy, listener);
    struct remote *remote = copy->remote;
    if (copy->ended || !remote->feed.current)
        return;
    if (copy->comparing) {
        take_tree(copy);
        end(copy);
        return;
    }
    copy->comparing = true;
    copy->readings_before = remote->feed.readings;
    uplink_call_barrier(&remote->uplink, &remote->barrier, NULL);
    feed_scan(remote);
}

/* Clients may keep their sessions until the last moment, so ephemerals may come and go. A node with
 * no czxid went before it could be read. */
static bool is_news(const struct copy *copy, const struct change *change)
{
    const struct node *node = change->node;
    if (node == NULL || node->life == LIFE_EPHEMERAL || (node->czxid == 0 && node->parent != NULL))
        return false;
    if (change->kind == CHANGE_CREATED || change->kind == CHANGE_DATA)
        return node->mzxid > copy->remote->first_zxid;
    return change->kind == CHANGE_DELETED ||
           (change->kind == CHANGE_ACL && (node->parent != NULL || copy->comparing));
}

static void on_change(struct listener *listener, const struct change *change, struct request *own)
{
    (void)own;
    struct copy *copy = CONTAINER_OF(listener, struct copy, listener);
    if (copy->ended || copy->options->allow_changes || !is_news(copy, change))
        return;
    struct buffer path = {0};
    remote_path_put(copy->remote, &path, change->node, slice_of("", 0));
    note_obstacle(copy, buffer_slice(&path), "it changed during the import");
    buffer_free(&path);
    failure_set(copy->failure, "the ensemble is still being written to, so nothing was copied; "
                               "stop its writers, or pass --allow-changes");
    end(copy);
}

static void on_started(void *context, const char *refusal)
{
    struct copy *copy = context;
    if (refusal == NULL)
        return;
    failure_set(copy->failure, "%s", refusal);
    end(copy);
}

static void on_tick(uv_timer_t *timer)
{
    struct copy *copy = CONTAINER_OF(timer, struct copy, timer);
    if (copy->ended)
        return;
    const struct remote *remote = copy->remote;
    const struct uplink *uplink = &remote->uplink;
    uint64_t now = uv_now(timer->loop);
    copy->options->progress(copy->comparing ? "checking" : "reading",
                            remote->feed.readings - copy->readings_before);
    if (uplink_is_open(uplink))
        copy->connected_ms = now;
    uint64_t patience = uplink->connections > 0 ? COPY_SESSION_TIMEOUT_MS : REMOTE_PATIENCE_MS;
    if ((remote->announced && now - copy->connected_ms > patience) ||
        uplink->connections > COPY_CONNECTIONS) {
        failure_set(copy->failure, "cannot read the ensemble; %s: %s",
                    endpoint_text(uplink->server).text, uplink->why);
        end(copy);
    } else if (copy->comparing && remote->feed.rounds > COPY_CUT_ROUNDS) {
        failure_set(copy->failure, "the ensemble changes too fast to be copied as of one instant; "
                                   "stop some of its writers");
        end(copy);
    }
}

static struct tree *copy_subtree(const struct copy_options *options, struct failure *failure)
{
    uv_loop_t *loop = loop_create();
    struct copy copy = {.options = options,
                        .failure = failure,
                        .listener = {.changed = on_change, .state_changed = on_state_changed},
                        .connected_ms = uv_now(loop)};
    copy.remote = remote_open(
        loop,
        &(struct remote_options){options->ensemble, COPY_SESSION_TIMEOUT_MS, "", on_started, &copy},
        &copy);
    service_listen(remote_service(copy.remote), &copy.listener);
    uv_timer_init(loop, &copy.timer);
    uv_timer_start(&copy.timer, on_tick, TICK_MS, TICK_MS);
    loop_destroy(loop);
    return copy.tree;
}

static const struct node *add_like(struct tree *tree, const struct node *parent,
                                   const struct tree *source, const struct node *model)
{
    struct likeness likeness = {.type = model->type,
                                .data = node_data(model),
                                .null_data = model->null_data,
                                .acl = model->acl->entries};
    tree_stat(source, model, &likeness.stat);
    likeness.stat.ephemeral_owner = 0;
    likeness.sequence = sequence_of(&likeness.stat);
    return mirror_add(tree, parent, node_name(model), &likeness);
}

/* Copies what is below `top` in `quotas` to below the tree's /zookeeper/quota. */
static void graft_quotas(struct tree *tree, const struct tree *quotas, const struct node *top)
{
    struct caller superuser = {.superuser = true};
    const struct node *twin; /* of `above` */
    const struct node *above = top;
    tree_resolve(tree, slice_text(QUOTA_PATH), &superuser, &twin);
    for (const struct node *at = top; (at = tree_next_within(quotas, top, at)) != NULL;) {
        if (at->reserved)
            continue;
        for (; above != at->parent; above = above->parent)
            twin = twin->parent;
        twin = add_like(tree, twin, quotas, at);
        above = at;
    }
}

struct tree *copy_ensemble(const struct copy_options *options, struct failure *failure)
{
    struct ensemble ensemble = *options->ensemble;
    ensemble.root = (struct buffer){0};
    buffer_printf(&ensemble.root, QUOTA_PATH);
    struct copy_options of_quotas = *options;
    of_quotas.ensemble = &ensemble;
    struct tree *quotas = copy_subtree(&of_quotas, failure);
    buffer_free(&ensemble.root);
    struct tree *tree = quotas != NULL ? copy_subtree(options, failure) : NULL;
    if (tree != NULL) {
        struct slice root = buffer_slice(&options->ensemble->root);
        const struct node *top;
        if (tree_resolve(quotas, root.length > 0 ? root : slice_text("/"),
                         &(struct caller){.superuser = true}, &top) == ERROR_NONE)
            graft_quotas(tree, quotas, top);
    }
    tree_destroy(quotas);
    return tree;
}
