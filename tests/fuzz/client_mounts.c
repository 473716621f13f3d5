/* Any bytes, as the messages of a client mount that has a key: the harness checks that they change
 * and reveal nothing outside its subtree. And the same bytes as a member's messages to a client. */
#include "cluster/client/client.h"
#include "tests/fuzz/lib/fuzz.h"
#include "tests/unit/clients/harness.h"

#define SEEDS 16
#define REQUESTS_IN_SEED 16

/* If `heard` is not NULL, it gets what a second client of the subtree was sent. */
static void send_as_client(struct slice bytes, struct buffer *heard)
{
    struct harness harness;
    struct harness_line lines[3] = {0};
    struct harness_line witness;
    harness_start(&harness);
    harness_connect(&harness, &witness, HARNESS_KEY, 0);
    harness_connect(&harness, &lines[0], HARNESS_KEY, 0);
    harness_connect(&harness, &lines[1], HARNESS_READ_ONLY_KEY, 0);
    lines[2].visitor = gateway_accept(harness.gateway, &lines[2], HARNESS_KEY);
    for (struct reader all = reader_of(bytes); all.rest.length > 0; harness_settle(&harness)) {
        struct parcel parcel;
        bool sound = parcel_decode(reader_counted(&all), &parcel);
        for (size_t i = 0; i < COUNT_OF(lines) && sound; i++)
            harness_send(&lines[i], parcel);
    }
    if (heard != NULL)
        buffer_put(heard, buffer_slice(&witness.heard));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        harness_hang_up(&lines[i]);
    harness_hang_up(&witness);
    harness_end(&harness);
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

static void add_seeds(const struct harness *harness, unsigned seed)
{
    struct buffer all = {0};
    struct buffer heard = {0};
    for (uint64_t number = 1; number <= REQUESTS_IN_SEED; number++) {
        struct buffer txn = {0};
        struct op op = harness_random_op(harness, &seed);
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
    struct harness harness;
    harness_start(&harness);
    for (unsigned seed = 0; seed < SEEDS; seed++)
        add_seeds(&harness, seed);
    harness_end(&harness);
}
