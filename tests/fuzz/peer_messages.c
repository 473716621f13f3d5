/* Messages from a member that has the key, put to a running cluster of three. They may be lies, so
 * the members need not agree afterwards; but none may crash. An input is a series of a route byte
 * and a counted message. */
#include "tests/fuzz/lib/fuzz.h"
#include "tests/sim/world.h"

#define VOTERS 3
#define MESSAGES_LIMIT 16

/* Without mounts the log holds the founding and each member's attach. */
#define LAST_ZXID zxid_of(1, 1 + VOTERS)

static bool has_leader(struct world *world)
{
    return tree_zxid(world->oracle.tree) == LAST_ZXID;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct plan plan = plan_calm(VOTERS, VOTERS);
    struct world *world = world_create(1, &plan, false);
    for_each_host (host, world)
        host->mount = false;
    CHECK(world_run(world, SECOND, has_leader));
    oracle_retire(world);

    struct reader input = reader_of(slice_of(data, size));
    for (int i = 0; i < MESSAGES_LIMIT && input.rest.length > 0; i++) {
        uint8_t route = reader_u8(&input);
        struct host *from = &world->hosts[1 + route % VOTERS];
        struct host *to = &world->hosts[1 + route / VOTERS % VOTERS];
        struct slice message = reader_counted(&input);
        if (from->wires[to->id].open)
            network_send(&from->platform, to->id, message, slice_of("", 0));
        world_run(world, route >= 128 ? 100 * MILLISECOND : MILLISECOND, NULL);
    }
    world_run(world, 100 * MILLISECOND, NULL);
    world_destroy(world);
    return 0;
}

static void add_seed(enum message_type type, struct buffer *body)
{
    struct message message = {type, .epoch = 1, .zxid = LAST_ZXID, .commit = LAST_ZXID,
                              .number = 1};
    struct buffer bytes = {0};
    message_encode_head(&bytes, &message);
    buffer_put(&bytes, buffer_slice(body));
    for (uint8_t route = 0; route < VOTERS * VOTERS; route++) {
        body->length = 0;
        buffer_put_u8(body, route);
        buffer_put_counted(body, buffer_slice(&bytes));
        fuzz_add_seed(buffer_slice(body));
    }
    body->length = 0;
    buffer_free(&bytes);
}

void fuzz_make_seeds(void)
{
    struct buffer body = {0};
    for (enum message_type type = 0; type < MESSAGE_TYPE_COUNT; type++)
        add_seed(type, &body);

    buffer_put_varint(&body, MEMBER_RECONFIGURE);
    buffer_put_counted(&body, slice_text("server.4=h4:1:2:observer;3,5=[::1]:1"));
    buffer_put_counted(&body, slice_text("3"));
    buffer_put_counted(&body, slice_text(""));
    add_seed(MESSAGE_CHANGE, &body);

    struct buffer record = {0};
    struct configuration configuration = {
        .zxid = LAST_ZXID + 1, .cluster = 1, .members = {1, {{.id = 1, .seated = true}}}};
    for (enum record_kind kind = 0; kind <= RECORD_REQUEST; kind++) {
        record.length = 0;
        record_encode(&record, &(struct record){LAST_ZXID + 1, kind, .commit = LAST_ZXID});
        configuration_encode(&record, &configuration);
        run_put(&body, LAST_ZXID + 1, buffer_slice(&record));
        add_seed(MESSAGE_APPEND, &body);
    }
    buffer_free(&record);
    buffer_free(&body);
}
