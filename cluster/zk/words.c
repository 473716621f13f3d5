/* The four-letter words, laid out as ZooKeeper's are, since monitoring tools parse them. */
#include <inttypes.h>

#include "cluster/base/text.h"
#include "cluster/zk/port.h"

/* Clients choose features by the leading number. */
#define VERSION "3.9.0-quorumfs-" QUORUMFS_VERSION

static const char *mode_of(const struct zk_server *server)
{
    return zk_server_is_read_only(server) ? "read-only" : service_role_name(server->service->role);
}

static double mean_latency(const struct zk_server *server)
{
    const struct zk_latency *latency = &server->latency;
    return latency->count > 0 ? (double)latency->total_ms / (double)latency->count : 0;
}

static void put_clients(const struct zk_server *server, struct buffer *text, bool sessions)
{
    list_for_each (link, &server->channels) {
        const struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
        buffer_printf(text, " /%s:%u[1](queued=%" PRIu64 ",recved=%" PRIu64 ",sent=%" PRIu64,
                      channel->address->host, channel->port, channel->outstanding,
                      channel->received, channel->sent);
        if (sessions && channel->session != 0)
            buffer_printf(text, ",sid=0x%" PRIx64 ",to=%u", channel->session, channel->timeout_ms);
        buffer_printf(text, ")\n");
    }
    buffer_printf(text, "\n");
}

static void put_summary(const struct zk_server *server, struct buffer *text, bool clients)
{
    const struct tree *tree = server->service->tree;
    buffer_printf(text, "Zookeeper version: " VERSION "\n");
    if (clients) {
        buffer_printf(text, "Clients:\n");
        put_clients(server, text, false);
    }
    buffer_printf(text, "Latency min/avg/max: %" PRIu64 "/%.4f/%" PRIu64 "\n",
                  server->latency.least_ms, mean_latency(server), server->latency.most_ms);
    buffer_printf(text, "Received: %" PRIu64 "\n", server->received);
    buffer_printf(text, "Sent: %" PRIu64 "\n", server->sent);
    buffer_printf(text, "Connections: %zu\n", server->channel_count);
    buffer_printf(text, "Outstanding: %" PRIu64 "\n", server->outstanding);
    buffer_printf(text, "Zxid: 0x%" PRIx64 "\n", tree_zxid(tree));
    buffer_printf(text, "Mode: %s\n", mode_of(server));
    buffer_printf(text, "Node count: %" PRIu64 "\n", tree_totals(tree).nodes);
}

static void ruok(const struct zk_server *server, struct buffer *text)
{
    (void)server;
    buffer_printf(text, "imok");
}

static void isro(const struct zk_server *server, struct buffer *text)
{
    if (zk_server_has_quorum(server))
        buffer_printf(text, "rw");
    else
        buffer_printf(text, "%s", zk_server_is_read_only(server) ? "ro" : "null");
}

static void srvr(const struct zk_server *server, struct buffer *text)
{
    put_summary(server, text, false);
}

static void statistics(const struct zk_server *server, struct buffer *text)
{
    put_summary(server, text, true);
}

static void cons(const struct zk_server *server, struct buffer *text)
{
    put_clients(server, text, true);
}

static void mntr(const struct zk_server *server, struct buffer *text)
{
    struct tree_totals totals = tree_totals(server->service->tree);
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"max_latency", server->latency.most_ms},
        {"min_latency", server->latency.least_ms},
        {"packets_received", server->received},
        {"packets_sent", server->sent},
        {"num_alive_connections", server->channel_count},
        {"outstanding_requests", server->outstanding},
        {"znode_count", totals.nodes},
        {"watch_count", server->watches.watches.count},
        {"ephemerals_count", totals.ephemerals},
        {"approximate_data_size", totals.data_bytes},
        {"global_sessions", totals.sessions},
        {"client_bytes", server->held_bytes},
    };
    buffer_printf(text, "zk_version\t" VERSION "\nzk_server_state\t%s\nzk_avg_latency\t%.4f\n",
                  mode_of(server), mean_latency(server));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_printf(text, "zk_%s\t%" PRIu64 "\n", figures[i].name, figures[i].value);
}

static int port_or_none(const struct endpoint *endpoint)
{
    return endpoint->port != 0 ? endpoint->port : -1;
}

static void conf(const struct zk_server *server, struct buffer *text)
{
    const struct zk_options *options = server->options;
    buffer_printf(text, "clientPort=%d\n", port_or_none(&options->plain));
    buffer_printf(text, "secureClientPort=%d\n", port_or_none(&options->secure));
    if (options->data_directory != NULL)
        buffer_printf(text, "dataDir=%s\n", options->data_directory);
    buffer_printf(text, "tickTime=%u\n", server->tick_ms);
    buffer_printf(text, "maxClientCnxns=%u\n",
                  server->most_per_address == UINT32_MAX ? 0 : server->most_per_address);
    buffer_printf(text, "minSessionTimeout=%u\n", server->least_timeout_ms);
    buffer_printf(text, "maxSessionTimeout=%u\n", server->most_timeout_ms);
    buffer_printf(text, "serverId=%u\n", server->service->member_id);
    if (server->service->readable)
        buffer_printf(text, "membership: \n%.*s\n",
                      SLICE_FORMAT(node_data(zk_config_node(server))));
}

static void envi(const struct zk_server *server, struct buffer *text)
{
    (void)server;
    char host[UV_MAXHOSTNAMESIZE];
    uv_utsname_t system;
    buffer_printf(text, "Environment:\nzookeeper.version=" VERSION "\n");
    if (uv_os_gethostname(host, &(size_t){sizeof host}) == 0)
        buffer_printf(text, "host.name=%s\n", host);
    if (uv_os_uname(&system) == 0)
        buffer_printf(text, "os.name=%s\nos.arch=%s\nos.version=%s\n", system.sysname,
                      system.machine, system.release);
}

static void wchs(const struct zk_server *server, struct buffer *text)
{
    size_t watchers = 0;
    list_for_each (link, &server->channels)
        watchers += CONTAINER_OF(link, struct zk_channel, in_server)->watcher.bytes > 0;
    buffer_printf(text, "%zu connections watching %zu paths\nTotal watches:%zu\n", watchers,
                  server->watches.paths.count, server->watches.watches.count);
}

static const struct word {
    const char *name;
    void (*put)(const struct zk_server *server, struct buffer *text);
    bool revealing; /* of clients or settings */
} words[] = {
    {"ruok", ruok, false}, {"isro", isro, false}, {"srvr", srvr, false},
    {"mntr", mntr, false}, {"wchs", wchs, false}, {"stat", statistics, true},
    {"cons", cons, true},  {"conf", conf, true},  {"envi", envi, true},
};

static bool is_whitelisted(const struct zk_options *options, const char *name)
{
    return options->words != NULL && (text_lists(options->words, slice_text("*")) ||
                                      text_lists(options->words, slice_text(name)));
}

bool zk_word_answer(struct zk_channel *channel, struct slice input)
{
    for (const struct word *word = words; word < words + COUNT_OF(words); word++) {
        if (!slice_starts_with(input, slice_text(word->name)))
            continue;
        struct buffer *text = connection_output(&channel->connection);
        if (!word->revealing || is_whitelisted(channel->server->options, word->name))
            word->put(channel->server, text);
        else
            buffer_printf(text, "%s is not executed because it is not in the whitelist.\n",
                          word->name);
        connection_finish(&channel->connection);
        return true;
    }
    return false;
}
