/* Keeping a link to some member, and the session on it. Each new link attaches the session through
 * the log, which shuts out whatever is still on its way over the links before it. */
#include <inttypes.h>
#include <sys/param.h>

#include "cluster/base/report.h"
#include "cluster/client/internal.h"
#include "cluster/zab/zab.h"

void client_send(struct client *client, struct parcel parcel)
{
    client->head.length = 0;
    parcel_encode_head(&client->head, &parcel);
    client->platform->send(client->platform, buffer_slice(&client->head), parcel.body);
}

/* How often every member has been tried in vain. */
static size_t rounds_of(const struct client *client)
{
    return client->link.failures / client->link.members.count;
}

void client_link_up(struct client *client)
{
    client_receive_part(client);
    client->link.state = LINK_IS_GREETING;
    client->link.attempt = MAX(client->link.attempt + 1, client->boot);
    struct client_greeting greeting = {
        .session = client->session.kept.id,
        .password = slice_of(client->session.kept.password, SESSION_PASSWORD_BYTES),
        .attempt = client->link.attempt,
        .restarted = !client->session.attached,
        .timeout_ms = client->service.session_timeout_ms,
        .host = slice_text(client->host),
        .cluster = client->copy.cluster,
        .zxid = tree_zxid(client->service.tree),
    };
    client->scratch.length = 0;
    client_greeting_encode(&client->scratch, &greeting);
    client_send(client, (struct parcel){PARCEL_HELLO, .number = CLIENT_PROTOCOL_VERSION,
                                        .body = buffer_slice(&client->scratch)});
}

static void complain(struct client *client)
{
    if (client->start == CLIENT_STARTING && client->link.refusals >= ROUNDS_AT_START) {
        client->start = CLIENT_REFUSED;
        return;
    }
    if (client->link.refusals >= ROUNDS_AT_START)
        report(REPORT_WARNING, "the members refuse the key %s, which may have been revoked",
               client->key_name);
    else
        report(REPORT_WARNING, "no member serves this client yet; the last was %s: %s",
               endpoint_text(&client->link.member).text, client->link.why.message);
    client->link.complained = true;
    client->start = CLIENT_STARTED;
}

/* Each link costs a member a TLS handshake, so the clients of a member that has gone must not all
 * come at once. The wait is random, and grows with their number for those that no caller is waiting
 * for. It leaves most of the session's time for further tries. */
static void plan_redial(struct client *client)
{
    uint64_t chance = client->platform->random(client->platform);
    uint64_t longest = MIN(REDIAL_FIRST << MIN(rounds_of(client), 8), REDIAL_LAST);
    uint64_t time_left = client_lease_ms(&client->service) * MILLISECOND ?: client_timeout(client);
    uint64_t spread = MIN(client->link.crowd * REDIAL_FOR_EACH, time_left / 3);
    client->link.dial_at = client->now + chance % longest;
    client->link.idle_dial_at = client->now + chance % MAX(longest, spread);
}

/* If all took the next in the list, a rolling restart would herd them onto one member. */
static void choose_any_other_member(struct client *client)
{
    size_t others = client->link.members.count - 1;
    client->link.next += others > 0 ? client->platform->random(client->platform) % others : 0;
}

void client_link_down(struct client *client, const char *why, bool key_refused)
{
    if (client->link.state == LINK_IS_ATTACHED && client->stop_at == UINT64_MAX)
        report(REPORT_INFO, "lost the link to %s: %s", endpoint_text(&client->link.member).text,
               why);
    if (client->link.state == LINK_IS_ATTACHED)
        choose_any_other_member(client);
    failure_set(&client->link.why, "%s", why);
    client->link.state = LINK_IS_DOWN;
    client->link.failures++;
    client->link.refusals += key_refused;
    plan_redial(client);
    bool late = client->start == CLIENT_STARTING && client->now >= START_PATIENCE;
    if (!client->link.complained && (late || rounds_of(client) >= ROUNDS_AT_START))
        complain(client);
    following_interrupt(client);
    barrier_interrupt(client);
    questions_interrupt(client);
}

void client_drop_link(struct client *client, const char *why)
{
    client->platform->hang_up(client->platform);
    client_link_down(client, why, false);
}

static void take_new_session(struct client *client, uint64_t id)
{
    if (client->session.attached && client->stop_at == UINT64_MAX)
        report(REPORT_WARNING,
               "this mount's session 0x%" PRIx64 " expired: its locks and ephemerals are gone",
               client->session.kept.id);
    client->session.kept.id = id;
    client->session.lease_from = 0;
    client->platform->remember(client->platform, &client->session.kept);
}

