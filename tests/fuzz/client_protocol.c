/* Any bytes, as a ZooKeeper client's: before a handshake, and within a session beside a second one
 * that watches everything. And the same bytes as a server's replies. */
#include "tests/fuzz/lib/fuzz.h"
#include "tests/unit/zk/stage.h"
#include "tests/zookeeper/differential/script.h"

#define SEEDS 24
#define REQUESTS_IN_SEED 12

static void settle(struct stage *stage, struct stage_client *client)
{
    struct slice body;
    while (stage_commit(stage) || stage_receive(stage, client, &body))
        continue;
}

static void send_as_client(struct slice bytes)
{
    struct stage stage;
    struct stage_client stranger = {0};
    struct stage_client client = {0};
    struct stage_client watcher = {0};
    stage_start(&stage);
    stage_connect(&stage, &watcher);
    stage_send(&stage, &watcher,
               (struct zk_message){
                   .type = ZK_ADD_WATCH, .path = slice_text("/"), .mode = ZK_ADD_RECURSIVE});
    stage_dial(&stage, &stranger);
    stage_write(&stage, &stranger, bytes);
    stage_connect(&stage, &client);
    stage_write(&stage, &client, bytes);
    settle(&stage, &client);

    struct slice body;
    struct zk_message event;
    CHECK(stage_receive(&stage, &watcher, &body));
    while (stage_receive(&stage, &watcher, &body))
        CHECK(zk_decode_reply(body, ZK_EVENT, &event) && event.xid == ZK_XID_EVENT);
    CHECK(!watcher.closed);
    stage_hang_up(&stranger);
    stage_hang_up(&client);
    stage_hang_up(&watcher);
    stage_end(&stage);
}

/* What decodes must encode to something that decodes. */
static void decode_as_reply(struct slice bytes, enum zk_opcode type)
{
    struct zk_message reply;
    struct buffer again = {0};
    if (!zk_decode_reply(bytes, type, &reply))
        return;
    zk_encode_reply(&again, &reply);
    struct slice rest = buffer_slice(&again);
    CHECK(zk_take_frame(&rest, SIZE_MAX, &bytes) == ZK_FRAME_WHOLE);
    CHECK(zk_decode_reply(bytes, type, &reply));
    buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    send_as_client(slice_of(data, size));
    if (size > 0)
        decode_as_reply(slice_of(data + 1, size - 1), (int8_t)data[0]);
    return 0;
}

static void put_request(struct buffer *bytes, struct zk_message request)
{
    zk_encode_request(bytes, &request);
}

void fuzz_make_seeds(void)
{
    struct buffer bytes = {0};
    zk_encode_hello(&bytes, &(struct zk_hello){0}, true);
    fuzz_add_seed(buffer_slice(&bytes));
    fuzz_add_seed(slice_text("mntr"));
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct script script;
        script_begin(&script, seed);
        bytes.length = 0;
        put_request(&bytes, script_create_root(&script));
        put_request(&bytes, script_auth(&script));
        put_request(&bytes, script_set_watches(&script, seed % CLIENTS, 0));
        for (int i = 0; i < REQUESTS_IN_SEED; i++)
            put_request(&bytes, script_request(&script, seed % CLIENTS));
        put_request(&bytes, (struct zk_message){.type = ZK_CLOSE_SESSION});
        fuzz_add_seed(buffer_slice(&bytes));
        script_end(&script);
    }
    buffer_free(&bytes);
}
