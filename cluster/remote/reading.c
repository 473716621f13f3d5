#include "cluster/remote/reading.h"

#include <stdlib.h>

#include "cluster/remote/internal.h"

/* A reading while it is under way. The call for the stat is the last of each round. */
struct inquiry {
    struct remote *remote;
    struct reading *reading;
    struct zk_call acl_call;
    struct zk_call names_call;
    struct zk_call stat_call;
    struct finding finding;
    struct node_stat acl_stat; /* of the node whose ACL was read */
    struct buffer names;
    bool listed;
    bool denied;
};

struct needs {
    bool data;
    bool acl;
    bool names;
};

struct reading *reading_create(struct slice path)
{
    struct reading *reading = allocate(sizeof *reading + path.length);
    reading->length = path.length;
    slice_copy(reading->path, path);
    return reading;
}

static void empty_finding(struct finding *finding)
{
    buffer_free(&finding->data);
    buffer_free(&finding->acl);
}

void reading_free(struct reading *reading)
{
    if (reading->finding != NULL)
        empty_finding(reading->finding);
    free(reading->finding);
    free(reading);
}

/* The cversion is twice the children ever made, less those that are left, cut to 32 bits. */
uint64_t sequence_of(const struct node_stat *stat)
{
    return (uint32_t)((uint32_t)stat->cversion + stat->num_children) / 2;
}

static void free_inquiry(struct inquiry *inquiry)
{
    empty_finding(&inquiry->finding);
    buffer_free(&inquiry->names);
    free(inquiry);
}

static void conclude(struct inquiry *inquiry, enum verdict verdict, uint64_t zxid)
{
    struct reading *reading = inquiry->reading;
    reading->verdict = verdict;
    reading->zxid = zxid;
    if (verdict == VERDICT_READ || verdict == VERDICT_DENIED) {
        reading->finding = allocate(sizeof *reading->finding);
        *reading->finding = inquiry->finding;
        inquiry->finding = (struct finding){0};
    }
    feed_take_reading(inquiry->remote, reading, buffer_slice(&inquiry->names));
    free_inquiry(inquiry);
}

/* A marshalling error is a server's word for a reply that would be too long. */
static void take_code(struct inquiry *inquiry, enum zk_code code)
{
    if (code == ZK_NO_AUTH || code == ZK_MARSHALLING_ERROR)
        inquiry->denied = true;
    else if (code != ZK_OK && code != ZK_NO_NODE)
        uplink_drop(&inquiry->remote->uplink, "it refuses to read");
}

static void on_acl(struct zk_call *call, const struct zk_message *reply)
{
    struct inquiry *inquiry = CONTAINER_OF(call, struct inquiry, acl_call);
    struct finding *finding = &inquiry->finding;
    finding->has_acl = reply->code == ZK_OK;
    finding->acl.length = 0;
    if (finding->has_acl) {
        zk_acl_from_wire(&finding->acl, reply->list);
        inquiry->acl_stat = reply->stat;
    }
    take_code(inquiry, reply->code);
    inquiry->denied |= finding->acl.length > LIMIT_ACL_BYTES;
}

static void on_names(struct zk_call *call, const struct zk_message *reply)
{
    struct inquiry *inquiry = CONTAINER_OF(call, struct inquiry, names_call);
    inquiry->listed = reply->code == ZK_OK;
    take_code(inquiry, reply->code);
    if (inquiry->listed)
        buffer_put(&inquiry->names, reply->list.items);
}

static void on_stat(struct zk_call *call, const struct zk_message *reply);

static void ask(struct inquiry *inquiry, struct needs needs)
{
    struct uplink *uplink = &inquiry->remote->uplink;
    struct slice path = reading_path(inquiry->reading);
    if (needs.acl)
        uplink_call(uplink, &inquiry->acl_call, on_acl,
                    &(struct zk_message){ZK_GET_ACL, .path = path});
    if (needs.names)
        uplink_call(uplink, &inquiry->names_call, on_names,
                    &(struct zk_message){ZK_GET_CHILDREN, .path = path});
    uplink_call(uplink, &inquiry->stat_call, on_stat,
                &(struct zk_message){needs.data ? ZK_GET_DATA : ZK_EXISTS, .path = path});
}

