#include "tests/unit/clients/harness.h"

#include "engine/apply.h"
#include "engine/keys.h"

#define OPEN_ACL "\037\005world\006anyone"

static uint64_t hash_of_holds(const struct tree *tree, const struct node *node)
{
    const struct node_holds *holds = tree_holds_on(tree, node->id);
    if (holds == NULL)
        return 0;
    uint64_t sum = holds->ephemeral != NULL ? holds->ephemeral->serial : 0;
    const struct list *lines[] = {&holds->granted, &holds->waiting, &holds->drafts};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        list_for_each (link, lines[i]) {
            const struct hold *hold = CONTAINER_OF(link, struct hold, on_node);
            const uint64_t fields[] = {hold->serial, hold->zxid, hold->held, hold->wanted};
            sum += slice_hash(slice_of(fields, sizeof fields), i);
        }
    }
    return sum;
}

uint64_t harness_fingerprint(const struct tree *tree, const struct node *top,
                             const struct node *except)
{
    uint64_t sum = 0;
    for (const struct node *at = NULL; (at = tree_next_within(tree, top, at)) != NULL;) {
        if (except != NULL && node_is_within(at, except))
            continue;
        struct node_stat stat;
        tree_stat(tree, at, &stat);
        const uint64_t fields[] = {
            at != top ? slice_hash(node_name(at), at->id) : 0,
            at != top && at->parent != top ? at->parent->id : 0,
            slice_hash(at->acl->entries, at->acl->bits),
            node_is_directory(at),
            at->life,
            stat.mzxid,
            stat.pzxid,
            stat.ephemeral_owner,
            (uint64_t)stat.version,
            (uint64_t)node_modified(at),
            hash_of_holds(tree, at),
        };
        sum += slice_hash(node_data(at), slice_hash(slice_of(fields, sizeof fields), 0));
    }
    return sum;
}

/* A member may have moved a node out with the client's hold on it, which the client may end. */
static bool holds_outside(const struct harness *harness, uint64_t id)
{
    const struct session *session = tree_session(harness->tree, id);
    if (session == NULL)
        return false;
    list_for_each (link, &session->holds) {
        const struct node *node =
            tree_node(harness->tree, CONTAINER_OF(link, struct hold, in_session)->node);
        if (node != NULL && !node_is_within(node, tree_node(harness->tree, harness->top)))
            return true;
    }
    return false;
}

enum error harness_apply_txn(struct harness *harness, const struct txn *txn)
{
    struct tree *tree = harness->tree;
    bool writes = txn->pass.key != 0 && txn->pass.key != HARNESS_READ_ONLY_KEY;
    const struct node *own = writes ? tree_node(tree, harness->top) : NULL;
    bool checked = txn->pass.key != 0 && !holds_outside(harness, txn->session);
    uint64_t before = harness_fingerprint(tree, tree_root(tree), own);
    struct buffer bytes = {0};
    txn_encode(&bytes, txn);
    harness->result = *tree_apply(tree, tree_zxid(tree) + 1, (int64_t)tree_zxid(tree),
                                  &(struct envelope){0}, buffer_slice(&bytes));
    buffer_free(&bytes);
    CHECK(!checked || own == NULL || tree_node(tree, harness->top) == own);
    CHECK(!checked || before == harness_fingerprint(tree, tree_root(tree), own));
    return harness->result.error;
}

enum error harness_apply(struct harness *harness, struct op op)
{
    return harness_apply_txn(
        harness, &(struct txn){harness->member_session, {.superuser = true}, &op, .count = 1});
}

static void submit(struct service *service, struct request *request, const struct txn *txn)
{
    struct harness_job job = {.request = request};
    if (txn != NULL)
        txn_encode(&job.txn, txn);
    vector_append(&CONTAINER_OF(service, struct harness, service)->jobs, job);
}

static void pass_barrier(struct service *service, struct request *request)
{
    submit(service, request, NULL);
}

static void touch(struct service *service, uint64_t session)
{
    (void)service, (void)session;
}

