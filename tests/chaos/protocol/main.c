/* protocol NAME WORKLOAD PAUSE_MS HOST:PORT...: one protocol client of a chaos run. It shares the
 * run's folder and environment with the shell's clients: see shell-client. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/chaos/protocol/workloads.h"

#define TICK_MS 100
#define HURRY_DIVISOR 8
#define ROUNDS_BETWEEN_MOVES 50

static const struct {
    const char *name;
    bool (*run)(const struct round *round);
} workloads[] = {
    {"register", round_register},
    {"set", round_set},
    {"queue", round_queue},
    {"ids", round_ids},
    {"watch", round_watch},
    {"version", round_count_by_version},
    {"mkdir", round_count_under_mkdir},
    {"sequence", round_count_under_sequence},
};

static unsigned setting(const char *name)
{
    const char *text = getenv(name);
    CHECK(text != NULL);
    return (unsigned)strtoul(text, NULL, 10);
}

static void add_server(struct actor *actor, const char *address)
{
    struct endpoint endpoint;
    struct socket_addresses found;
    struct failure failure;
    CHECK(actor->server_count < ACTOR_SERVER_LIMIT);
    CHECK(endpoint_parse(slice_text(address), NULL, &endpoint, &failure));
    CHECK(endpoint_resolve(&endpoint, &found, &failure));
    actor->servers[actor->server_count++] = found.items[0];
}

static void rest(struct actor *actor, unsigned mean_ms)
{
    uint64_t left = (uint64_t)random() % (2 * mean_ms);
    for (; left > TICK_MS && access("hurry", F_OK) != 0; left -= TICK_MS)
        actor_pause(actor, TICK_MS);
    actor_pause(actor, access("hurry", F_OK) == 0 ? left / HURRY_DIVISOR : left);
}

static void work(struct actor *actor, size_t workload, unsigned pause_ms)
{
    char progress[64];
    snprintf(progress, sizeof progress, "progress/%s", actor->name);
    for (unsigned count = 0; access("stop", F_OK) != 0; count++) {
        char tag[64];
        snprintf(tag, sizeof tag, "%s-%u", actor->name, count);
        if (random() % ROUNDS_BETWEEN_MOVES == 0)
            actor_disconnect(actor);
        actor_connect(actor);
        unsigned object =
            (unsigned)(time(NULL) / setting("OBJECT_SECONDS") % setting("OBJECT_COUNT"));
        if (workloads[workload].run(&(struct round){actor, tag, object}))
            CHECK(close(creat(progress, 0644)) == 0);
        if (access(progress, F_OK) == 0)
            rest(actor, pause_ms);
        else
            actor_pause(actor, TICK_MS);
    }
}

int main(int count, char **words)
{
    CHECK(count > 4);
    size_t workload = 0;
    while (strcmp(workloads[workload].name, words[2]) != 0)
        CHECK(++workload < COUNT_OF(workloads));
    struct actor actor = {.name = words[1],
                          .history = open("history", O_WRONLY | O_APPEND),
                          .timeout_ms = setting("SESSION_MS")};
    CHECK(actor.history >= 0);
    for (int i = 4; i < count; i++)
        add_server(&actor, words[i]);
    signal(SIGPIPE, SIG_IGN);
    srandom((unsigned)slice_hash(slice_text(actor.name), setting("SEED")));
    actor_start(&actor);
    work(&actor, workload, (unsigned)strtoul(words[3], NULL, 10));
    actor_stop(&actor);
    return 0;
}
