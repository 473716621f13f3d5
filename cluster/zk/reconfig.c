/* ZooKeeper's `reconfig`, which the service carries out. */
#include <stdlib.h>

#include "cluster/base/report.h"
#include "cluster/zab/members.h"
#include "cluster/zk/port.h"

#define ANY_CONFIG (-1)

const struct node *zk_config_node(const struct zk_server *server)
{
    const struct node *node = NULL;
    CHECK(tree_resolve(server->service->tree, slice_text(ZK_CONFIG_PATH),
                       &(struct caller){.superuser = true}, &node) == ERROR_NONE);
    return node;
}

static void answer(struct zk_channel *channel, struct slice body, enum error error)
{
    struct zk_message request;
    const struct node *config = zk_config_node(channel->server);
    struct zk_message reply = {.code = zk_code_of(error), .data = node_data(config)};
    tree_stat(channel->server->service->tree, config, &reply.stat);
    zk_decode_request(body, &request);
    zk_request_answer(channel, &request, &reply);
}

static void on_done(struct member_request *request, enum error error, const char *why)
{
    struct zk_pending *pending = CONTAINER_OF(request, struct zk_pending, member_request);
    struct zk_channel *channel = pending->channel;
    if (zk_channel_is_open(channel)) {
        /* The protocol has no room for the reason. */
        if (error != ERROR_NONE)
            report(REPORT_WARNING, "reconfig from %s failed: %s", channel->address->host, why);
        if (error == ERROR_TIMED_OUT)
            zk_channel_close(channel, NULL);
        else
            answer(channel, pending->body, error);
    }
    zk_pending_finish(pending);
}

static bool names_members(struct slice text)
{
    struct members *members = allocate(sizeof *members);
    struct failure failure;
    bool valid = text.length == 0 || members_parse(members, text, &failure);
    free(members);
    return valid;
}

/* ZooKeeper looks at the caller last, so even one who may not ask hears what else is wrong. */
static enum zk_code refusal(const struct zk_channel *channel, const struct zk_message *request)
{
    const struct node *config = zk_config_node(channel->server);
    struct caller caller = zk_channel_caller(channel);
    if (!channel->server->options->reconfig_enabled)
        return ZK_RECONFIG_DISABLED;
    if (acl_allows(config->acl, &caller, PERMIT_WRITE))
        return request->number == 0 ? ZK_BAD_VERSION : ZK_OK;
    if (request->number != ANY_CONFIG && (uint64_t)request->number != config->mzxid)
        return ZK_BAD_VERSION;
    if (!names_members(request->reconfig.joining) || !names_members(request->reconfig.members))
        return ZK_BAD_ARGUMENTS;
    return ZK_NO_AUTH;
}

void zk_reconfig(struct zk_channel *channel, const struct zk_message *request, struct slice body)
{
    enum zk_code code = refusal(channel, request);
    if (code != ZK_OK) {
        zk_request_answer_code(channel, request, code);
        return;
    }
    struct zk_pending *pending = zk_pending_add(channel, body);
    struct zk_message kept; /* its text lasts as long as the change does */
    zk_decode_request(pending->body, &kept);
    pending->member_request = (struct member_request){
        .action = MEMBER_RECONFIGURE,
        .joining = kept.reconfig.joining,
        .leaving = kept.reconfig.leaving,
        .members = kept.reconfig.members,
        .from_config = kept.number == ANY_CONFIG ? 0 : (uint64_t)kept.number,
        .done = on_done,
    };
    channel->exclusive = true;
    struct service *service = channel->server->service;
    service->operations->change_members(service, &pending->member_request);
}
