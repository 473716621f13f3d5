/* A few state machines wired together, with no store or tree, that move only when a test says so.
 * What they do in elections is written to a trace, a line each. */
#pragma once

#include "cluster/zab/zab.h"
#include "tests/unit/unit.h"

#define COUNCIL_LIMIT 5
#define COUNCIL_TIMEOUT_MS 300

struct councillor {
    struct zab zab;
    struct council *council;
    uint64_t tickets;
    bool disk_stalled;
    bool frozen;
    bool linked[COUNCIL_LIMIT + 1];
    bool muted[COUNCIL_LIMIT + 1];           /* what it sends to that id is held up */
    struct buffer outbox[COUNCIL_LIMIT + 1]; /* of counted messages */
    uint32_t led;                            /* the last epoch that the trace shows it leading */
};

struct council {
    uint32_t count;
    uint64_t now;
    struct councillor members[COUNCIL_LIMIT + 1]; /* by id */
    struct buffer trace;
};

/* Empty voters, with no links yet. */
struct council *council_create(uint32_t count);

/* A cluster that member 1 leads in epoch 1, with an empty trace. */
struct council *council_found(uint32_t count);
void council_destroy(struct council *council);

/* The member loses its links and its disk, and starts again. */
void council_wipe(struct council *council, uint32_t id);

void council_link(struct council *council, uint32_t a, uint32_t b);
void council_join(struct council *council, uint32_t id);    /* links it to all the others */
void council_isolate(struct council *council, uint32_t id); /* cuts all its links */

/* Runs until nothing more happens without time passing. */
void council_settle(struct council *council);
void council_wait(struct council *council, unsigned ms);

/* Settles, checks the trace and empties it. */
void council_expect(struct council *council, const char *trace);

static inline struct zab *council_zab(struct council *council, uint32_t id)
{
    return &council->members[id].zab;
}