void harness_settle(struct harness *harness)
{
    do {
        for (size_t i = 0; i < harness->jobs.count; i++) {
            struct harness_job job = harness->jobs.items[i];
            struct buffer ops = {0};
            struct txn txn;
            harness->result = (struct result){0};
            if (txn_decode(buffer_slice(&job.txn), &txn, &ops))
                harness_apply_txn(harness, &txn);
            job.request->done(job.request, &harness->result);
            buffer_free(&ops);
            buffer_free(&job.txn);
        }
        harness->jobs.count = 0;
        harness->now += 1000;
        gateway_flush(harness->gateway);
    } while (harness->jobs.count > 0);
}

/* A client that has sent the word itself may hear it again. */
static bool secret_was_guessed;

static void hear(void *context, struct slice head, struct slice body)
{
    struct harness_line *line = context;
    CHECK(secret_was_guessed || body.length == 0 ||
          memmem(body.data, body.length, "secret", strlen("secret")) == NULL);
    buffer_put_varint(&line->heard, head.length + body.length);
    buffer_put(&line->heard, head);
    buffer_put(&line->heard, body);
}

static size_t backlog(void *line)
{
    (void)line;
    return 0;
}

static size_t arriving(void *line)
{
    return ((struct harness_line *)line)->arriving;
}

static void close_line(void *line)
{
    ((struct harness_line *)line)->visitor = NULL;
}

static uint64_t boot_us(void *harness)
{
    return ((struct harness *)harness)->now;
}

static uint64_t cluster(void *harness)
{
    (void)harness;
    return 1;
}

/* Its answers never come. */
static struct query *ask(struct historian *historian, const struct inquirer *inquirer,
                         struct slice question)
{
    (void)question;
    struct harness *harness = CONTAINER_OF(historian, struct harness, historian);
    CHECK(inquirer->top == harness->top);
    return &harness->query;
}

static ssize_t read_answer(struct query *query, char *to, size_t most) /* NOLINT */
{
    (void)query, (void)to, (void)most;
    return -1;
}

static void end_query(struct query *query)
{
    (void)query;
}

static uint64_t make(struct harness *harness, const char *path, enum node_type type,
                     const char *data)
{
    CHECK(harness_apply(harness,
                        (struct op){OP_CREATE, .target.path = slice_text(path), .type = type,
                                    .data = slice_text(data), .acl = slice_text(OPEN_ACL)}) == 0);
    return harness->result.ops[0].id;
}

static void furnish(struct harness *harness)
{
    CHECK(harness_apply(harness, (struct op){OP_SESSION_OPEN, .number = 5000}) == ERROR_NONE);
    harness->member_session = harness->result.ops[0].id;
    make(harness, "/secret", NODE_DIRECTORY, "");
    make(harness, "/secret/secret", NODE_FILE, "secret");
    make(harness, "/a", NODE_DIRECTORY, "");
    uint64_t unlinked = make(harness, "/secret/unlinked", NODE_FILE, "");
    CHECK(harness_apply(harness, (struct op){OP_LOCK, .target.base = unlinked, .key = 1}) ==
          ERROR_NONE);
    harness->top = make(harness, "/team", NODE_DIRECTORY, "");
    make(harness, "/team/a", NODE_DIRECTORY, "");
    CHECK(harness_apply(harness, (struct op){OP_DELETE, .target.base = unlinked}) == ERROR_NONE);
    for (uint64_t key = HARNESS_KEY; key <= HARNESS_READ_ONLY_KEY; key++)
        CHECK(harness_apply(harness,
                            (struct op){OP_KEY_ADD, .target.base = harness->top, .key = key,
                                        .to.path = slice_text(key == HARNESS_KEY ? "rw" : "ro"),
                                        .data = slice_text("the secret of a key, 32 letters."),
                                        .number = key == HARNESS_READ_ONLY_KEY}) == ERROR_NONE);
}

