#include "cluster/client/dialer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/random.h"
#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "cluster/gateway/protocol.h"
#include "cluster/net/lookup.h"
#include "cluster/peer/link.h"

/* A connection, from its dialling to its close. */
struct line {
    struct link link;
    struct dialer *dialer; /* NULL once it has hung up */
    struct key_handshake handshake;
};

struct dialer {
    struct client_platform platform;
    struct dialer_options options;
    struct buffer session_file;
    SSL_CTX *tls;
    struct client *client;
    struct lookup *lookup;
    struct line *line;
    struct deferred turn;
    uv_timer_t alarm;
    bool announced;
    void (*stopped)(void *context);
    void *context;
};

static struct dialer *dialer_of(struct client_platform *platform)
{
    return CONTAINER_OF(platform, struct dialer, platform);
}

static struct client *client_behind(struct link *link)
{
    return CONTAINER_OF(link, struct line, link)->dialer->client;
}

static void on_secured(struct link *link)
{
    link->stage = LINK_CHOSEN;
    client_link_up(client_behind(link));
}

static bool on_message(struct link *link, struct slice message)
{
    client_receive(client_behind(link), message);
    return true;
}

static void on_part(struct link *link)
{
    client_receive_part(client_behind(link));
}

static void on_closed(struct link *link, const char *why)
{
    struct line *line = CONTAINER_OF(link, struct line, link);
    bool key_refused = link->stage == LINK_SECURING && link->connection.tls_failed && why != NULL &&
                       cluster_key_was_refused(why);
    if (line->dialer != NULL) {
        line->dialer->line = NULL;
        client_link_down(line->dialer->client, key_refused ? "it does not take the key" : why,
                         key_refused);
    }
    OPENSSL_clear_free(line, sizeof *line);
}

static void on_resolved(void *context, const struct socket_addresses *addresses, const char *why)
{
    static const struct link_handlers handlers = {
        .secured = on_secured, .message = on_message, .part = on_part, .closed = on_closed};
    struct dialer *dialer = context;
    dialer->lookup = NULL;
    if (addresses->count == 0) {
        client_link_down(dialer->client, why, false);
        return;
    }
    struct line *line = dialer->line = allocate(sizeof *line);
    line->link.handlers = &handlers;
    line->link.message_limit = CLIENT_MESSAGE_LIMIT;
    line->dialer = dialer;
    line->handshake.secret = dialer->options.secret;
    line->handshake.key_id = dialer->options.key_id;
    connection_dial(&line->link.connection, dialer->alarm.loop,
                    &addresses->items[random_number() % addresses->count],
                    cluster_key_session(dialer->tls, &line->handshake), &link_connection_handlers);
}

static void dial(struct client_platform *platform, const struct endpoint *member)
{
    struct dialer *dialer = dialer_of(platform);
    dialer->lookup = lookup_start(dialer->alarm.loop, member, on_resolved, dialer);
}

static void hang_up(struct client_platform *platform)
{
    struct dialer *dialer = dialer_of(platform);
    if (dialer->lookup != NULL)
        lookup_cancel(dialer->lookup);
    if (dialer->line != NULL) {
        dialer->line->dialer = NULL;
        link_close(&dialer->line->link, NULL);
    }
    dialer->lookup = NULL;
    dialer->line = NULL;
}

static void send_message(struct client_platform *platform, struct slice head, struct slice body)
{
    link_send(&dialer_of(platform)->line->link, head, body);
}

/* It has only to outlast this process, so it is not synced. */
static void remember(struct client_platform *platform, const struct client_session *session)
{
    const char *path = dialer_of(platform)->session_file.data;
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int error = file < 0 ? errno : write_all(file, slice_of(session, sizeof *session));
    if (error != 0)
        report(REPORT_WARNING, "cannot write %s: %s; a restart of this mount will lose its locks",
               path, strerror(error));
    if (file >= 0)
        close(file);
}

static struct client_session recall(const char *path)
{
    struct client_session session = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return session;
    if (read(file, &session, sizeof session) != sizeof session)
        session.id = 0;
    close(file);
    return session;
}

static uint64_t boot_us(struct client_platform *platform)
{
    (void)platform;
    return (uint64_t)clock_ns(CLOCK_BOOTTIME) / 1000;
}

static uint64_t draw_number(struct client_platform *platform)
{
    (void)platform;
    return random_number();
}

static void on_alarm_closed(uv_handle_t *alarm)
{
    struct dialer *dialer = alarm->data;
    dialer->stopped(dialer->context);
    SSL_CTX_free(dialer->tls);
    buffer_free(&dialer->session_file);
    OPENSSL_clear_free(dialer, sizeof *dialer);
}

/* Waking the loop is enough. */
static void on_alarm(uv_timer_t *alarm)
{
    (void)alarm;
}

static void on_turn(struct deferred *turn)
{
    struct dialer *dialer = CONTAINER_OF(turn, struct dialer, turn);
    uint64_t deadline = client_flush(dialer->client);
    if (dialer->stopped != NULL && client_is_stopped(dialer->client)) {
        loop_every_turn(dialer->alarm.loop, NULL);
        client_destroy(dialer->client);
        hang_up(&dialer->platform);
        uv_close((uv_handle_t *)&dialer->alarm, on_alarm_closed);
        return;
    }
    if (!dialer->announced && dialer->stopped == NULL &&
        client_start(dialer->client) != CLIENT_STARTING) {
        dialer->announced = true;
        dialer->options.started(dialer->options.context,
                                client_start(dialer->client) == CLIENT_REFUSED);
        deadline = 0;
    }
    uint64_t now = boot_us(&dialer->platform);
    uv_timer_start(&dialer->alarm, on_alarm, deadline > now ? (deadline - now - 1) / 1000 + 1 : 0,
                   0);
}

struct dialer *dialer_start(uv_loop_t *loop, const struct dialer_options *options)
{
    struct dialer *dialer = allocate(sizeof *dialer);
    dialer->platform =
        (struct client_platform){dial, hang_up, send_message, remember, boot_us, draw_number};
    dialer->options = *options;
    buffer_printf(&dialer->session_file, "%s/session", options->directory);
    dialer->options.client.session = recall(dialer->session_file.data);
    dialer->tls = cluster_key_context();
    dialer->client = client_create(&dialer->options.client, &dialer->platform);
    uv_timer_init(loop, &dialer->alarm);
    dialer->alarm.data = dialer;
    dialer->turn.run = on_turn;
    loop_every_turn(loop, &dialer->turn);
    uv_timer_start(&dialer->alarm, on_alarm, 0, 0);
    return dialer;
}

struct service *dialer_service(struct dialer *dialer)
{
    return client_service(dialer->client);
}

void dialer_wind_down(struct dialer *dialer)
{
    client_stop(dialer->client);
}

void dialer_stop(struct dialer *dialer, void (*stopped)(void *context), void *context)
{
    dialer->stopped = stopped;
    dialer->context = context;
    uv_timer_start(&dialer->alarm, on_alarm, 0, 0);
}