bool client_welcomed(struct client *client, const struct parcel *welcome)
{
    struct reader reader = reader_of(welcome->body);
    uint64_t session = reader_varint(&reader);
    client->copy.link_cluster = reader_varint(&reader);
    client->link.member_id = reader_bounded(&reader, UINT32_MAX);
    if (!reader_finished(&reader) || session == 0 || welcome->number == 0)
        return false;
    if (client->copy.cluster != client->copy.link_cluster)
        client->copy.cluster = 0;
    bool resumed = session == client->session.kept.id;
    if (!resumed)
        take_new_session(client, session);
    if (client->link.complained || client->session.attached)
        report(REPORT_INFO, "linked to member %u at %s", client->link.member_id,
               endpoint_text(&client->link.member).text);
    client->link.state = LINK_IS_ATTACHED;
    client->link.failures = client->link.refusals = 0;
    client->link.complained = false;
    client->session.attached = true;
    client->session.attach_zxid = welcome->zxid;
    client->session.next_ping = 0;
    client->measured.connections++;
    pending_settle(client, resumed, welcome->number);
    return true;
}

static bool is_same(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

static bool is_known(const struct client *client, const struct endpoint *member)
{
    for (size_t i = 0; i < client->link.members.count; i++)
        if (is_same(&client->link.members.items[i], member))
            return true;
    return false;
}

bool client_learn_members(struct client *client, struct slice addresses)
{
    struct reader reader = reader_of(addresses);
    client->link.members.count = client->link.given;
    for (size_t i = 0; i < MEMBERS_LIMIT && reader.rest.length > 0; i++) {
        struct endpoint member;
        struct failure unused;
        if (endpoint_parse(reader_counted(&reader), NULL, &member, &unused) &&
            !is_known(client, &member))
            vector_append(&client->link.members, member);
    }
    return reader_finished(&reader);
}

uint64_t client_lease_ms(struct service *service)
{
    const struct client *client = client_of(service);
    uint64_t timeout = client_timeout(client);
    uint64_t until = client->session.lease_from + timeout - timeout / ZAB_DRIFT_DIVISOR;
    uint64_t now = client->platform->boot_us(client->platform);
    /* The mount may not have been told yet that its session is no longer this one. */
    bool replaced = service->session != 0 && service->session != client->session.kept.id;
    bool ended = service->session != 0 && tree_session(service->tree, service->session) == NULL;
    if (client->session.lease_from == 0 || replaced || ended || until <= now)
        return 0;
    return (until - now) / MILLISECOND;
}

/* Members that are all slow, as under a crowd, get longer with each round. */
static uint64_t silence_allowed(const struct client *client)
{
    uint64_t silence = MIN(MAX(client_timeout(client) / 3, SILENCE_LEAST), SILENCE_MOST);
    return MIN(silence << MIN(rounds_of(client), 4), 2 * SILENCE_MOST);
}

static struct endpoint next_member(struct client *client)
{
    size_t index = client->link.next % client->link.members.count;
    client->link.next = index + 1;
    return client->link.members.items[index];
}

/* When a leader falls silent, the others turn clients away until they have a new one. To go back
 * to the old leader then would waste the rest of the session. */
static void dial(struct client *client)
{
    client->link.member = next_member(client);
    if (client->now < client->link.silent_until &&
        is_same(&client->link.member, &client->link.silent))
        client->link.member = next_member(client);
    client->link.state = LINK_IS_DIALING;
    client->link.heard_at = client->now;
    client->platform->dial(client->platform, &client->link.member);
}

uint64_t client_tend_link(struct client *client)
{
    if (client->link.state != LINK_IS_DOWN &&
        client->now >= client->link.heard_at + silence_allowed(client)) {
        client->link.silent = client->link.member;
        client->link.silent_until = client->now + client_timeout(client) / 2;
        client_drop_link(client, "it does not answer");
    }
    uint64_t dial_at = client_is_idle(client) ? client->link.idle_dial_at : client->link.dial_at;
    if (client->link.state == LINK_IS_DOWN && client->now < dial_at)
        return dial_at;
    if (client->link.state == LINK_IS_DOWN)
        dial(client);
    uint64_t due = client->link.heard_at + silence_allowed(client);
    if (client->link.state != LINK_IS_ATTACHED)
        return due;
    if (client->now >= client->session.next_ping) {
        client->session.next_ping =
            client->now +
            MIN(client_timeout(client) / PINGS_PER_SESSION_TIMEOUT, PING_PERIOD_LIMIT);
        client_send(client, (struct parcel){PARCEL_PING, .number = client->boot});
    }
    return MIN(due, client->session.next_ping);
}
