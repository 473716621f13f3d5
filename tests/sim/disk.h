/* A disk in memory that misbehaves on request, the same way for the same seed. */
#pragma once

#include "cluster/store/disk.h"

struct disk *sim_disk_create(uint64_t seed);
void sim_disk_destroy(struct disk *disk);

/* Jobs wait for the caller's clock: while the disk is busy, call sim_disk_step after a delay. It
 * finishes one job and calls its `done`. */
bool sim_disk_is_busy(const struct disk *disk);
void sim_disk_step(struct disk *disk);

/* The process dies, somewhere in the job that is waiting. With `power_lost`, any of the sectors
 * and names that were not synced are lost too. Call it first, and then close the store. */
void sim_disk_crash(struct disk *disk, bool power_lost);

/* Changes one byte of one file. The store may be open or closed. */
void sim_disk_corrupt(struct disk *disk);

/* Removes everything. The store must be closed. */
void sim_disk_wipe(struct disk *disk);

/* Room for all the files together, at first without limit. Less than is used means none is free. */
void sim_disk_set_capacity(struct disk *disk, uint64_t bytes);
uint64_t sim_disk_used(const struct disk *disk);

/* The next sync fails. */
void sim_disk_fail_next_sync(struct disk *disk);

/* The store has called `fail`, so a real process would be gone: crash it. */
bool sim_disk_has_failed(const struct disk *disk);
