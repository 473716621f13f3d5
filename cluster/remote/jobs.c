#include <stdlib.h>
#include <sys/param.h>

#include "cluster/remote/internal.h"
#include "cluster/remote/limits.h"
#include "cluster/zk/limits.h"
#include "engine/path.h"

#define TICK_MS 50

struct job {
    struct list link;
    struct request *request; /* NULL once it has had its `done` */
    uint64_t number;
    uint64_t submitted_ms;
    bool too_big;
    struct txn txn; /* a sync has no operations */
    struct buffer bytes;
    struct buffer ops;
};

static struct job *first_job(const struct remote *remote)
{
    const struct list *queue = &remote->jobs.queue;
    return list_is_empty(queue) ? NULL : CONTAINER_OF(queue->next, struct job, link);
}

struct request *jobs_first_request(const struct remote *remote)
{
    return first_job(remote)->request;
}

static void answer(struct job *job, const struct result *result)
{
    struct request *request = job->request;
    job->request = NULL;
    if (request != NULL)
        request->done(request, result);
}

static void free_job(struct job *job)
{
    list_remove(&job->link);
    buffer_free(&job->bytes);
    buffer_free(&job->ops);
    free(job);
}

void jobs_finish(struct remote *remote, enum error error)
{
    struct jobs *jobs = &remote->jobs;
    struct job *job = first_job(remote);
    struct op_result *results = error == ERROR_NONE ? plan_results(&jobs->plan) : NULL;
    if (job->txn.count == 1 && job->txn.ops[0].draft != 0)
        draft_note(remote, &job->txn.ops[0], results);
    answer(job, &(struct result){error, jobs->zxid != 0 ? jobs->zxid : remote->feed.zxid,
                                 error != ERROR_NONE ? jobs->plan.failed : 0,
                                 error != ERROR_NONE ? 0 : job->txn.count, results});
    free_job(job);
    plan_free(&jobs->plan);
    jobs->stage = STAGE_READY;
    jobs->begun_ms = jobs->sent_ms = jobs->zxid = jobs->refused = 0;
    jobs->repeats = jobs->hang_ups = 0;
    jobs->verdict = ERROR_NONE;
    loop_defer(remote->loop, &jobs->advance);
}

/* The rehearsal's ids and stats were only guesses. */
static void fill_results(struct remote *remote)
{
    const struct plan *plan = &remote->jobs.plan;
    for (size_t i = 0; i < plan_step_count(plan); i++) {
        const struct step *step = &plan_steps(plan)[i];
        struct op_result *result = &plan_results(plan)[step->op];
        struct slice path = buffer_slice(&step->path);
        if (!step->leaves)
            continue;
        const struct node *node = remote_path_find(remote, path).node;
        result->id = node != NULL ? node->id : 0;
        if (node != NULL)
            tree_stat(remote->tree, node, &result->stat);
        /* The mirror may show a later write already, which no guard should be taken to cover. */
        if (step->version != ZK_ANY_VERSION) {
            result->stat.version = step->version;
            result->stat.mzxid = remote->jobs.zxid;
        }
        if (step->sequential)
            slice_to_number(
                slice_of(path.data + path.length - PATH_SEQUENCE_DIGITS, PATH_SEQUENCE_DIGITS),
                UINT64_MAX, &result->sequence);
    }
}

void jobs_take_shown(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    jobs->waiting = false;
    jobs->covered = jobs->asked;
    loop_defer(remote->loop, &jobs->advance);
    if (jobs->verdict != ERROR_NONE) {
        jobs_finish(remote, jobs->verdict);
    } else if (jobs->stage == STAGE_APPLIED && !jobs->plan.partial) {
        fill_results(remote);
        jobs_finish(remote, ERROR_NONE);
    } else {
        jobs->stage = STAGE_READY;
    }
}

void jobs_claim_ephemeral(struct remote *remote, struct slice path, struct likeness *likeness)
{
    const struct plan *plan = &remote->jobs.plan;
    uint64_t session = remote->service.session;
    if (session == 0 || likeness->stat.ephemeral_owner != session)
        return;
    for (size_t i = 0; i < plan_step_count(plan); i++) {
        const struct step *step = &plan_steps(plan)[i];
        bool moved = step->source.length > 0;
        if (step->key != 0 && step_names(step, path) &&
            (moved || tree_hold(remote->tree, session, step->key) == NULL)) {
            likeness->key = step->key;
            likeness->holder = step->holder;
            return;
        }
    }
}

static void plan_and_send(struct remote *remote, const struct job *job)
{
    struct jobs *jobs = &remote->jobs;
    struct plan *plan = &jobs->plan;
    plan_free(plan);
    plan_make(remote, plan, &job->txn);
    bool covered = job->number <= jobs->covered;
    bool changes = plan->error == ERROR_NONE && plan_step_count(plan) > 0 && !plan->needless;
    if (changes && (covered || !plan->unguarded))
        exchange_send_plan(remote);
    else if (plan->certain || covered)
        jobs_finish(remote, plan->error);
    else /* The answer may be one that only a mirror that is behind would give. */
        exchange_send_barrier(remote);
}

