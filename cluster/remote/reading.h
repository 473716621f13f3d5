/* A reading: finding out what one node of the ensemble is like now. It asks only for what the
 * mirror lacks, which may take a few rounds. An event comes before any reply that shows its change,
 * so a reading accounts for every event on its path that came before it was complete. */
#pragma once

#include "cluster/zk/client.h"

struct remote;

/* How far to look below the node. */
enum depth {
    DEPTH_NODE,
    DEPTH_MISSING, /* at the children that the mirror lacks, if their number differs */
    DEPTH_ALL,
};

enum verdict {
    VERDICT_PENDING,
    VERDICT_ABSENT,
    VERDICT_SAME, /* as the mirror has it */
    VERDICT_READ,
    VERDICT_DENIED, /* only its stat may be known */
    VERDICT_SECRET, /* not even that */
};

/* What is not here is as the mirror has it. */
struct finding {
    struct node_stat stat;
    bool has_data;
    bool null_data;
    bool has_acl;
    struct buffer data;
    struct buffer acl;
};

struct reading {
    enum verdict verdict;
    enum depth depth;
    bool whole;              /* ask for the data and the ACL at once */
    bool written;            /* ask for the data at once */
    struct finding *finding; /* for VERDICT_READ and VERDICT_DENIED */
    uint64_t zxid;           /* as of which it holds */
    /* The feed's. The numbers are those of events. */
    size_t references;
    uint64_t last;    /* the last that has to be shown together with it */
    uint64_t deleted; /* the last deletion that it accounts for */
    struct table_link link;
    struct list in_line;
    size_t length;
    char path[];
};

struct reading *reading_create(struct slice path);
void reading_free(struct reading *reading);

static inline struct slice reading_path(const struct reading *reading)
{
    return slice_of(reading->path, reading->length);
}

/* Ends with feed_take_reading, unless the connection is lost first. */
void reading_start(struct remote *remote, struct reading *reading);

/* The number of a node's next sequential child. */
uint64_t sequence_of(const struct node_stat *stat);