void harness_start(struct harness *harness)
{
    static const struct service_operations operations = {
        .submit = submit, .sync = pass_barrier, .touch = touch, .vouch = pass_barrier};
    *harness = (struct harness){.tree = tree_create(1), .historian = {ask, read_answer, end_query}};
    harness->query.historian = &harness->historian;
    harness->service = (struct service){&operations, harness->tree, ROLE_LEADER, .member_id = 1,
                                        .historian = &harness->historian};
    list_init(&harness->service.listeners);
    secret_was_guessed = false;
    furnish(harness);
    harness->gateway = gateway_create(
        &harness->service, &(struct gateway_transport){hear, backlog, arriving, close_line, boot_us,
                                                       cluster, harness});
}

void harness_end(struct harness *harness)
{
    harness_settle(harness);
    gateway_destroy(harness->gateway);
    tree_destroy(harness->tree);
    vector_free(&harness->jobs);
}

void harness_send(struct harness_line *line, struct parcel parcel)
{
    struct buffer bytes = {0};
    parcel_encode_head(&bytes, &parcel);
    buffer_put(&bytes, parcel.body);
    secret_was_guessed |= memmem(bytes.data, bytes.length, "sec", strlen("sec")) != NULL ||
                          memmem(bytes.data, bytes.length, "ret", strlen("ret")) != NULL;
    if (line->visitor != NULL)
        gateway_receive(line->visitor, buffer_slice(&bytes));
    buffer_free(&bytes);
}

void harness_connect(struct harness *harness, struct harness_line *line, uint64_t key,
                     uint64_t session)
{
    struct buffer greeting = {0};
    client_greeting_encode(
        &greeting, &(struct client_greeting){session, slice_text(HARNESS_PASSWORD), ++harness->now,
                                             .timeout_ms = LIMIT_CLIENT_TIMEOUT_MS});
    *line = (struct harness_line){.visitor = gateway_accept(harness->gateway, line, key)};
    harness_send(line, (struct parcel){PARCEL_HELLO, .number = CLIENT_PROTOCOL_VERSION,
                                       .body = buffer_slice(&greeting)});
    buffer_free(&greeting);
    harness_settle(harness);
}

void harness_hang_up(struct harness_line *line)
{
    if (line->visitor != NULL)
        gateway_hang_up(line->visitor);
    buffer_free(&line->heard);
    line->visitor = NULL;
}

static unsigned below(unsigned *seed, size_t count)
{
    return (unsigned)rand_r(seed) % (unsigned)count;
}

static struct address random_address(const struct harness *harness, unsigned *seed)
{
    static const char *const paths[] = {"",    "",     "a",     "b",       "a/b",
                                        "a/a", "..",   "../a",  "/",       "/a",
                                        "/b",  "/a/b", "/team", "/team/a", "/zookeeper/config"};
    const char *path = paths[below(seed, COUNT_OF(paths))];
    uint32_t slot = below(seed, 20);
    const struct node *node = tree_slot(harness->tree, slot);
    uint64_t base = node != NULL && below(seed, 8) > 0 ? node->id : slot + 1;
    return (struct address){path[0] == '/' ? 0 : base, slice_text(path)};
}

struct op harness_random_op(const struct harness *harness, unsigned *seed)
{
    static const enum op_type usual[] = {OP_CREATE, OP_CREATE, OP_RENAME, OP_SET_DATA, OP_LOCK};
    struct op op = {
        .kind = below(seed, 2) ? usual[below(seed, COUNT_OF(usual))] : below(seed, OP_TYPE_COUNT),
        .flags = below(seed, 2) ? 0 : 1U << below(seed, 32),
        .target = random_address(harness, seed),
        .to = random_address(harness, seed),
        .data = slice_of("value", below(seed, 6)),
        .acl = slice_text(OPEN_ACL),
        .ownership = {below(seed, 07777), below(seed, 3), below(seed, 3)},
        .type = below(seed, NODE_LINK + 1),
        .life = below(seed, 4) ? LIFE_PERSISTENT : below(seed, LIFE_TTL + 1),
        .number = below(seed, 3),
        .key = below(seed, 12),
    };
    if (below(seed, 8) == 0) {
        op.flags |= OP_DRAFT;
        op.draft = 100 + below(seed, 4);
    }
    if (op.kind == OP_LOCK && below(seed, 2))
        op.flags |= OP_DETACHED;
    return op;
}
