/* c_client HOSTS LEADER-PID
 * Apache's C client keeps its session, its ephemeral and its watch when its server, the leader, is
 * killed. The leader must be the first of HOSTS. The test's time limit ends a wait that is in vain.
 */
#define THREADED
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <zookeeper/zookeeper.h>

#include "engine/base/check.h"

#define TIMEOUT_MS 30000

static sem_t connected;
static sem_t changed;

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    (void)handle, (void)context;
    CHECK(state != ZOO_EXPIRED_SESSION_STATE);
    if (type == ZOO_SESSION_EVENT && state == ZOO_CONNECTED_STATE)
        sem_post(&connected);
    if (type == ZOO_CHANGED_EVENT && strcmp(path, "/mine") == 0)
        sem_post(&changed);
}

static void await(sem_t *event)
{
    while (sem_wait(event) != 0)
        continue;
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    sem_init(&connected, 0, 0);
    sem_init(&changed, 0, 0);
    zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
    zoo_deterministic_conn_order(1);
    zhandle_t *handle = zookeeper_init(arguments[1], on_event, TIMEOUT_MS, NULL, NULL, 0);
    await(&connected);
    int64_t session = zoo_client_id(handle)->client_id;
    struct Stat stat;
    CHECK(zoo_add_auth(handle, "digest", "c:secret", 8, NULL, NULL) == ZOK);
    CHECK(zoo_create2(handle, "/mine", NULL, -1, &ZOO_CREATOR_ALL_ACL, ZOO_EPHEMERAL, NULL, 0,
                      &stat) == ZOK);
    CHECK(zoo_exists(handle, "/mine", 1, &stat) == ZOK);

    CHECK(kill((pid_t)strtol(arguments[2], NULL, 10), SIGKILL) == 0);
    await(&connected);

    zoo_op_t operations[2];
    zoo_op_result_t results[2];
    zoo_check_op_init(&operations[0], "/mine", 0);
    zoo_set_op_init(&operations[1], "/mine", "new", 3, 0, &stat);
    CHECK(zoo_multi(handle, 2, operations, results) == ZOK);
    CHECK(stat.version == 1 && stat.ephemeralOwner == session);
    await(&changed);
    CHECK(zoo_multi(handle, 2, operations, results) == ZBADVERSION);
    CHECK(results[0].err == ZBADVERSION && results[1].err == ZRUNTIMEINCONSISTENCY);
    CHECK(zoo_client_id(handle)->client_id == session);
    return zookeeper_close(handle) != ZOK;
}
