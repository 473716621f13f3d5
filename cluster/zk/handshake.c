/* Opening a session, or resuming one. Both go through the log, so a member has caught up with all
 * that the client can have seen by the time it answers, and the old connection's writes are refused
 * from then on. A client that cannot be served is closed without a word, and tries another server.
 */
#include <openssl/crypto.h>

#include "cluster/base/random.h"
#include "cluster/zk/port.h"

/* Sessions made without a quorum exist on their connection only. No zxid is this large. */
#define LOCAL_SESSION_MARK (0x7fffULL << 48)

static void answer(struct zk_channel *channel, struct zk_hello *hello)
{
    hello->ends_early = channel->short_hello;
    zk_encode_hello(connection_output(&channel->connection), hello, false);
    channel->sent++;
    channel->server->sent++;
}

static void answer_expired(struct zk_channel *channel)
{
    static const char no_password[SESSION_PASSWORD_BYTES];
    answer(channel, &(struct zk_hello){.password = slice_of(no_password, sizeof no_password)});
    connection_finish(&channel->connection);
}

static void begin(struct zk_channel *channel, enum zk_phase phase, uint64_t session,
                  const char *password)
{
    channel->phase = phase;
    channel->session = session;
    answer(channel, &(struct zk_hello){.timeout_ms = channel->timeout_ms,
                                       .session = session,
                                       .password = slice_of(password, SESSION_PASSWORD_BYTES),
                                       .read_only = phase == ZK_PHASE_READ_ONLY});
}

static bool has_seen_more(const struct zk_channel *channel, const struct zk_hello *hello)
{
    return (int64_t)hello->last_zxid > (int64_t)tree_zxid(channel->server->service->tree);
}

static void take_result(struct zk_channel *channel, const struct zk_hello *hello,
                        const struct result *result)
{
    struct zk_server *server = channel->server;
    if (result->error != ERROR_NONE && result->error != ERROR_SESSION_EXPIRED) {
        zk_channel_close(channel, NULL);
        return;
    }
    if (has_seen_more(channel, hello)) {
        zk_channel_close(channel, "it has seen a later zxid than this cluster has; restart it");
        return;
    }
    const struct session *session = NULL;
    if (result->error == ERROR_NONE)
        session = tree_session(server->service->tree,
                               hello->session != 0 ? hello->session : result->ops[0].id);
    if (session == NULL) {
        answer_expired(channel);
        return;
    }
    struct zk_channel *old = zk_channel_of_session(server, session->id);
    if (old != NULL)
        zk_channel_close(old, NULL);
    table_insert(&server->sessions, &channel->by_session, session->id);
    begin(channel, ZK_PHASE_SESSION, session->id, session->password);
}

static void on_done(struct request *request, const struct result *result)
{
    struct zk_pending *pending = CONTAINER_OF(request, struct zk_pending, request);
    struct zk_hello hello;
    zk_decode_hello(pending->body, &hello, true);
    if (zk_channel_is_open(pending->channel))
        take_result(pending->channel, &hello, result);
    zk_pending_finish(pending);
}

/* NULL unless the client knows the password of a session that is in the tree. */
static const struct session *proven_session(const struct zk_server *server,
                                            const struct zk_hello *hello)
{
    const struct session *session = tree_session(server->service->tree, hello->session);
    if (session == NULL || session->mount || hello->password.length != SESSION_PASSWORD_BYTES ||
        CRYPTO_memcmp(hello->password.data, session->password, SESSION_PASSWORD_BYTES) != 0)
        return NULL;
    return session;
}

/* The engine tells members apart, but not one member's connections. So an old one here must be gone
 * before the move is submitted, or its writes could follow the move and still be applied. */
static void close_old_channel(struct zk_server *server, const struct zk_hello *hello)
{
    struct zk_channel *old = zk_channel_of_session(server, hello->session);
    if (old != NULL && proven_session(server, hello) != NULL)
        zk_channel_close(old, NULL);
}

static void ask_quorum(struct zk_channel *channel, const struct zk_hello *hello, struct slice body)
{
    char password[SESSION_PASSWORD_BYTES];
    struct op op = {
        .kind = OP_SESSION_MOVE, .number = channel->timeout_ms, .data = hello->password};
    if (hello->session == 0) {
        random_fill(password, sizeof password);
        op.kind = OP_SESSION_OPEN;
        op.data = slice_of(password, sizeof password);
        op.target.path = slice_text(channel->address->host);
    } else {
        close_old_channel(channel->server, hello);
    }
    struct zk_pending *pending = zk_pending_add(channel, body);
    pending->request.done = on_done;
    channel->exclusive = true;
    service_submit(channel->server->service, &pending->request,
                   &(struct txn){.session = hello->session, .ops = &op, .count = 1});
}

/* Without a quorum, a session that is not in the tree may be newer than the tree: never say that it
 * has expired. */
static void begin_read_only(struct zk_channel *channel, const struct zk_hello *hello)
{
    if (hello->session == 0 || (hello->session & LOCAL_SESSION_MARK) == LOCAL_SESSION_MARK) {
        struct {
            uint32_t number;
            char password[SESSION_PASSWORD_BYTES];
        } local;
        random_fill(&local, sizeof local);
        begin(channel, ZK_PHASE_READ_ONLY,
              hello->session != 0 ? hello->session : LOCAL_SESSION_MARK | local.number,
              local.password);
        return;
    }
    const struct session *session = proven_session(channel->server, hello);
    if (session != NULL)
        begin(channel, ZK_PHASE_READ_ONLY, session->id, session->password);
    else
        zk_channel_close(channel, NULL);
}

void zk_handshake(struct zk_channel *channel, struct slice body)
{
    struct zk_server *server = channel->server;
    struct zk_hello hello;
    if (!zk_decode_hello(body, &hello, true)) {
        zk_channel_close(channel, "its handshake is malformed");
        return;
    }
    channel->short_hello = hello.ends_early;
    channel->timeout_ms = hello.timeout_ms;
    if (channel->timeout_ms < server->least_timeout_ms)
        channel->timeout_ms = server->least_timeout_ms;
    if (channel->timeout_ms > server->most_timeout_ms)
        channel->timeout_ms = server->most_timeout_ms;

    if (server->serving)
        ask_quorum(channel, &hello, body);
    else if (zk_server_is_read_only(server) && hello.read_only && !has_seen_more(channel, &hello))
        begin_read_only(channel, &hello);
    else
        zk_channel_close(channel, NULL);
}
