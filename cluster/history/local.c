/* A query waits until the tree is current, and then for its child. It is freed, and stops counting
 * against its account, once the asker has ended it and neither of those is outstanding. */
#include "cluster/history/local.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/base/worker.h"
#include "cluster/history/respond.h"
#include "cluster/store/real_disk.h"
#include "engine/memory.h"

struct local_query {
    struct query query;
    struct local_historian *local;
    enum {
        QUERY_SYNCING,
        QUERY_RUNNING,
        QUERY_REFUSED,
    } state;
    bool ended;
    struct list link; /* unless it is refused */

    bool superuser;
    struct buffer identities;
    uint64_t top;
    uint64_t copy_for;
    struct buffer question;

    struct request sync;
    struct buffer refusal; /* what is left of the whole answer */
    pid_t child;
    int pipe;
    uv_poll_t poll;
};

static struct local_query *local_of(struct query *query)
{
    return CONTAINER_OF(query, struct local_query, query);
}

static void free_query(struct local_query *query)
{
    list_remove(&query->link);
    buffer_free(&query->identities);
    buffer_free(&query->question);
    buffer_free(&query->refusal);
    free(query);
}

static void refuse(struct local_query *query, enum part_kind kind, const char *why)
{
    query->state = QUERY_REFUSED;
    list_remove(&query->link);
    part_encode(&query->refusal, &(struct part){kind, .text = slice_text(why)});
}

static _Noreturn void be_child(const struct local_query *query)
{
    const struct local_historian *local = query->local;
    struct inquiry inquiry = {
        .inquirer = {{query->superuser, buffer_slice(&query->identities)},
                     query->top,
                     query->copy_for},
        .question = buffer_slice(&query->question),
        .now = local->service->tree,
        .why_none = "ZooKeeper keeps no history for its clients; only a member's mount has one",
    };
    struct failure failure = {"this member keeps no history: it runs with --history 0"};
    struct past past;
    if (local->store != NULL) {
        struct disk *disk = real_disk_view(local->directory, &failure);
        if (disk != NULL && past_open(&past, local->store, disk, tree_zxid(inquiry.now)))
            inquiry.past = &past;
        inquiry.why_none = failure.message;
    }
    struct answer_writer writer = {.file = query->pipe};
    respond(&inquiry, &writer);
    answer_flush(&writer);
    _exit(EXIT_SUCCESS);
}

static void start_child(struct local_query *query)
{
    query->child = worker_fork("quorumfs-query", STDERR_FILENO, &query->pipe);
    if (query->child == 0)
        be_child(query);
    if (query->child < 0) {
        struct failure why;
        failure_set(&why, "the daemon cannot start a process: %s", strerror(-query->child));
        refuse(query, PART_NOT_NOW, why.message);
        return;
    }
    query->state = QUERY_RUNNING;
    CHECK(uv_poll_init(query->local->loop, &query->poll, query->pipe) == 0);
    query->poll.data = query;
}

static void on_synced(struct request *sync, const struct result *result)
{
    struct local_query *query = CONTAINER_OF(sync, struct local_query, sync);
    if (query->ended) {
        free_query(query);
        return;
    }
    if (result->error == ERROR_NONE && query->local->service->readable)
        start_child(query);
    else
        refuse(query, PART_NOT_NOW, "the mount has no quorum; see 'quorumfs status'");
    query->query.readable(query->query.context);
}

static struct slice account_of(const struct local_query *query)
{
    struct slice identities = buffer_slice(&query->identities);
    struct acl_entry first;
    acl_next(&identities, &first);
    return first.id;
}

/* A child builds trees of its own, so a large tree leaves memory for fewer of them. */
static size_t queries_that_fit(const struct service *service)
{
    uint64_t limit = service->tree_memory_limit;
    return limit == 0 ? SIZE_MAX : MAX(limit / tree_memory(service->tree), 1);
}

static bool is_limited(const struct local_query *query)
{
    return !query->superuser || query->top != 0;
}

static bool is_one_too_many(const struct local_query *query)
{
    size_t own = 0;
    size_t all = 0;
    list_for_each (link, &query->local->queries) {
        const struct local_query *other = CONTAINER_OF(link, struct local_query, link);
        if (other->copy_for != 0)
            continue;
        own += other->top == query->top &&
               (query->top != 0 || slice_equal(account_of(other), account_of(query)));
        all += is_limited(other);
    }
    size_t fit = queries_that_fit(query->local->service);
    return own >= MIN(fit, QUERIES_PER_ACCOUNT) ||
           (is_limited(query) && all >= MIN(fit, QUERIES_IN_ALL));
}

static struct query *ask(struct historian *historian, const struct inquirer *inquirer,
                         struct slice question)
{
    struct local_query *query = allocate(sizeof *query);
    query->query.historian = historian;
    query->local = CONTAINER_OF(historian, struct local_historian, historian);
    query->superuser = inquirer->caller.superuser;
    buffer_put(&query->identities, inquirer->caller.identities);
    query->top = inquirer->top;
    query->copy_for = inquirer->copy_for;
    if (query->copy_for == 0 && is_one_too_many(query)) {
        refuse(query, PART_BUSY, "too many other queries are running on this member");
        return &query->query;
    }
    buffer_put(&query->question, question);
    list_append(&query->local->queries, &query->link);
    query->sync.done = on_synced;
    service_sync(query->local->service, &query->sync);
    return &query->query;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    const struct local_query *query = poll->data;
    uv_poll_stop(poll);
    query->query.readable(query->query.context);
}

static ssize_t read_answer(struct query *asked, char *to, size_t most)
{
    struct local_query *query = local_of(asked);
    if (query->state == QUERY_SYNCING)
        return -1;
    if (query->state == QUERY_REFUSED) {
        size_t count = MIN(most, query->refusal.length);
        slice_copy(to, slice_of(query->refusal.data, count));
        buffer_consume(&query->refusal, count);
        return (ssize_t)count;
    }
    ssize_t count = read(query->pipe, to, most);
    if (count < 0)
        uv_poll_start(&query->poll, UV_READABLE, on_readable);
    return count;
}

static void on_closed(uv_handle_t *poll)
{
    struct local_query *query = poll->data;
    close(query->pipe);
    free_query(query);
}

/* A child that has closed its pipe has freed its memory, so reaping it does not stall the loop. */
static void on_hung_up(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    const struct local_query *query = poll->data;
    while (waitpid(query->child, NULL, 0) < 0 && errno == EINTR) {
    }
    uv_close((uv_handle_t *)poll, on_closed);
}

static void end(struct query *asked)
{
    struct local_query *query = local_of(asked);
    query->ended = true;
    if (query->state == QUERY_REFUSED) {
        free_query(query);
    } else if (query->state == QUERY_RUNNING) {
        kill(query->child, SIGKILL);
        uv_poll_start(&query->poll, UV_DISCONNECT, on_hung_up);
    }
}

void local_historian_start(struct local_historian *local, uv_loop_t *loop, struct service *service,
                           const struct store *store, const char *directory)
{
    *local = (struct local_historian){
        {ask, read_answer, end}, loop, service, store, .directory = directory};
    list_init(&local->queries);
    service->historian = &local->historian;
}
