/* Any bytes, as a ZooKeeper client's: before a handshake, and within a session beside a second one
 * that watches everything. And the same bytes as a server's replies. */
#include "tests/fuzz/lib/fuzz.h"
#include "tests/unit/zk/rig.h"
#include "tests/zookeeper/differential/script.h"

#define SEEDS 24
#define REQUESTS_IN_SEED 12

static void settle(struct rig *rig, struct rig_client *client)
{
    struct slice body;
    while (rig_commit(rig) || rig_receive(rig, client, &body))
        continue;
}

static void send_as_client(struct slice bytes)
{
    struct rig rig;
    struct rig_client stranger = {0};
    struct rig_client client = {0};
    struct rig_client watcher = {0};
    rig_start(&rig);
    rig_connect(&rig, &watcher);
    rig_send(&rig, &watcher,
             (struct zk_message){
                 .type = ZK_ADD_WATCH, .path = slice_text("/"), .mode = ZK_ADD_RECURSIVE});
    rig_dial(&rig, &stranger);
    rig_write(&rig, &stranger, bytes);
    rig_connect(&rig, &client);
    rig_write(&rig, &client, bytes);
    settle(&rig, &client);

    struct slice body;
    struct zk_message event;
    CHECK(rig_receive(&rig, &watcher, &body));
    while (rig_receive(&rig, &watcher, &body))
        CHECK(zk_decode_reply(body, ZK_EVENT, &event) && event.xid == ZK_XID_EVENT);
    CHECK(!watcher.closed);
    rig_hang_up(&stranger);
    rig_hang_up(&client);
    rig_hang_up(&watcher);
    rig_end(&rig);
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
