/* The log as every role keeps it: what is in it, what is on disk, and what is committed. */
#include "cluster/zab/internal.h"

/* Once `ticket` is stored, the log is on disk up to `zxid`. */
struct write {
    uint64_t ticket;
    uint64_t zxid;
    size_t bytes;
};

static struct write *unstored(const struct zab *zab, size_t *count)
{
    *count = zab->unstored.length / sizeof(struct write);
    return (struct write *)(void *)zab->unstored.data;
}

static void note_write(struct zab *zab, uint64_t ticket, size_t bytes)
{
    size_t count;
    struct write *writes = unstored(zab, &count);
    struct write write = {ticket, zab->history.last, bytes};
    zab->unstored_bytes += bytes;
    if (count > 0 && writes[count - 1].ticket == ticket) {
        write.bytes += writes[count - 1].bytes;
        writes[count - 1] = write;
    } else {
        buffer_put(&zab->unstored, slice_of(&write, sizeof write));
    }
}

/* The records after `zxid` are being replaced, so their writes no longer prove anything. */
static void disown_writes_after(struct zab *zab, uint64_t zxid)
{
    size_t count;
    struct write *writes = unstored(zab, &count);
    for (size_t i = 0; i < count; i++)
        if (writes[i].zxid > zxid)
            writes[i].zxid = zxid;
    if (zab->durable > zxid)
        zab->durable = zxid;
}

void zab_stored(struct zab *zab, uint64_t ticket)
{
    size_t count;
    const struct write *writes = unstored(zab, &count);
    size_t done = 0;
    for (; done < count && writes[done].ticket <= ticket; done++) {
        zab->durable = writes[done].zxid;
        zab->leading.kept_up_at = zab->now;
        zab->unstored_bytes -= writes[done].bytes;
    }
    buffer_consume(&zab->unstored, done * sizeof *writes);
    zab->stored_ticket = ticket;
}

void log_commit(struct zab *zab, uint64_t zxid)
{
    if (zxid > zab->commit)
        zab->commit = zxid;
}

/* For a zxid from a leader's history, which has every committed record. */
bool log_contains(const struct zab *zab, uint64_t zxid)
{
    return zxid <= zab->commit || history_match(&zab->history, zxid) == zxid;
}

static void adopt(struct zab *zab, const struct configuration *configuration)
{
    bool joining = !zab_is_founded(zab);
    zab->previous = zab->current;
    zab->current = *configuration;
    membership_recount(zab);
    if (joining)
        for_each_peer (peer, zab)
            zab_greet(zab, peer->id);
}

/* A leader writes a configuration only once the last one is committed, and each record says what
 * was. So at most one in any log is not known to be committed. */
static bool take_configuration(struct zab *zab, const struct record *record)
{
    struct configuration configuration;
    if (!configuration_decode(record->body, &configuration) || configuration.zxid != record->zxid ||
        (zab_is_founded(zab) &&
         (configuration.cluster != zab->current.cluster || record->commit < zab->current.zxid)))
        return false;
    adopt(zab, &configuration);
    return true;
}

static bool remember(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    struct record record;
    if (!zxid_follows(zxid, zab->history.last) || !record_decode(zxid, bytes, &record) ||
        !log_contains(zab, record.commit))
        return false;
    if (record.kind == RECORD_CONFIGURATION ? !take_configuration(zab, &record)
                                            : !zab_is_founded(zab))
        return false;
    history_append(&zab->history, zxid, bytes);
    log_commit(zab, record.commit);
    return true;
}

bool zab_load(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    history_forget(&zab->history, zab->delivered);
    if (!remember(zab, zxid, bytes))
        return false;
    zab->durable = zxid;
    return true;
}

bool log_append(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    if (!remember(zab, zxid, bytes))
        return false;
    note_write(zab, zab->actions->append(zab, zxid, bytes), bytes.length);
    return true;
}

void log_truncate(struct zab *zab, uint64_t zxid)
{
    CHECK(zxid >= zab->commit);
    history_truncate(&zab->history, zxid);
    disown_writes_after(zab, zxid);
    note_write(zab, zab->actions->truncate(zab, zxid), 0);
    if (zab->current.zxid > zxid) {
        zab->current = zab->previous;
        membership_recount(zab);
    }
}

void zab_installed(struct zab *zab, uint64_t zxid, const struct configuration *configuration,
                   uint64_t ticket)
{
    CHECK(zxid > zab->commit);
    if (log_contains(zab, zxid)) {
        history_forget(&zab->history, zxid);
    } else {
        disown_writes_after(zab, zab->commit);
        history_reset(&zab->history, zxid);
        adopt(zab, configuration);
    }
    note_write(zab, ticket, 0);
    zab->commit = zxid;
    zab->delivered = zxid;
    /* The log may go on beyond the snapshot, and a read lease relies on all that was received. */
    if (zxid > zab->following.matched)
        zab->following.matched = zxid;
}

bool zab_deliver(struct zab *zab, struct record *record)
{
    if (zab->delivered >= zab->commit || zab->delivered >= zab->durable)
        return false;
    struct reader run =
        reader_of(history_run_after(&zab->history, zab->delivered, 0, &zab->delivered));
    uint64_t zxid;
    struct slice bytes = run_take(&run, &zxid);
    CHECK(record_decode(zxid, bytes, record));
    return true;
}