static bool needs_names(const struct inquiry *inquiry, const struct node *known)
{
    uint32_t count = inquiry->finding.stat.num_children;
    enum depth depth = inquiry->reading->depth;
    if (inquiry->listed || count == 0)
        return false;
    if (depth == DEPTH_ALL || (known != NULL && node_is_unreadable(known)))
        return true;
    return depth == DEPTH_MISSING && (known == NULL || node_child_count(known) != count);
}

/* Concludes, or asks for what the stat shows to be missing. */
static void judge(struct inquiry *inquiry, uint64_t zxid)
{
    const struct remote *remote = inquiry->remote;
    struct finding *finding = &inquiry->finding;
    const struct node_stat *stat = &finding->stat;
    const struct node *known = remote_path_find(remote, reading_path(inquiry->reading)).node;
    if (known != NULL && known->czxid != stat->czxid)
        known = NULL;
    struct node_stat old = {0};
    if (known != NULL)
        tree_stat(remote->tree, known, &old);
    bool knows_acl = known != NULL && !node_is_unreadable(known) && old.aversion == stat->aversion;
    finding->has_acl &=
        inquiry->acl_stat.czxid == stat->czxid && inquiry->acl_stat.aversion == stat->aversion;
    bool wants_data = !knows_acl || old.mzxid != stat->mzxid;
    struct needs needs = {wants_data, !knows_acl && !finding->has_acl, needs_names(inquiry, known)};

    if (needs.acl || needs.names || (wants_data && !finding->has_data))
        ask(inquiry, needs);
    else if (!wants_data && !inquiry->reading->whole && old.pzxid == stat->pzxid &&
             sequence_of(&old) == sequence_of(stat))
        conclude(inquiry, VERDICT_SAME, zxid);
    else
        conclude(inquiry, VERDICT_READ, zxid);
}

static void take_stat(struct inquiry *inquiry, const struct zk_message *reply, bool with_data)
{
    struct finding *finding = &inquiry->finding;
    inquiry->denied |= reply->stat.data_length > LIMIT_DATA_BYTES ||
                       (with_data && reply->data.length > LIMIT_DATA_BYTES);
    finding->stat = reply->stat;
    finding->has_data = with_data && !inquiry->denied;
    finding->data.length = 0;
    if (finding->has_data) {
        finding->null_data = reply->null_data;
        buffer_put(&finding->data, reply->data);
    }
    if (inquiry->denied)
        conclude(inquiry, VERDICT_DENIED, reply->zxid);
    else
        judge(inquiry, reply->zxid);
}

static void on_stat(struct zk_call *call, const struct zk_message *reply)
{
    struct inquiry *inquiry = CONTAINER_OF(call, struct inquiry, stat_call);
    bool with_data = call->type == ZK_GET_DATA;
    if (reply->code == ZK_OK) {
        take_stat(inquiry, reply, with_data);
    } else if (reply->code == ZK_NO_NODE) {
        conclude(inquiry, VERDICT_ABSENT, reply->zxid);
    } else if (reply->code == ZK_NO_AUTH && with_data) {
        inquiry->denied = true;
        ask(inquiry, (struct needs){0});
    } else if (reply->code == ZK_NO_AUTH) {
        conclude(inquiry, VERDICT_SECRET, reply->zxid);
    } else {
        uplink_drop(&inquiry->remote->uplink, "it refuses to read");
        free_inquiry(inquiry);
    }
}

void reading_start(struct remote *remote, struct reading *reading)
{
    struct inquiry *inquiry = allocate(sizeof *inquiry);
    inquiry->remote = remote;
    inquiry->reading = reading;
    ask(inquiry, (struct needs){reading->whole || reading->written, reading->whole, false});
}
