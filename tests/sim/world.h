/* A whole cluster in one thread: real replicas, stores and trees on a simulated network, disks and
 * clocks. Every choice comes from one seed, so a run can be replayed exactly. */
#pragma once

#include "cluster/replica/internal.h"
#include "tests/sim/disk.h"

#define HOSTS_LIMIT 7
#define NEVER UINT64_MAX

/* A restored tree has these, with counters that are about to run out. */
#define WORN_FILE "/worn-file"
#define WORN_DIRECTORY "/worn-directory"

enum gauge {
    GAUGE_VERSION, /* of the file */
    GAUGE_AVERSION,
    GAUGE_CVERSION, /* of the directory */
    GAUGE_SEQUENCE,
    GAUGE_COUNT
};

/* What one seed's world is like. Each seed leaves some kinds of fault out altogether, so that the
 * others get further. */
struct plan {
    size_t voters; /* the first hosts; then come the observers, and then hosts that may be added */
    size_t observers;
    size_t hosts;
    uint32_t session_timeout_ms;
    uint32_t counter_limit;
    uint32_t first_epoch; /* 0, or one of the last: what each member has promised at first */
    size_t chunk_bytes;
    struct store_sizes sizes;
    uint64_t network_delay; /* the most, in microseconds, as are the rest */
    uint64_t disk_delay;
    uint64_t request_gap;
    uint64_t read_gap; /* between the reads of a host that is being read; 0 if none ever is */
    uint64_t fault_gap;
    uint64_t faulty_for;
    size_t backlog_weight;   /* how many bytes each queued one counts as */
    uint32_t faults;         /* a bit for each kind */
    unsigned ambush_percent; /* of delicate moments that get a fault of their own */
    bool duelling;           /* most faults strand a member, so that histories part often */
    bool restored;           /* the first host starts with a worn tree from a backup */
    bool reckless;           /* disks are lost beyond what the cluster can outlive */
};

/* One direction of a link, as TCP gives it: in order, and held up rather than lost. */
struct wire {
    struct list packets;
    size_t bytes;
    uint64_t last_arrival;
    uint64_t blocked_until;
    bool open;  /* the sender believes in the link */
    bool heard; /* the receiver is still the one that it was made with */
};

struct host {
    struct platform platform;
    struct world *world;
    uint32_t id;
    unsigned address; /* 0 for a tree on one host; it changes when the host is replaced */
    unsigned dials[HOSTS_LIMIT + 1]; /* the address that it knows for each id, or 0 */
    bool mount;
    struct disk *disk;
    struct replica *replica; /* NULL while it is down */
    struct service *service;
    struct zab_actions actions; /* the replica's own, with `append` overheard */
    unsigned starts;
    bool stopping;

    uint64_t wake;
    uint64_t disk_due;
    uint64_t start_at;
    uint64_t paused_until;
    uint64_t paused_for; /* in all */
    /* In time that it ran: its last piece of bulk, and the last long stretch without one. */
    int64_t last_piece;
    int64_t drought_began;
    int64_t drought_ended;
    uint64_t disk_slow_until;
    uint64_t disk_full_until;
    int64_t drift; /* parts in a thousand */
    int64_t wall_offset;
    struct wire wires[HOSTS_LIMIT + 1]; /* to each id */

    struct {
        bool ever;
        unsigned at_start; /* the host's starts at the time; 0 once it has been made good */
    } disk_lost;

    /* For the checks. */
    struct listener listener;
    uint64_t shown; /* the newest zxid that it ever let be read */
    uint64_t heard; /* the sum of the changes up to its tree's zxid */
    uint64_t last_applied_call;
    uint64_t moment; /* changes at each delicate moment */

    /* For the clients. */
    unsigned releases; /* of the lock, that are not done */
    uint64_t client_session;
    uint64_t next_touch;
    struct {
        struct request request;
        uint64_t session; /* 0 while none is out */
        uint64_t asked;
    } vouch;
    uint64_t reading_until; /* it is read again and again until then */
    uint64_t next_read;
    struct member_request member_request;
    bool changing_members;
    enum error change_error;
    struct failure change_why;
};

/* One request of a client's, and what became of it. */
struct call {
    struct request request;
    struct host *host;
    uint64_t number;   /* from 1 */
    enum op_type kind; /* OP_TYPE_COUNT for a sync */
    enum gauge gauge;  /* the worn counter that it raises, by `steps` */
    unsigned steps;
    uint64_t submitted;
    uint64_t paused_before;
    uint64_t committed_before;
    uint64_t answered; /* when; 0 until then */
    enum error error;
    bool refused;
    uint64_t applied_at; /* a zxid */
    uint64_t outcome;
};

