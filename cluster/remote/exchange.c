/* Sending the first job's plan, and making sense of the reply or of its loss. */
#include <inttypes.h>

#include "cluster/base/report.h"
#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"

/* Of a multi, beyond its operations: the xid, the type and the end of the list. */
#define MULTI_FRAME_BYTES 17

static struct remote *remote_of(struct zk_call *call)
{
    return CONTAINER_OF(call, struct remote, jobs.call);
}

/* After a reply that says nothing of the request, the next connection finds out. */
static bool is_answer(struct remote *remote, enum zk_code code)
{
    if (code == ZK_SESSION_EXPIRED || code == ZK_SESSION_MOVED || code == ZK_CONNECTION_LOSS)
        uplink_drop(&remote->uplink, "it no longer serves the session");
    return uplink_is_open(&remote->uplink);
}

static void ask(struct remote *remote,
                void (*done)(struct zk_call *call, const struct zk_message *reply),
                const struct zk_message *request)
{
    remote->jobs.waiting = true;
    uplink_call(&remote->uplink, &remote->jobs.call, done, request);
}

static void carry_on(struct remote *remote)
{
    remote->jobs.waiting = false;
    jobs_resume(remote);
}

static void on_barrier(struct zk_call *call, const struct zk_message *reply)
{
    if (uplink_take_barrier(&remote_of(call)->uplink, reply))
        feed_take_reply(remote_of(call), NULL, 0, reply->zxid);
}

void exchange_send_barrier(struct remote *remote)
{
    remote->jobs.waiting = true;
    remote->jobs.asked = remote->jobs.count;
    remote->jobs.barriers++;
    uplink_call_barrier(&remote->uplink, &remote->jobs.call, on_barrier);
}

static void on_close(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = remote_of(call);
    if (!is_answer(remote, reply->code))
        return;
    remote->jobs.waiting = false;
    plan_free(&remote->jobs.plan);
    buffer_put(&remote->jobs.plan.results,
               slice_of(&(struct op_result){0}, sizeof(struct op_result)));
    remote_retire(remote);
    jobs_finish(remote, ERROR_NONE);
}

void exchange_send_close(struct remote *remote)
{
    ask(remote, on_close, &(struct zk_message){.type = ZK_CLOSE_SESSION});
}

static void give_up_receipt(struct receipt *receipt)
{
    receipt->path.length = 0;
    receipt->number++;
}

static void put_receipt_path(const struct remote *remote, struct buffer *path)
{
    const struct receipt *receipt = &remote->jobs.receipt;
    struct slice directory = receipt->place == RECEIPT_APART
                                 ? slice_text(RESERVED_PATH)
                                 : buffer_slice(&remote->options.ensemble->root);
    buffer_printf(path, "%.*s/" ZK_RECEIPT_PREFIX "%" PRIx64 "-%u", SLICE_FORMAT(directory),
                  remote->service.session, receipt->number);
}

static void on_receipt_made(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = remote_of(call);
    struct receipt *receipt = &remote->jobs.receipt;
    enum zk_code code = uplink_find_failure(reply, &(size_t){0});
    if (!is_answer(remote, code))
        return;
    /* It exists if the reply to an earlier try was lost. */
    if (code == ZK_OK || code == ZK_NODE_EXISTS) {
        put_receipt_path(remote, &receipt->path);
        receipt->version = 0;
    } else if (++receipt->place == RECEIPT_NOWHERE) {
        report(REPORT_WARNING,
               "this mount may make no node in " RESERVED_PATH " or in its root, so a change "
               "whose reply is lost will fail as timed out");
    }
    carry_on(remote);
}

static void make_receipt(struct remote *remote)
{
    struct buffer path = {0};
    struct plan plan = {0};
    put_receipt_path(remote, &path);
    plan_create_own(remote, &plan, buffer_slice(&path), slice_of("", 0));
    ask(remote, on_receipt_made,
        &(struct zk_message){ZK_MULTI, .list = {1, buffer_slice(&plan.operations)}});
    plan_free(&plan);
    buffer_free(&path);
}

