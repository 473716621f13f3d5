/* The protocol clients' side of each workload, on the nodes that the shell's clients use too. The
 * files in checker/ describe what each records. */
#pragma once

#include "tests/chaos/protocol/actor.h"

struct round {
    struct actor *actor; /* connected */
    const char *tag;     /* no other round has it */
    unsigned object;     /* which register, set or log is in use just now */
};

/* Each returns whether it made progress. */
bool round_register(const struct round *round);
bool round_set(const struct round *round);
bool round_queue(const struct round *round);
bool round_ids(const struct round *round);
bool round_watch(const struct round *round);
bool round_count_by_version(const struct round *round);
bool round_count_under_mkdir(const struct round *round);
bool round_count_under_sequence(const struct round *round);
