/* The four-letter words, laid out as ZooKeeper's are, since monitoring tools parse them. */
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "cluster/base/text.h"
#include "cluster/zab/members.h"
#include "cluster/zk/port.h"

/* Clients choose features by the leading number. */
#define VERSION "3.9.0-quorumfs-" QUORUMFS_VERSION

static void put_version(struct buffer *text, const char *label)
{
    struct tm built = {0};
    char date[sizeof "1970-01-01"];
    strptime(__DATE__, "%b %d %Y", &built);
    strftime(date, sizeof date, "%F", &built);
    buffer_printf(text, "%s" VERSION ", built on %s 00:00 UTC\n", label, date);
}

static bool is_standalone(const struct zk_server *server)
{
    return node_data(zk_config_node(server)).length == 0;
}

static const char *mode_of(const struct zk_server *server)
{
    if (zk_server_is_read_only(server))
        return "read-only";
    return is_standalone(server) ? "standalone" : service_role_name(server->service->role);
}

static double mean_of(const struct zk_latency *latency)
{
    return latency->count > 0 ? (double)latency->total_ms / (double)latency->count : 0;
}

/* ZooKeeper's short names of the usual operations. */
static const char *operation_name(enum zk_opcode type)
{
    static const char *const names[] = {
        [ZK_EVENT] = "SESS", /* nothing has been asked since the session began */
        [ZK_CREATE] = "CREA",     [ZK_CREATE2] = "CREA",      [ZK_CREATE_CONTAINER] = "CREA",
        [ZK_CREATE_TTL] = "CREA", [ZK_DELETE] = "DELE",       [ZK_EXISTS] = "EXIS",
        [ZK_GET_DATA] = "GETD",   [ZK_SET_DATA] = "SETD",     [ZK_GET_ACL] = "GETA",
        [ZK_SET_ACL] = "SETA",    [ZK_GET_CHILDREN] = "GETC", [ZK_GET_CHILDREN2] = "GETC",
        [ZK_SYNC] = "SYNC",       [ZK_PING] = "PING",         [ZK_CHECK] = "CHEC",
        [ZK_MULTI] = "MULT",      [ZK_SET_WATCHES] = "SETW",  [ZK_SET_WATCHES2] = "SETW",
    };
    return (size_t)type < COUNT_OF(names) && names[type] != NULL ? names[type] : "NA";
}

static void put_session(const struct zk_channel *channel, struct buffer *text)
{
    const struct zk_latency *latency = &channel->latency;
    buffer_printf(text, ",sid=0x%" PRIx64 ",lop=%s,est=%" PRId64 ",to=%u", channel->session,
                  operation_name(channel->last_reply.type), channel->opened_ms,
                  channel->timeout_ms);
    buffer_printf(text, ",lcxid=0x%x,lzxid=0x%" PRIx64 ",lresp=%" PRIu64,
                  (unsigned)channel->last_reply.xid, channel->last_reply.zxid,
                  channel->last_reply.at_ms);
    buffer_printf(text, ",llat=%" PRIu64 ",minlat=%" PRIu64 ",avglat=%.0f,maxlat=%" PRIu64,
                  latency->last_ms, latency->least_ms, mean_of(latency), latency->most_ms);
}

static void put_clients(const struct zk_server *server, struct buffer *text, bool sessions)
{
    list_for_each (link, &server->channels) {
        const struct zk_channel *channel = CONTAINER_OF(link, struct zk_channel, in_server);
        const char *host = channel->address->host;
        buffer_printf(text, strchr(host, ':') != NULL ? " /[%s]:%u" : " /%s:%u", host,
                      channel->port);
        buffer_printf(text, "[1](queued=%" PRIu64 ",recved=%" PRIu64 ",sent=%" PRIu64,
                      channel->outstanding, channel->received, channel->sent);
        if (sessions && channel->session != 0)
            put_session(channel, text);
        buffer_printf(text, ")\n");
    }
    buffer_printf(text, "\n");
}

static void put_summary(const struct zk_server *server, struct buffer *text, bool clients)
{
    const struct tree *tree = server->service->tree;
    put_version(text, "Zookeeper version: ");
    if (zk_server_is_read_only(server))
        buffer_printf(text, "READ-ONLY mode; serving only read-only clients\n");
    if (clients) {
        buffer_printf(text, "Clients:\n");
        put_clients(server, text, false);
    }
    buffer_printf(text, "Latency min/avg/max: %" PRIu64 "/%.4f/%" PRIu64 "\n",
                  server->latency.least_ms, mean_of(&server->latency), server->latency.most_ms);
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

static void put_figure(struct buffer *text, const char *name, uint64_t value)
{
    buffer_printf(text, "zk_%s\t%" PRIu64 "\n", name, value);
}

static size_t count_in_role(const json_t *status, enum service_role role)
{
    const json_t *members = json_object_get(status, "members");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(members, i), "role"));
        count += strcmp(name, service_role_name(role)) == 0;
    }
    return count;
}

