/* Any bytes, as the messages of a client mount that has a key: the rig checks that they change and
 * reveal nothing outside its subtree. And the same bytes as a member's messages to a client. */
#include "cluster/client/client.h"
#include "tests/fuzz/lib/fuzz.h"
#include "tests/unit/clients/rig.h"

#define SEEDS 16
#define REQUESTS_IN_SEED 16

/* If `heard` is not NULL, it gets what a second client of the subtree was sent. */
static void send_as_client(struct slice bytes, struct buffer *heard)
{
    struct rig rig;
    struct rig_line lines[3] = {0};
    struct rig_line witness;
    rig_start(&rig);
    rig_connect(&rig, &witness, RIG_KEY, 0);
    rig_connect(&rig, &lines[0], RIG_KEY, 0);
    rig_connect(&rig, &lines[1], RIG_READ_ONLY_KEY, 0);
    lines[2].visitor = gateway_accept(rig.gateway, &lines[2], RIG_KEY);
    for (struct reader all = reader_of(bytes); all.rest.length > 0; rig_settle(&rig)) {
        struct parcel parcel;
        bool sound = parcel_decode(reader_counted(&all), &parcel);
        for (size_t i = 0; i < COUNT_OF(lines) && sound; i++)
            rig_send(&lines[i], parcel);
    }
    if (heard != NULL)
        buffer_put(heard, buffer_slice(&witness.heard));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        rig_hang_up(&lines[i]);
    rig_hang_up(&witness);
    rig_end(&rig);
}

static bool linked;

static void dial(struct client_platform *platform, const struct endpoint *member)
{
    (void)platform, (void)member;
    linked = true;
}

static void hang_up(struct client_platform *platform)
{
    (void)platform;
    linked = false;
}

static void send_nowhere(struct client_platform *platform, struct slice head, struct slice body)
{
    (void)platform, (void)head, (void)body;
    CHECK(linked);
}

static void remember(struct client_platform *platform, const struct client_session *session)
{
    (void)platform, (void)session;
}

static uint64_t constant(struct client_platform *platform)
{
    (void)platform;
    return 1000001;
}

static void send_as_member(struct slice bytes)
{
    struct client_platform platform = {dial, hang_up, send_nowhere, remember, constant, constant};
    struct client *client =
        client_create(&(struct client_options){&(struct endpoint){"member", 1}, 1,
                                               .session_timeout_ms = 5000, "host", "key"},
                      &platform);
    client_flush(client);
    client_link_up(client);
    for (struct reader all = reader_of(bytes); all.rest.length > 0 && linked; client_flush(client))
        client_receive(client, reader_counted(&all));
    client_destroy(client);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    send_as_client(slice_of(data, size), NULL);
    send_as_member(slice_of(data, size));
    return 0;
}

static void put_parcel(struct buffer *all, struct parcel parcel)
{
    struct buffer bytes = {0};
    parcel_encode_head(&bytes, &parcel);
    buffer_put(&bytes, parcel.body);
    buffer_put_counted(all, buffer_slice(&bytes));
    buffer_free(&bytes);
}

static void add_seeds(const struct rig *rig, unsigned seed)
{
    struct buffer all = {0};
    struct buffer heard = {0};
    for (uint64_t number = 1; number <= REQUESTS_IN_SEED; number++) {
        struct buffer txn = {0};
        struct op op = rig_random_op(rig, &seed);
        txn_encode(&txn, &(struct txn){0, {.superuser = true}, &op, .count = 1});
        put_parcel(&all,
                   (struct parcel){PARCEL_SUBMIT, .number = number, .body = buffer_slice(&txn)});
        buffer_free(&txn);
    }
    for (enum parcel_type type = PARCEL_SYNC; type <= PARCEL_FORGET; type++)
        put_parcel(&all, (struct parcel){type, .number = 1, .body = slice_of("", 1)});
    send_as_client(buffer_slice(&all), &heard);
    fuzz_add_seed(buffer_slice(&all));
    fuzz_add_seed(buffer_slice(&heard));
    buffer_free(&all);
    buffer_free(&heard);
}

void fuzz_make_seeds(void)
{
    struct rig rig;
    rig_start(&rig);
    for (unsigned seed = 0; seed < SEEDS; seed++)
        add_seeds(&rig, seed);
    rig_end(&rig);
}
