/* Random changes, crashes and faults, against a model that remembers what each ticket stood for. */
#include <stdlib.h>

#include "tests/unit/store/rig.h"

#define SEEDS 200
#define STEPS 250

/* What the store would hold if it stopped here. `zxids` go back to the very first record. */
struct version {
    uint64_t ticket;
    uint64_t state;
    size_t count;
    uint64_t zxids[STEPS];
};

struct run {
    struct rig rig;
    uint64_t seed;
    uint64_t draws;
    uint64_t epoch;
    bool corrupted;
    size_t versions;
    struct version history[STEPS + 2];
};

static uint64_t draw(struct run *run, uint64_t bound)
{
    run->draws++;
    return slice_hash(slice_of(&run->draws, sizeof run->draws), run->seed) % bound;
}

static struct version *latest(struct run *run)
{
    return &run->history[run->versions - 1];
}

static struct version *next_version(struct run *run)
{
    run->history[run->versions] = *latest(run);
    return &run->history[run->versions++];
}

static uint64_t end_of(const struct version *version)
{
    return version->count > 0 ? version->zxids[version->count - 1] : 0;
}

static size_t count_up_to(const struct version *version, uint64_t zxid)
{
    size_t count = 0;
    while (count < version->count && version->zxids[count] <= zxid)
        count++;
    return count;
}

static uint64_t next_zxid(struct run *run, const struct version *version)
{
    uint64_t end = end_of(version);
    return end >> 32 == run->epoch ? end + 1 : run->epoch << 32 | 1;
}

static void append(struct run *run)
{
    struct version *version = next_version(run);
    uint64_t zxid = next_zxid(run, version);
    version->zxids[version->count++] = zxid;
    version->ticket = rig_append(&run->rig, zxid);
}

/* Keeps what the tree has applied, which counts as committed. */
static void cut_somewhere(struct run *run, struct version *version)
{
    size_t applied = count_up_to(version, tree_zxid(run->rig.tree));
    version->count = applied + draw(run, version->count - applied + 1);
    run->epoch++;
}

static void truncate_log(struct run *run)
{
    struct version *version = next_version(run);
    cut_somewhere(run, version);
    version->ticket = store_truncate(run->rig.store, end_of(version));
}

static void save_state(struct run *run)
{
    struct version *version = next_version(run);
    version->state = run->draws;
    version->ticket =
        store_save_state(run->rig.store, slice_of(&version->state, sizeof version->state));
}

static void apply_some(struct run *run)
{
    const struct version *version = latest(run);
    size_t applied = count_up_to(version, tree_zxid(run->rig.tree));
    for (size_t count = draw(run, version->count - applied + 1); count > 0; count--)
        rig_apply_record(&run->rig, run->rig.tree, version->zxids[applied++]);
}

/* From a peer whose history is ours up to some point, and then perhaps its own. */
static void install_snapshot(struct run *run)
{
    struct version theirs = *latest(run);
    bool diverges = draw(run, 2) == 0;
    cut_somewhere(run, &theirs);
    if (diverges) {
        uint64_t zxid = next_zxid(run, &theirs);
        theirs.zxids[theirs.count++] = zxid;
    }
    if (theirs.count == 0 || (run->corrupted && !diverges))
        return;
    struct rig peer;
    rig_init(&peer, run->draws);
    peer.record_bytes = run->rig.record_bytes;
    assert_true(rig_open(&peer));
    for (size_t i = 0; i < theirs.count; i++)
        rig_append(&peer, theirs.zxids[i]);
    rig_snapshot(&peer);
    uint64_t ticket = rig_transfer(&peer, &run->rig);
    rig_free(&peer);
    if (ticket == 0)
        return;
    struct version *version = next_version(run);
    if (diverges)
        *version = theirs;
    version->ticket = ticket;
}

static bool log_matches(struct run *run, const struct version *version, uint64_t after)
{
    struct buffer zxids = {0};
    size_t skipped = count_up_to(version, after);
    bool read = rig_read(&run->rig, after, &zxids);
    assert_true(read || run->corrupted);
    struct slice expected =
        slice_of(version->zxids + skipped, (version->count - skipped) * sizeof(uint64_t));
    bool matches = !read || slice_equal(buffer_slice(&zxids), expected);
    buffer_free(&zxids);
    return matches && store_log_end(run->rig.store) == end_of(version);
}