static void put_quorum_figures(struct service *service, struct buffer *text)
{
    static const char *const states[] = {
        [ROLE_FOLLOWER] = "following", [ROLE_OBSERVER] = "observing", [ROLE_LEADER] = "leading"};
    json_t *status = service->operations->status(service);
    buffer_printf(text, "zk_peer_state\t%s - broadcast\n", states[service->role]);
    put_figure(text, "quorum_size",
               (uint64_t)json_integer_value(json_object_get(status, "voters")));
    if (service->role == ROLE_LEADER) {
        size_t followers = count_in_role(status, ROLE_FOLLOWER);
        size_t observers = count_in_role(status, ROLE_OBSERVER);
        put_figure(text, "learners", followers + observers);
        put_figure(text, "followers", followers + observers); /* its name before ZooKeeper 3.6 */
        put_figure(text, "synced_followers", followers);
        put_figure(text, "synced_observers", observers);
    }
    json_decref(status);
}

static void put_descriptor_figures(struct buffer *text)
{
    struct rlimit limit;
    struct stat descriptors;
    /* Linux 6.2 and later give the count as the size. To list them would hold up the loop. */
    if (stat("/proc/self/fd", &descriptors) == 0 && descriptors.st_size > 0)
        put_figure(text, "open_file_descriptor_count", (uint64_t)descriptors.st_size);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        put_figure(text, "max_file_descriptor_count", limit.rlim_cur);
}

static void mntr(const struct zk_server *server, struct buffer *text)
{
    struct tree_totals totals = tree_totals(server->service->tree);
    put_version(text, "zk_version\t");
    buffer_printf(text, "zk_server_state\t%s\nzk_avg_latency\t%.4f\n", mode_of(server),
                  mean_of(&server->latency));
    put_figure(text, "max_latency", server->latency.most_ms);
    put_figure(text, "min_latency", server->latency.least_ms);
    put_figure(text, "packets_received", server->received);
    put_figure(text, "packets_sent", server->sent);
    put_figure(text, "num_alive_connections", server->channel_count);
    put_figure(text, "outstanding_requests", server->outstanding);
    put_figure(text, "znode_count", totals.nodes);
    put_figure(text, "watch_count", server->watches.watches.count);
    put_figure(text, "ephemerals_count", totals.ephemerals);
    put_figure(text, "approximate_data_size", totals.data_bytes);
    put_figure(text, "global_sessions", totals.sessions);
    put_figure(text, "uptime", uv_now(server->loop) - server->started_ms);
    put_figure(text, "auth_failed_count", server->failed_logins);
    put_figure(text, "client_bytes", server->held_bytes);
    put_descriptor_figures(text);
    if (zk_server_has_quorum(server) && !is_standalone(server))
        put_quorum_figures(server->service, text);
}

/* This member's line of /zookeeper/config, as the keys that ZooKeeper shows. */
static void put_own_ports(const struct zk_server *server, struct buffer *text)
{
    for (struct slice lines = node_data(zk_config_node(server)); lines.length > 0;) {
        struct member member = {0};
        struct endpoint unused;
        struct failure failure;
        if (member_parse(slice_cut(&lines, '\n'), &member, &unused, &failure) &&
            member.id == server->service->member_id)
            buffer_printf(text, "electionPort=%u\nquorumPort=%s\npeerType=%d\n",
                          member.election_port, strrchr(member.address, ':') + 1, member.observer);
    }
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
        buffer_printf(text, "dataDir=%s\ndataLogDir=%s\n", options->data_directory,
                      options->data_directory);
    buffer_printf(text, "tickTime=%u\n", server->tick_ms);
    buffer_printf(text, "maxClientCnxns=%u\n",
                  server->most_per_address == UINT32_MAX ? 0 : server->most_per_address);
    buffer_printf(text, "minSessionTimeout=%u\n", server->least_timeout_ms);
    buffer_printf(text, "maxSessionTimeout=%u\n", server->most_timeout_ms);
    buffer_printf(text, "serverId=%u\n", server->service->member_id);
    if (is_standalone(server))
        return;
    put_own_ports(server, text);
    buffer_printf(text, "membership: \n%.*s", SLICE_FORMAT(node_data(zk_config_node(server))));
}

static void envi(const struct zk_server *server, struct buffer *text)
{
    (void)server;
    char host[UV_MAXHOSTNAMESIZE];
    uv_utsname_t system;
    put_version(text, "Environment:\nzookeeper.version=");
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
    bool always;    /* also while no client is served */
} words[] = {
    {"ruok", ruok, .always = true},
    {"isro", isro, .always = true},
    {"srvr", srvr, .revealing = false},
    {"mntr", mntr, .revealing = false},
    {"wchs", wchs, .revealing = false},
    {"stat", statistics, .revealing = true},
    {"cons", cons, .revealing = true},
    {"conf", conf, .revealing = true},
    {"envi", envi, .revealing = true, .always = true},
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
        const struct zk_server *server = channel->server;
        if (word->revealing && !is_whitelisted(server->options, word->name))
            buffer_printf(text, "%s is not executed because it is not in the whitelist.\n",
                          word->name);
        else if (word->always || zk_server_has_quorum(server) || zk_server_is_read_only(server))
            word->put(server, text);
        else
            buffer_printf(text, "This ZooKeeper instance is not currently serving requests\n");
        connection_finish(&channel->connection);
        return true;
    }
    return false;
}
