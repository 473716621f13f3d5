/* Every limit and waiting time of the mount. */
#pragma once

#define QUORUM_PATIENCE_MS 2000
#define ARRIVAL_PATIENCE_MS 250
#define WAIT_TICK_MS 2 /* how often the waits that no event ends are looked at */
#define LOCK_TICK_MS 250

#define REQUESTS_PER_TURN 64
#define USER_TURN_NS 4000000    /* after so much of a turn, a user's requests wait for the next */
#define USER_REST_NS 50000000U  /* at most, after one request that took longer than that */
#define USER_TURN_HEARD 1000000 /* changes times watchers: see control/changes.c */

/* See account.h. */
#define USER_BYTES ((size_t)128 << 20)
#define SUPERUSER_BYTES ((size_t)512 << 20)
#define ALL_USERS_BYTES ((size_t)384 << 20)
#define CROWDED_USER_BYTES ((size_t)2 << 20) /* for each user, once all have used that up */
#define SMALL_BYTES 4096
#define RESERVE_SHARE 8

/* What each of these counts as, besides its data. It is more than they take, since it also bounds
 * the lists that are searched and the descriptors that are held. */
#define OPEN_FILE_BYTES 4096
#define LOCK_BYTES 4096
#define WATCHER_BYTES 16384
#define OWNER_BYTES 16384
#define VERSIONED_NAME_BYTES 1024
#define SPELLING_BYTES 16384 /* each flagged name of one node beyond FREE_SPELLINGS */
#define FREE_SPELLINGS 64

#define EARLY_BIRTH_MS 100     /* a new file that stays open and unwritten appears empty */
#define CLAIM_MS 1000          /* and so does an O_EXCL one that stays open, written or not */
#define CONTENTION_PAUSE_MS 20 /* before a store that met another's claim is tried again */
#define CONTENTION_PATIENCE_MS 5000
#define HANDLE_TICK_MS 10
#define RECENT_WRITERS 16 /* of an open file, whose death by a signal discards its new value */
#define RECENT_VALUES 4   /* of an open file, kept for readers that trust fstat() */
#define FSTAT_TRUST_MS 1000

#define REPLAY_ATTEMPTS 3
#define REPLAY_PATIENT_ATTEMPTS 50 /* a tick apart, while the kernel cannot move a directory */
#define REPLAY_MERGE_AFTER 256     /* jobs waiting, beyond which changes to one value merge */
#define REPLAY_BACKLOG 512         /* see replay/backlog.h */
#define BACKLOG_FEW 8              /* jobs or notes of one directory, which make no flood */
#define BACKLOG_QUEUED 48 /* jobs, up to which notes are queued: others wait behind those */
#define BACKLOG_NOTES_PER_TICK 4096
#define BACKLOG_GHOST_BYTES ((size_t)1 << 20) /* for one directory: see replay/backlog.h */
#define ALL_GHOST_BYTES ((size_t)16 << 20)
#define FLOOD_PASSED 1024 /* jobs of flooded directories that another can pass at once */
#define FLOOD_TURN 8      /* one job in so many is the oldest, so that a flood ends */
#define DEPTH_PER_JOB 8   /* reaching so much deeper takes about as long as another job */
#define REPLAY_RESTART_MS 100
#define MODIFY_PACE_MS 10    /* between the MODIFY events that only repeat the kernel's own */
#define PRUNE_AFTER_JOBS 128 /* see replay/prune.h */
#define PRUNE_INODES 256
#define VERSIONED_NAMES 64               /* spellings with @version that the kernel may keep */
#define FORGETTING_BACKLOG ((size_t)768) /* jobs, beyond which the lookup of such a name waits */
#define FORGETTING_PATIENCE_MS 20

#define PROC_DESCRIPTORS 256 /* of one process, looked at; with more, the answer is "perhaps" */
#define PROC_ANCESTORS 4096
#define SHELL_DESCRIPTORS 20   /* a shell keeps what it has redirected at 10 and the next few */
#define SHELL_PIPELINE 16      /* commands after a subshell, looked at */
#define SHELL_PATIENCE_MS 1000 /* for a shell that has forked to get a core */
#define SHELL_BUSY_TICKS 4     /* of CPU time, after which it has gone on to other work */
#define LAST_NAMES 256         /* prefixes that @last remembers for one owner */
#define RELEASES_PER_TURN 1024 /* of the holds of one process that has exited */
#define LOCK_RANGES 4096
#define TXN_LONG_STEPS 4096
#define TXN_REST_MS 500     /* at most, between two of one user with so many steps */
#define TXN_EPHEMERALS 8192 /* each is recorded for the fence in the turn that makes it */