/* Completes the steps with what only the ensemble knew. False if a sequential name is unusable. */
static bool take_results(struct jobs *jobs, struct slice items)
{
    struct zk_message result;
    if (jobs->receipted)
        zk_next_result(&items, &result);
    for (size_t i = 0; i < plan_step_count(&jobs->plan); i++) {
        struct step *step = &plan_steps(&jobs->plan)[i];
        if (!zk_next_result(&items, &result) ||
            (step->sequential && !step_take_name(step, result.path)))
            return false;
        if (result.type == ZK_SET_DATA)
            step->version = result.stat.version;
    }
    return true;
}

static void take_success(struct remote *remote, const struct zk_message *reply)
{
    struct jobs *jobs = &remote->jobs;
    if (reply->type == ZK_MULTI && !take_results(jobs, reply->list.items)) {
        uplink_drop(&remote->uplink, "it sent a malformed reply");
        return;
    }
    jobs->receipt.version += jobs->receipted;
    jobs->stage = STAGE_APPLIED;
    jobs->zxid = reply->zxid;
    feed_take_reply(remote, plan_steps(&jobs->plan), plan_step_count(&jobs->plan), reply->zxid);
}

/* A guard that fails shows that the mirror was behind. The reply is a barrier, so the next plan
 * sees why; and it looks for a reason that raised no event. */
static void take_refusal(struct remote *remote, enum zk_code code, const struct step *step)
{
    struct jobs *jobs = &remote->jobs;
    bool stale = code == ZK_NO_NODE || code == ZK_NODE_EXISTS || code == ZK_BAD_VERSION ||
                 code == ZK_NOT_EMPTY;
    uint64_t hash = slice_hash(buffer_slice(&jobs->plan.operations), 0);
    jobs->repeats = hash == jobs->refused ? jobs->repeats + 1 : 1;
    jobs->refused = hash;
    jobs->plan.failed = step->op;
    jobs->retries += stale;
    /* A server may refuse by itself, as when its disk is full, and then the reply is no barrier. */
    if (!stale)
        jobs->asked = jobs->covered;
    /* The jobs behind it must not wait for good on a node that is always being written. */
    bool starved = uv_now(remote->loop) - jobs->begun_ms > remote->service.session_timeout_ms;
    if (!stale || starved || jobs->repeats >= REMOTE_REPEATS)
        jobs->verdict = stale && step->guards_identity ? ERROR_BAD_VERSION : zk_error_of(code);
    if (jobs->repeats > 1 || code == ZK_NO_AUTH) {
        struct slice path = buffer_slice(&step->path);
        feed_look(remote, remote_path_parent(path), DEPTH_NODE);
        if (!step->sequential)
            feed_look(remote, path, DEPTH_MISSING);
    }
}

static void on_reply(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = remote_of(call);
    struct jobs *jobs = &remote->jobs;
    size_t failed;
    enum zk_code code = uplink_find_failure(reply, &failed);
    if (!is_answer(remote, code))
        return;
    if (code == ZK_OK) {
        take_success(remote, reply);
        return;
    }
    jobs->stage = STAGE_READY;
    jobs->sent_ms = 0;
    size_t step = failed - (jobs->receipted && failed > 0);
    bool tampered = code == ZK_NO_NODE || code == ZK_BAD_VERSION || code == ZK_NO_AUTH;
    if (jobs->receipted && failed == 0 && reply->code == ZK_OK && tampered)
        give_up_receipt(&jobs->receipt);
    else
        take_refusal(remote, code,
                     &plan_steps(&jobs->plan)[step < plan_step_count(&jobs->plan) ? step : 0]);
    feed_take_reply(remote, NULL, 0, reply->zxid);
}

static struct zk_message request_of(const struct jobs *jobs, struct buffer *storage)
{
    const struct plan *plan = &jobs->plan;
    if (plan->sets_acl)
        return (struct zk_message){ZK_SET_ACL, .path = buffer_slice(&plan_steps(plan)->path),
                                   .version = plan->aversion,
                                   .list = zk_acl_to_wire(storage, buffer_slice(&plan->acl))};
    if (jobs->receipted)
        zk_put_operation(storage, &(struct zk_message){ZK_SET_DATA,
                                                       .path = buffer_slice(&jobs->receipt.path),
                                                       .version = jobs->receipt.version});
    buffer_put(storage, buffer_slice(&plan->operations));
    uint32_t count = (uint32_t)plan_step_count(plan) + jobs->receipted;
    return (struct zk_message){ZK_MULTI, .list = {count, buffer_slice(storage)}};
}

