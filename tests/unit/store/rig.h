/* A store on a simulated disk, with a tree that the records build. A record's payload follows from
 * its zxid, so any record that is read can be checked. */
#pragma once

#include "cluster/store/store.h"
#include "tests/sim/disk.h"
#include "tests/unit/unit.h"

struct rig {
    struct disk *disk;
    struct store_options options;
    struct store *store; /* NULL while closed */
    struct tree *tree;
    struct failure failure;
    uint64_t now_us;
    size_t record_bytes; /* the most */
};

/* With tiny sizes, and closed. */
void rig_init(struct rig *rig, uint64_t seed);
void rig_free(struct rig *rig);

int rig_set_up(void **state); /* opens it too */
int rig_tear_down(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* The tree is then the snapshot's. False sets `failure`. */
bool rig_open(struct rig *rig);
void rig_close(struct rig *rig);
void rig_crash(struct rig *rig, bool power_lost);

/* One turn of a loop, and the disk's answer. False if the disk had nothing to do. */
bool rig_step(struct rig *rig);
void rig_settle(struct rig *rig);

uint64_t rig_append(struct rig *rig, uint64_t zxid);

/* Appends the next `count` records as a batch each, and waits for them. */
void rig_write(struct rig *rig, size_t count);

/* Applies the log to the tree, up to `zxid`. */
void rig_apply(struct rig *rig, uint64_t zxid);

/* Applies the whole log, and waits for a snapshot of that. */
void rig_snapshot(struct rig *rig);

/* Applies the record of this zxid to any tree. */
void rig_apply_record(const struct rig *rig, struct tree *tree, uint64_t zxid);

/* Checks each record after `after`, and appends their zxids. False as for store_read. */
bool rig_read(struct rig *rig, uint64_t after, struct buffer *zxids);

/* Installs the snapshot of `from`, in small pieces. Returns as store_receive_finish. */
uint64_t rig_transfer(struct rig *from, struct rig *to);

/* Whole files. Saving is durable. */
void rig_load_file(struct rig *rig, const char *name, struct buffer *bytes);
void rig_save_file(struct rig *rig, const char *name, struct slice bytes);

/* The last line of the daemon's log. */
const char *rig_last_report(void);