/* The one history that every member must agree with. */
struct oracle {
    struct tree *tree;
    struct table records; /* of struct entry: all that any member ever appended */
    struct table leaders; /* by epoch */
    struct table leases;  /* by session */
    struct table nodes;   /* every id that was ever given */
    struct configuration configuration;
    uint64_t counts[GAUGE_COUNT];
    uint64_t heard;
    bool expiring; /* the record being applied is the leader's own */
    uint64_t committed;
    uint64_t read_after; /* `committed`, when the other hosts were last read for it */
    uint64_t expiries;
    uint64_t exhaustions;
};

struct world {
    uint64_t seed;
    uint64_t random;
    uint64_t now;
    bool tracing;
    bool unchecked;
    struct plan plan;
    struct host hosts[HOSTS_LIMIT + 1]; /* by id */
    struct host *running;
    struct oracle oracle;
    struct buffer calls; /* of struct call *, by number */
    uint64_t next_dial;
    uint64_t next_request;
    uint64_t next_fault;
    struct host *ambushed;
    bool shrunk; /* a voter's removal was asked for */
    uint64_t turns;
    uint64_t messages;
    uint64_t acknowledged;
    uint64_t local_reads; /* that a lease answered at once */
    uint64_t snapshots_installed;
    uint64_t faults;
};

#define for_each_host(each, world)                  \
    for (struct host * (each) = &(world)->hosts[1]; \
         (each) <= &(world)->hosts[(world)->plan.hosts]; (each)++)

/* world.c */
struct world *world_create(uint64_t seed, const struct plan *plan, bool tracing);
void world_destroy(struct world *world);
uint64_t world_below(struct world *world, uint64_t bound);
bool world_chance(struct world *world, unsigned percent);
struct host *world_any_host(struct world *world);
void world_trace(const struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void world_fail(const struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Runs for `duration`, or until `condition` holds if there is one; returns whether it does. */
bool world_run(struct world *world, uint64_t duration, bool (*condition)(struct world *world));

/* plan.c */
struct plan plan_for(uint64_t seed);
struct plan plan_calm(size_t voters, size_t hosts); /* default settings on a fast network */
uint64_t next_random(uint64_t *state);

/* host.c */
void host_init(struct world *world, uint32_t id);
void host_turn(struct host *host);
void host_wake(struct host *host, uint64_t time);
void host_crash(struct host *host, bool power_lost, uint64_t down_for);
void host_stop(struct host *host, bool close_session);
void host_change_members(struct host *host, struct member_request request);
bool host_is_awake(const struct host *host);
unsigned host_address_in(const struct member *member);
void host_put_member(struct buffer *text, const struct host *host, bool observer);

/* network.c */
void network_send(struct platform *platform, uint32_t member, struct slice head, struct slice body);
size_t network_backlog(struct platform *platform, uint32_t member);
void network_dial(struct world *world);
uint64_t network_deliver(struct host *host); /* returns when more is due */
void network_close(struct host *host, struct host *other, bool silently);
void network_free(struct host *host);

/* faults.c */
void faults_strike(struct world *world);
void faults_watch(struct host *host);
void faults_end(struct world *world);
bool faults_were_survivable(const struct world *world);

/* clients.c */
void clients_act(struct world *world);
struct call *clients_submit(struct host *host, uint64_t session, const struct op *ops,
                            size_t count);
void clients_write(struct host *host);
struct call *clients_sync(struct host *host);
struct call *clients_read(struct host *host);     /* NULL if it did not have to wait */
uint64_t clients_keep_reading(struct host *host); /* returns when the next read is due */
void clients_touch(struct host *host);
bool clients_holds_lock(struct host *host);
struct call *clients_call_of(const struct world *world, struct slice txn); /* or NULL */
struct call **clients_calls(const struct world *world, size_t *count);

/* oracle.c */
void oracle_init(struct world *world);
void oracle_hear_piece(struct host *host);
void oracle_retire(struct world *world); /* for the fuzzer, whose messages are lies */
void oracle_free(struct world *world);
void oracle_watch(struct host *host);       /* one that has just started */
void oracle_check(struct host *host);       /* after each of its turns */
bool oracle_try_read(struct host *host);    /* service_is_current, checked */
void oracle_check_vouch(struct host *host); /* which has just succeeded */
void oracle_check_call(struct call *call, const struct result *result);

/* wear.c. These act on the oracle's tree. */
void wear_tree(struct world *world);
void wear_take_change(struct world *world, const struct change *change);
/* After each record. `call` is NULL unless that applied one, with `result`. */
void wear_check(struct world *world, const struct call *call, const struct result *result);

/* scenario.c */
void scenario_run(struct world *world);