static bool is_repeatable(const struct plan *plan)
{
    return plan->partial || plan->sets_acl;
}

void exchange_send_plan(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    if (jobs->receipt.version == LIMIT_VERSION && jobs->receipt.path.length > 0)
        give_up_receipt(&jobs->receipt);
    jobs->receipted = !is_repeatable(&jobs->plan) && jobs->receipt.place != RECEIPT_NOWHERE;
    if (jobs->receipted && jobs->receipt.path.length == 0) {
        make_receipt(remote);
        return;
    }
    struct buffer storage = {0};
    struct zk_message request = request_of(jobs, &storage);
    jobs->sent_bytes = storage.length + MULTI_FRAME_BYTES;
    if (jobs->sent_bytes > jobs->request_limit) {
        jobs_finish(remote, ERROR_TOO_BIG);
    } else {
        jobs->stage = STAGE_SENT;
        jobs->asked = jobs->count;
        jobs->begun_ms = jobs->begun_ms != 0 ? jobs->begun_ms : uv_now(remote->loop);
        jobs->sent_ms = jobs->sent_ms != 0 ? jobs->sent_ms : uv_now(remote->loop);
        ask(remote, on_reply, &request);
    }
    buffer_free(&storage);
}

/* The nodes that a transaction made have its zxid. */
static bool find_sequential_name(const struct remote *remote, struct step *step,
                                 const struct step *steps)
{
    const struct node *parent =
        remote_path_find(remote, remote_path_parent(buffer_slice(&step->path))).node;
    struct buffer path = {0};
    struct buffer least = {0};
    size_t cursor = 0;
    for (const struct node *child;
         parent != NULL && (child = tree_next_child(remote->tree, parent, &cursor));) {
        if (child->czxid != remote->jobs.zxid)
            continue;
        path.length = 0;
        remote_path_put(remote, &path, child, slice_of("", 0));
        bool vacant = step_names(step, buffer_slice(&path));
        for (const struct step *earlier = steps; vacant && earlier < step; earlier++)
            vacant = !slice_equal(buffer_slice(&earlier->path), buffer_slice(&path));
        if (vacant && (least.length == 0 || memcmp(path.data, least.data, path.length) < 0)) {
            least.length = 0;
            buffer_put(&least, buffer_slice(&path));
        }
    }
    bool found = step_take_name(step, buffer_slice(&least));
    buffer_free(&least);
    buffer_free(&path);
    return found;
}

static void on_receipt_read(struct zk_call *call, const struct zk_message *reply)
{
    struct remote *remote = remote_of(call);
    struct jobs *jobs = &remote->jobs;
    struct step *steps = plan_steps(&jobs->plan);
    if (!is_answer(remote, reply->code))
        return;
    jobs->stage = STAGE_READY;
    if (reply->code != ZK_OK) {
        give_up_receipt(&jobs->receipt);
        jobs->verdict = ERROR_TIMED_OUT;
    } else if (reply->stat.version != jobs->receipt.version) {
        jobs->receipt.version = reply->stat.version;
        jobs->zxid = reply->stat.mzxid;
        jobs->stage = STAGE_APPLIED;
        for (size_t i = 0; i < plan_step_count(&jobs->plan); i++)
            if (steps[i].sequential && !find_sequential_name(remote, &steps[i], steps))
                jobs->verdict = ERROR_TIMED_OUT;
    } else if (jobs->sent_bytes > REMOTE_USUAL_REQUEST_BYTES && ++jobs->hang_ups > 1) {
        /* Once, it may just have been the server's death. */
        jobs->request_limit = REMOTE_USUAL_REQUEST_BYTES;
    }
    carry_on(remote);
}

/* The session has moved since, and a barrier has followed, so the request is applied or never will
 * be. Without a receipt it is not sent again. */
void exchange_resolve_doubt(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    if (jobs->receipted)
        ask(remote, on_receipt_read,
            &(struct zk_message){ZK_EXISTS, .path = buffer_slice(&jobs->receipt.path)});
    else if (is_repeatable(&jobs->plan))
        jobs->stage = STAGE_READY;
    else
        jobs_finish(remote, ERROR_TIMED_OUT);
}
