/* crowd COUNT KEY-FILE DIRECTORY MEMBER...
 * Simulated client mounts: each is a process with the real client, link and session, but no mount.
 *
 * Client N locks the file N of the key's subtree and prints "locked". When it hears that the name
 * "roll-call" was made there, it prints "kept", or "lost" if its session is another by then. They
 * keep their state in DIRECTORY/N, and end with this process. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/client/dialer.h"
#include "cluster/zab/members.h"
#include "engine/base/check.h"
#include "tools/cli/client_key_file.h"
#include "tools/cli/settings.h"

static struct service *service;
static char path[24];
static uint64_t first_session;

static void on_locked(struct request *request, const struct result *result)
{
    (void)request;
    dprintf(STDOUT_FILENO, "%s\n", result->error == ERROR_NONE ? "locked" : "refused");
}

static void on_state_changed(struct listener *listener)
{
    (void)listener;
    static struct request request = {.done = on_locked};
    if (first_session != 0 || service->session == 0 || service->role == ROLE_LOOKING)
        return;
    first_session = service->session;
    const struct op lock = {OP_LOCK, OP_NO_WAIT, .target.path = slice_text(path), .key = 1};
    service_submit(
        service, &request,
        &(struct txn){
            .session = first_session, .caller.superuser = true, .ops = &lock, .count = 1});
}

static void on_changed(struct listener *listener, const struct change *change, struct request *own)
{
    (void)listener;
    (void)own;
    if (change->kind == CHANGE_CREATED && slice_is(node_name(change->node), "roll-call"))
        dprintf(STDOUT_FILENO, "%s\n", service->session == first_session ? "kept" : "lost");
}

static void on_started(void *context, bool refused)
{
    (void)context;
    CHECK(!refused);
}

static void run_client(struct dialer_options options, unsigned long number)
{
    static struct listener listener = {.changed = on_changed, .state_changed = on_state_changed};
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    snprintf(path, sizeof path, "/%lu", number);
    const char *name = path + 1;
    CHECK(mkdir(name, 0700) == 0);
    options.directory = options.client.host = name;
    uv_loop_t *loop = loop_create();
    service = dialer_service(dialer_start(loop, &options));
    service_listen(service, &listener);
    loop_destroy(loop);
}

int main(int count, char **arguments)
{
    static struct client_key_file key;
    static struct endpoint members[MEMBERS_LIMIT];
    struct failure failure;
    CHECK(count > 4 && count - 4 <= MEMBERS_LIMIT);
    CHECK(client_key_file_read(arguments[2], &key, &failure) && chdir(arguments[3]) == 0);
    for (int i = 4; i < count; i++)
        CHECK(endpoint_parse(slice_text(arguments[i]), NULL, &members[i - 4], &failure));
    const struct dialer_options options = {
        .client = {.members = members,
                   .member_count = (size_t)count - 4,
                   .session_timeout_ms = DEFAULT_SESSION_TIMEOUT_MS,
                   .key_name = key.name},
        .key_id = key.id,
        .secret = key.secret,
        .started = on_started,
    };
    signal(SIGPIPE, SIG_IGN);
    SSL_CTX_free(cluster_key_context()); /* so that they share OpenSSL's tables */
    for (unsigned long number = strtoul(arguments[1], NULL, 10); number > 0; number--) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            run_client(options, number);
            return EXIT_FAILURE;
        }
    }
    pause();
    return EXIT_SUCCESS;
}
