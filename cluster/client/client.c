/* Making and ending a client mount's service, and what it does in each turn of the loop. */
#include <stdio.h>
#include <sys/param.h>

#include "cluster/client/internal.h"

/* Only the doors of a member use the others. */
static const struct service_operations operations = {
    .submit = pending_submit,
    .sync = barrier_sync,
    .session_lease_ms = client_lease_ms,
    .status = client_status,
    .metrics = client_metrics,
};

struct client *client_create(const struct client_options *options, struct client_platform *platform)
{
    CHECK(options->member_count > 0);
    struct client *client = allocate(sizeof *client);
    client->service = (struct service){.operations = &operations,
                                       .session_timeout_ms = options->session_timeout_ms};
    client->platform = platform;
    client->boot = platform->boot_us(platform);
    client->stop_at = UINT64_MAX;
    snprintf(client->host, sizeof client->host, "%s", options->host);
    snprintf(client->key_name, sizeof client->key_name, "%s", options->key_name);
    for (size_t i = 0; i < options->member_count; i++)
        vector_append(&client->link.members, options->members[i]);
    client->link.given = options->member_count;
    client->link.next = platform->random(platform) % options->member_count;
    client->session.kept = options->session;
    for (size_t i = 0; options->session.id == 0 && i < SESSION_PASSWORD_BYTES; i++)
        client->session.kept.password[i] = (char)platform->random(platform);
    list_init(&client->service.listeners);
    list_init(&client->requests.waiting);
    list_init(&client->requests.sent);
    list_init(&client->requests.refused);
    list_init(&client->reads.all);
    following_start(client);
    questions_start(client);
    return client;
}

static void fail_all(struct client *client)
{
    while (!client_is_idle(client)) {
        pending_fail_all(client);
        barrier_fail_all(client);
    }
}

void client_destroy(struct client *client)
{
    fail_all(client);
    following_interrupt(client);
    copy_destroy(client->copy.shown);
    vector_free(&client->link.members);
    buffer_free(&client->requests.results);
    buffer_free(&client->head);
    buffer_free(&client->scratch);
    free(client);
}

struct service *client_service(struct client *client)
{
    return &client->service;
}

enum client_start client_start(const struct client *client)
{
    return client->start;
}

void client_stop(struct client *client)
{
    client->stop_at = MIN(client->stop_at, client->now + STOP_PATIENCE);
}

bool client_is_stopped(const struct client *client)
{
    return client->stop_at != UINT64_MAX && client_is_idle(client);
}

static bool take_pong(struct client *client, const struct parcel *pong)
{
    struct reader reader = reader_of(pong->body);
    if (pong->body.length > 0)
        client->link.crowd = reader_bounded(&reader, UINT32_MAX);
    client->session.lease_from = MAX(client->session.lease_from, pong->number);
    return !reader.failed && pong->number <= client->boot;
}

static bool take(struct client *client, const struct parcel *parcel)
{
    if (parcel->type == PARCEL_RESULT)
        return pending_take_result(client, parcel);
    if (client->link.state != LINK_IS_ATTACHED)
        return parcel->type == PARCEL_WELCOME && client_welcomed(client, parcel);
    switch (parcel->type) {
    case PARCEL_MEMBERS:
        return client_learn_members(client, parcel->body);
    case PARCEL_POINT:
        return barrier_take_point(client, parcel);
    case PARCEL_PONG:
        return take_pong(client, parcel);
    case PARCEL_ANSWER:
        questions_take_answer(client, parcel);
        return true;
    default:
        return following_take(client, parcel);
    }
}

static void read_clock(struct client *client)
{
    uint64_t boot = client->platform->boot_us(client->platform);
    uint64_t elapsed = MIN(boot - client->boot, client->slept + CLIENT_TICK);
    client->now += elapsed;
    client->slept -= MIN(elapsed, client->slept);
    client->boot = boot;
}

void client_receive_part(struct client *client)
{
    read_clock(client);
    client->link.heard_at = client->now;
}

void client_receive(struct client *client, struct slice message)
{
    struct parcel parcel;
    client_receive_part(client);
    client->measured.received_bytes += message.length;
    bool sound = parcel_decode(message, &parcel);
    if (sound && parcel.type == PARCEL_REFUSAL) {
        struct failure why;
        failure_set(&why, "%.*s", SLICE_FORMAT(parcel.body));
        if (parcel.flag)
            client->session.lease_from = 0;
        client->platform->hang_up(client->platform);
        client_link_down(client, why.message, parcel.flag);
    } else if (!sound || !take(client, &parcel)) {
        client_drop_link(client, "it sent what this client cannot use");
    }
}

/* A session is shown once the copy has all its holds and there is a lease on it. */
static void publish_state(struct client *client)
{
    struct service *service = &client->service;
    bool caught_up = client->link.state == LINK_IS_ATTACHED && client->copy.cluster != 0 &&
                     tree_zxid(service->tree) >= client->session.attach_zxid;
    uint64_t session = client->session.kept.id;
    if (session != service->session && (!caught_up || client_lease_ms(service) == 0))
        session = 0;
    enum service_role role = caught_up && session != 0 ? ROLE_OBSERVER : ROLE_LOOKING;
    if (role == service->role && session == service->session)
        return;
    if (session != 0)
        copy_keep_session(client->copy.shown, session, slice_text(client->host));
    if (role != ROLE_LOOKING)
        client->start = CLIENT_STARTED;
    service->readable |= role != ROLE_LOOKING;
    service->role = role;
    service->session = session;
    service_tell_state_changed(service);
}

uint64_t client_flush(struct client *client)
{
    read_clock(client);
    uint64_t due = client_tend_link(client);
    publish_state(client);
    barrier_flush(client);
    pending_flush(client);
    if (client->now >= client->stop_at)
        fail_all(client);

    if (!client_is_idle(client))
        due = MIN(due, client->now + CLIENT_TICK);
    bool barrier_is_due =
        client->reads.unasked && !client->reads.unanswered && client->service.role != ROLE_LOOKING;
    client->slept =
        due > client->now && !barrier_is_due && !pending_are_due(client) ? due - client->now : 0;
    return client->boot + client->slept;
}