static void take_turn(struct remote *remote, const struct job *job)
{
    struct jobs *jobs = &remote->jobs;
    if (jobs->stage == STAGE_IN_DOUBT)
        exchange_resolve_doubt(remote);
    else if (jobs->stage == STAGE_APPLIED || jobs->verdict != ERROR_NONE)
        jobs_take_shown(remote);
    else if (job->request == NULL)
        jobs_finish(remote, ERROR_TIMED_OUT);
    else if (job->too_big)
        jobs_finish(remote, ERROR_TOO_BIG);
    else if (job->txn.session != 0 && job->txn.session != remote->service.session)
        jobs_finish(remote, ERROR_SESSION_EXPIRED);
    else if (job->txn.count == 1 && job->txn.ops[0].kind == OP_SESSION_CLOSE)
        exchange_send_close(remote);
    else
        plan_and_send(remote, job);
}

static void advance(struct deferred *deferred)
{
    struct remote *remote = CONTAINER_OF(deferred, struct remote, jobs.advance);
    while (!remote->jobs.waiting && first_job(remote) != NULL && remote->feed.current &&
           uplink_is_open(&remote->uplink))
        take_turn(remote, first_job(remote));
}

void jobs_resume(struct remote *remote)
{
    loop_defer(remote->loop, &remote->jobs.advance);
}

/* A scan that is under way is given longer than a server that is missing. */
static bool has_waited_enough(const struct remote *remote, const struct job *job)
{
    uint64_t patience = REMOTE_PATIENCE_MS;
    if (uplink_is_open(&remote->uplink))
        patience = MAX(patience, remote->service.session_timeout_ms);
    return !remote->feed.current &&
           uv_now(remote->loop) - MAX(job->submitted_ms, remote->lost_ms) >= patience;
}

/* The outcome of an applied job is known, so it has time for as long as readings keep arriving. */
static void extend_deadline(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    if (jobs->stage == STAGE_APPLIED && !jobs->plan.partial && remote->feed.current &&
        jobs->readings != remote->feed.readings)
        jobs->sent_ms = uv_now(remote->loop);
    jobs->readings = remote->feed.readings;
}

static void enforce_deadlines(uv_timer_t *timer)
{
    struct remote *remote = timer->data;
    struct jobs *jobs = &remote->jobs;
    if (list_is_empty(&jobs->queue))
        uv_timer_stop(timer);
    extend_deadline(remote);
    const struct job *first = first_job(remote);
    list_for_each (link, &jobs->queue) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        if (job->request == NULL || job->request->patient)
            continue;
        if (job == first && jobs->sent_ms != 0) {
            /* It stays first until it is settled, so it cannot be applied after a later one. */
            if (uv_now(remote->loop) - jobs->sent_ms >= remote->service.session_timeout_ms)
                answer(job, &(struct result){.error = ERROR_TIMED_OUT});
        } else if (!has_waited_enough(remote, job)) {
            break;
        } else if (job == first) {
            jobs_finish(remote, ERROR_NO_QUORUM);
        } else {
            answer(job, &(struct result){.error = ERROR_NO_QUORUM});
            free_job(job);
        }
    }
}

void jobs_submit(struct remote *remote, struct request *request, const struct txn *txn)
{
    struct jobs *jobs = &remote->jobs;
    struct job *job = allocate(sizeof *job);
    job->request = request;
    job->number = ++jobs->count;
    job->submitted_ms = uv_now(remote->loop);
    job->too_big = txn != NULL && !txn_encode(&job->bytes, txn);
    if (job->bytes.length > 0)
        CHECK(txn_decode(buffer_slice(&job->bytes), &job->txn, &job->ops));
    list_append(&jobs->queue, &job->link);
    loop_defer(remote->loop, &jobs->advance);
    if (!uv_is_active((uv_handle_t *)&jobs->timer))
        uv_timer_start(&jobs->timer, enforce_deadlines, TICK_MS, TICK_MS);
}

void jobs_take_loss(struct remote *remote, bool expired)
{
    struct jobs *jobs = &remote->jobs;
    jobs->waiting = false;
    if (jobs->stage == STAGE_SENT) {
        jobs->stage = STAGE_IN_DOUBT;
        jobs->doubts++;
    }
    if (jobs->receipt.place == RECEIPT_NOWHERE)
        jobs->receipt.place = RECEIPT_APART; /* what kept it out may have passed */
    if (!expired)
        return;
    /* The receipt has gone with the session. */
    if (jobs->stage != STAGE_READY)
        jobs_finish(remote, jobs->plan.partial ? ERROR_SESSION_EXPIRED : ERROR_TIMED_OUT);
    buffer_free(&jobs->receipt.path);
    jobs->receipt = (struct receipt){0};
    jobs->request_limit = ZK_LIMIT_REQUEST_BYTES;
}

void jobs_start(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    list_init(&jobs->queue);
    jobs->advance.run = advance;
    jobs->request_limit = ZK_LIMIT_REQUEST_BYTES;
    uv_timer_init(remote->loop, &jobs->timer);
    jobs->timer.data = remote;
}

void jobs_stop(struct remote *remote)
{
    struct jobs *jobs = &remote->jobs;
    while (first_job(remote) != NULL)
        jobs_finish(remote, jobs->stage == STAGE_READY ? ERROR_NO_QUORUM : ERROR_TIMED_OUT);
    list_remove(&jobs->advance.link);
    buffer_free(&jobs->receipt.path);
}