static void read_somewhere(struct run *run)
{
    const struct version *version = latest(run);
    uint64_t after = version->count > 0 ? version->zxids[draw(run, version->count)] : 0;
    uint64_t start = store_log_start(run->rig.store);
    assert_true(start <= tree_zxid(run->rig.tree));
    assert_true(log_matches(run, version, after > start ? after : start));
}

static bool state_matches(struct run *run, const struct version *version)
{
    size_t length = version->state != 0 ? sizeof version->state : 0;
    return slice_equal(store_state(run->rig.store), slice_of(&version->state, length));
}

static bool tree_matches(struct run *run, const struct version *version)
{
    struct tree *tree = tree_create(0);
    for (size_t i = 0; i < count_up_to(version, tree_zxid(run->rig.tree)); i++)
        rig_apply_record(&run->rig, tree, version->zxids[i]);
    bool matches = tree_zxid(tree) == tree_zxid(run->rig.tree) &&
                   tree_digest(tree) == tree_digest(run->rig.tree);
    tree_destroy(tree);
    return matches;
}

/* The store must come back as it was at some ticket no older than the last durable one. */
static void find_version(struct run *run, uint64_t durable)
{
    for (size_t i = run->versions; i-- > 0;) {
        const struct version *version = &run->history[i];
        if (state_matches(run, version) &&
            log_matches(run, version, store_log_start(run->rig.store)) &&
            tree_matches(run, version)) {
            run->history[0] = *version;
            run->history[0].ticket = 0;
            run->versions = 1;
            return;
        }
        if (version->ticket <= durable)
            break;
    }
    fail_msg("seed %lu: the store lost what was durable, or made something up", run->seed);
}

/* False if the store is damaged, which ends the run. */
static bool crash(struct run *run)
{
    uint64_t durable = store_durable(run->rig.store);
    rig_crash(&run->rig, draw(run, 3) != 0);
    sim_disk_set_capacity(run->rig.disk, UINT64_MAX);
    if (!rig_open(&run->rig)) {
        if (!run->corrupted)
            fail_msg("seed %lu: %s", run->seed, run->rig.failure.message);
        return false;
    }
    find_version(run, durable);
    run->epoch++;
    return true;
}

static void inject_fault(struct run *run, bool corrupting)
{
    struct disk *disk = run->rig.disk;
    uint64_t choice = draw(run, 4);
    if (choice == 0)
        sim_disk_fail_next_sync(disk);
    else if (choice == 1)
        sim_disk_set_capacity(disk, sim_disk_used(disk) / (1 + draw(run, 3)));
    else if (choice == 2 || !corrupting)
        sim_disk_set_capacity(disk, UINT64_MAX);
    else
        sim_disk_corrupt(disk);
    run->corrupted |= corrupting && choice == 3;
}

static bool take_step(struct run *run, bool corrupting)
{
    uint64_t choice = draw(run, 100);
    if (choice < 5 || sim_disk_has_failed(run->rig.disk))
        return crash(run);
    if (choice < 7)
        inject_fault(run, corrupting);
    else if (choice < 8)
        install_snapshot(run);
    else if (choice < 10)
        truncate_log(run);
    else if (choice < 12)
        save_state(run);
    else if (choice < 17)
        apply_some(run);
    else if (choice < 20)
        read_somewhere(run);
    else if (choice < 45)
        append(run);
    else if (choice < 55)
        store_flush(run->rig.store, run->rig.now_us += 50000);
    else
        rig_step(&run->rig);
    return true;
}

static void run_seeds(bool corrupting)
{
    const char *chosen = getenv("SEEDS");
    uint64_t seeds = chosen != NULL ? strtoull(chosen, NULL, 10) : SEEDS;
    struct run *run = allocate(sizeof *run);
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        rig_init(&run->rig, seed);
        run->rig.record_bytes = seed % 2 == 0 ? 100 : 2000;
        run->seed = seed;
        run->draws = 0;
        run->epoch = run->versions = 1;
        run->corrupted = false;
        run->history[0] = (struct version){0};
        assert_true(rig_open(&run->rig));
        for (int step = 0; step < STEPS && take_step(run, corrupting); step++) {
        }
        rig_free(&run->rig);
    }
    free(run);
}

static void a_crash_keeps_what_was_durable_and_is_never_taken_for_damage(void **state)
{
    (void)state;
    run_seeds(false);
}

static void a_changed_byte_is_reported_or_does_no_harm(void **state)
{
    (void)state;
    run_seeds(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_keeps_what_was_durable_and_is_never_taken_for_damage),
        cmocka_unit_test(a_changed_byte_is_reported_or_does_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
