#include "tests/unit/zab/council.h"

#include <stdlib.h>

static struct councillor *councillor_of(struct zab *zab)
{
    return CONTAINER_OF(zab, struct councillor, zab);
}

static void send_message(struct zab *zab, uint32_t member, struct slice head, struct slice body)
{
    struct buffer *outbox = &councillor_of(zab)->outbox[member];
    buffer_put_varint(outbox, head.length + body.length);
    buffer_put(outbox, head);
    buffer_put(outbox, body);
}

static size_t backlog(struct zab *zab, uint32_t member)
{
    return councillor_of(zab)->outbox[member].length;
}

static uint64_t next_ticket(struct zab *zab)
{
    return ++councillor_of(zab)->tickets;
}

static uint64_t append(struct zab *zab, uint64_t zxid, struct slice bytes)
{
    (void)zxid, (void)bytes;
    return next_ticket(zab);
}

static uint64_t truncate_log(struct zab *zab, uint64_t zxid)
{
    buffer_printf(&councillor_of(zab)->council->trace, "%u truncates to %u:%u\n", zab->options.id,
                  zxid_epoch(zxid), zxid_counter(zxid));
    return next_ticket(zab);
}

static bool has_room(struct zab *zab, size_t bytes)
{
    (void)zab, (void)bytes;
    return true;
}

static uint64_t random_number(struct zab *zab)
{
    return zab->options.id * UINT64_C(10000);
}

/* Nothing is delivered, so every record stays in memory and none is read. */
static const struct zab_actions actions = {
    .send = send_message,
    .backlog = backlog,
    .save_promise = next_ticket,
    .append = append,
    .truncate = truncate_log,
    .has_room = has_room,
    .random = random_number,
};

static void start(struct council *council, uint32_t id)
{
    struct councillor *member = &council->members[id];
    struct members first = {0};
    for (uint32_t other = 1; other <= council->count; other++)
        members_put(&first, &(struct member){.id = other});
    struct zab_options options = {
        .id = id,
        .disk = member->zab.options.disk + 1,
        .timeout = COUNCIL_TIMEOUT_MS * 1000,
        .counter_limit = UINT32_MAX,
        .chunk_bytes = 1,
    };
    member->council = council;
    zab_init(&member->zab, &actions, &options, 0, &(struct configuration){0});
    zab_set_time(&member->zab, council->now);
    zab_start(&member->zab, (struct promise){0}, 0, &first);
}

struct council *council_create(uint32_t count)
{
    struct council *council = allocate(sizeof *council);
    council->count = count;
    council->now = 1;
    for (uint32_t id = 1; id <= count; id++)
        start(council, id);
    return council;
}

struct council *council_found(uint32_t count)
{
    struct council *council = council_create(count);
    for (uint32_t id = 1; id <= count; id++)
        council_join(council, id);
    council_wait(council, 2 * COUNCIL_TIMEOUT_MS);
    assert_int_equal(council_zab(council, count)->leader, 1);
    assert_int_equal(council_zab(council, count)->commit, zxid_of(1, 1));
    council->trace.length = 0;
    return council;
}

void council_destroy(struct council *council)
{
    for (uint32_t id = 1; id <= council->count; id++) {
        zab_free(council_zab(council, id));
        for (uint32_t other = 1; other <= council->count; other++)
            buffer_free(&council->members[id].outbox[other]);
    }
    buffer_free(&council->trace);
    free(council);
}

void council_wipe(struct council *council, uint32_t id)
{
    council_isolate(council, id);
    zab_free(council_zab(council, id));
    start(council, id);
}

static void set_end(struct council *council, uint32_t id, uint32_t other, bool linked)
{
    struct councillor *member = &council->members[id];
    if (id == other || member->linked[other] == linked)
        return;
    member->linked[other] = linked;
    member->outbox[other].length = 0;
    (linked ? zab_link_up : zab_link_down)(&member->zab, other);
}

void council_link(struct council *council, uint32_t a, uint32_t b)
{
    set_end(council, a, b, true);
    set_end(council, b, a, true);
}

static void cut(struct council *council, uint32_t a, uint32_t b)
{
    set_end(council, a, b, false);
    set_end(council, b, a, false);
}

void council_join(struct council *council, uint32_t id)
{
    for (uint32_t other = 1; other <= council->count; other++)
        council_link(council, id, other);
}

void council_isolate(struct council *council, uint32_t id)
{
    for (uint32_t other = 1; other <= council->count; other++)
        cut(council, id, other);
}

/* Trials are repeated many times, so only one that is granted is shown. */
static void trace_message(struct buffer *trace, uint32_t from, uint32_t to,
                          const struct message *message)
{
    unsigned epoch = (unsigned)message->number;
    bool trial = message->flags & MESSAGE_TRIAL;
    bool granted = message->flags & MESSAGE_GRANTED;
    if (message->type == MESSAGE_ASK && !trial)
        buffer_printf(trace, "%u asks %u for epoch %u\n", from, to, epoch);
    else if (message->type == MESSAGE_ANSWER && (granted || !trial))
        buffer_printf(trace, "%u %s %u epoch %u\n", from,
                      trial     ? "would grant"
                      : granted ? "grants"
                                : "refuses",
                      to, epoch);
    else if (message->type == MESSAGE_OUTDATED)
        buffer_printf(trace, "%u tells %u of epoch %u\n", from, to, message->epoch);
    else if (message->type == MESSAGE_TAKE_OVER)
        buffer_printf(trace, "%u hands over to %u\n", from, to);
}

static bool receive(struct council *council, uint32_t from, uint32_t to)
{
    struct buffer *outbox = &council->members[from].outbox[to];
    if (outbox->length == 0 || council->members[from].muted[to])
        return false;
    struct reader reader = reader_of(buffer_slice(outbox));
    while (reader.rest.length > 0) {
        struct message message;
        assert_true(message_decode(reader_counted(&reader), &message));
        trace_message(&council->trace, from, to, &message);
        assert_int_equal(zab_receive(council_zab(council, to), from, &message), ZAB_HANDLED);
    }
    outbox->length = 0;
    return true;
}

/* Returns whether anything happened. */
static bool take_turn(struct council *council, uint32_t id)
{
    struct councillor *member = &council->members[id];
    struct zab *zab = &member->zab;
    bool active = false;
    zab_set_time(zab, council->now);
    for (uint32_t from = 1; from <= council->count; from++)
        active |= receive(council, from, id);
    if (!member->disk_stalled) {
        active |= zab->stored_ticket != member->tickets;
        zab_stored(zab, member->tickets);
    }
    zab_tick(zab);
    if (zab->state == ZAB_LEADING && member->led != zab->promise.epoch) {
        member->led = zab->promise.epoch;
        buffer_printf(&council->trace, "%u leads epoch %u\n", id, member->led);
    }
    return zab_flush(zab) <= council->now || active;
}

void council_settle(struct council *council)
{
    for (int quiet_rounds = 0; quiet_rounds < 2; quiet_rounds++)
        for (uint32_t id = 1; id <= council->count; id++)
            if (!council->members[id].frozen && take_turn(council, id))
                quiet_rounds = -1;
}

void council_wait(struct council *council, unsigned ms)
{
    for (council_settle(council); ms > 0; ms--) {
        council->now += 1000;
        council_settle(council);
    }
}

void council_expect(struct council *council, const char *trace)
{
    council_settle(council);
    buffer_put_u8(&council->trace, 0);
    assert_string_equal(council->trace.data, trace);
    council->trace.length = 0;
}
