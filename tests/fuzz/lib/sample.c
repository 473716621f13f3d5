#include "tests/fuzz/lib/sample.h"

#include "cluster/replica/record.h"

#define TEXT(literal)                \
    {                                \
        literal, sizeof(literal) - 1 \
    }
#define AT(where) .target.path = TEXT(where)
#define OWNED .flags = OP_MODE | OP_UID | OP_GID, .ownership = {0755, 1, 1}

/* Record 1 founds the cluster, 2 attaches member 1, and these follow. */
#define FIRST_REQUEST 3
static const struct op ops[] = {
    {OP_SESSION_OPEN, .flags = OP_MOUNT, .number = 5000, .data = TEXT("0123456789abcdef")},
    {OP_CREATE, AT("/a"), .type = NODE_DIRECTORY, OWNED},
    {OP_CREATE, AT("/a/file"), .type = NODE_FILE, .data = TEXT("value"), OWNED},
    {OP_CREATE, AT("/a/held"), .life = LIFE_EPHEMERAL, .key = 1, OWNED},
    {OP_CREATE, AT("/a/brief"), .life = LIFE_TTL, .number = 10, OWNED},
    {OP_CREATE, AT("/box"), .life = LIFE_CONTAINER, OWNED},
    {OP_CREATE, AT("/box/n-"), .flags = OP_SEQUENTIAL, .acl = TEXT("\037\005world\006anyone")},
    {OP_LOCK, AT("/a/file"), .key = 2},
    {OP_LOCK, AT("/a/file"), .key = 3, .flags = OP_SHARED},
    {OP_SET_DATA, AT("/a/file"), .flags = OP_DRAFT, .draft = 4, .data = TEXT("draft")},
    {OP_RENAME, AT("/a/file"), .to.path = TEXT("/moved")},
    {OP_DELETE, AT("/box/n-0000000000")},
    {OP_STAGE, .key = 5, .data = TEXT("\002\001\006/moved")}, /* an OP_DELETE */
    {OP_STAGE, .key = 6, .data = TEXT("\000\001\002/a")},     /* an OP_CHECK */
    {OP_COMMIT, AT("/"), .data = TEXT("\006")},
    {OP_DELETE_TREE, AT("/box")},
    {OP_RELEASE, .key = 2},
    {OP_SESSION_CLOSE, .flags = 0},
};

static void put_request(struct buffer *body, uint64_t number)
{
    envelope_encode(body, &(struct envelope){.origin = 1, .incarnation = 1, .number = number});
    if (number == 0)
        return;
    struct txn txn = {.session = number > 1 ? FIRST_REQUEST : 0, .caller.superuser = true};
    txn.ops = &ops[number - 1];
    txn.count = 1;
    CHECK(txn_encode(body, &txn));
}

bool sample_record(struct buffer *payload, uint64_t zxid)
{
    static const struct configuration founding = {
        .zxid = 1, .cluster = 1, .founding = true, .members = {1, {{.id = 1}}}};
    if (zxid >= FIRST_REQUEST + COUNT_OF(ops))
        return false;
    struct buffer body = {0};
    if (zxid == 1)
        configuration_encode(&body, &founding);
    else
        put_request(&body, zxid + 1 - FIRST_REQUEST);
    struct record record = {.zxid = zxid, .time = 1000, .body = buffer_slice(&body)};
    record.kind = zxid == 1 ? RECORD_CONFIGURATION : RECORD_REQUEST;
    record_encode(payload, &record);
    buffer_free(&body);
    return true;
}
