#include "tools/cli/settings.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/size.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/config_file.h"
#include "tools/cli/key_file.h"

#define LEAST_MAX_MEMORY_MIB 16
#define SYSTEM_STATE_DIRECTORY "/var/lib"
#define SYSTEM_RUNTIME_DIRECTORY "/run"

static void take_path(const struct arguments *arguments, const char *name, char path[PATH_MAX])
{
    struct failure failure;
    const char *text = option_text(arguments, name);
    if (text != NULL && !path_make_absolute(text, path, &failure))
        fail_usage(arguments, "--%s: %s", name, failure.message);
}

static void take_endpoint(const struct arguments *arguments, const char *name,
                          const char *default_host, struct endpoint *endpoint)
{
    struct failure failure;
    const char *text = option_text(arguments, name);
    if (text != NULL && !endpoint_parse(slice_text(text), default_host, endpoint, &failure))
        fail_usage(arguments, "--%s: %s", name, failure.message);
}

static void take_history(struct host_options *host, const struct arguments *arguments)
{
    struct failure failure;
    const char *text = option_text(arguments, "history");
    if (text != NULL && !size_parse(text, &host->replica.sizes.history_bytes, &failure))
        fail_usage(arguments, "--history: %s", failure.message);
    host->default_history &= text == NULL;
}

bool settings_set_max_memory(struct settings *settings, const char *text, struct failure *failure)
{
    uint64_t *bytes = &settings->host.replica.max_memory;
    return size_parse(text, bytes, failure) &&
           (*bytes >= (uint64_t)LEAST_MAX_MEMORY_MIB << 20 ||
            failure_set(failure, "'%s' is less than %dM", text, LEAST_MAX_MEMORY_MIB));
}

static void take_max_memory(struct settings *settings, const struct arguments *arguments)
{
    struct failure failure;
    const char *text = option_text(arguments, "max-memory");
    if (text != NULL && !settings_set_max_memory(settings, text, &failure))
        fail_usage(arguments, "--max-memory: %s", failure.message);
}

static void take_options(struct settings *settings, const struct arguments *arguments)
{
    struct replica_options *replica = &settings->host.replica;
    replica->id = (uint32_t)option_number(arguments, "id", 0, UINT32_MAX, 0);
    if (replica->id == 0 && option_text(arguments, "id") != NULL)
        replica->id = MEMBER_ID_FOR_ZERO;
    replica->session_timeout_ms =
        (uint32_t)option_number(arguments, "session-timeout", LEAST_SESSION_TIMEOUT_MS,
                                MOST_SESSION_TIMEOUT_MS, replica->session_timeout_ms);
    settings->stale_reads = option_text(arguments, "stale-reads") != NULL;
    settings->zk.stale_reads |= settings->stale_reads;
    take_history(&settings->host, arguments);
    take_max_memory(settings, arguments);
    take_path(arguments, "data", settings->data_directory);
    take_path(arguments, "key", settings->key_file);
    take_endpoint(arguments, "peer-listen", NULL, &settings->host.listen);

    const char *peers = option_text(arguments, "peers");
    struct failure failure = {"the list is empty"};
    if (peers != NULL) {
        settings->members.count = 0;
        if (!members_parse(&settings->members, slice_text(peers), &failure) ||
            settings->members.count == 0)
            fail_usage(arguments, "--peers: %s", failure.message);
    }
}

static void put_state_directory(struct buffer *path)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (geteuid() == 0)
        buffer_printf(path, SYSTEM_STATE_DIRECTORY);
    else if (state != NULL && state[0] == '/')
        buffer_printf(path, "%s", state);
    else if (home != NULL && home[0] == '/')
        buffer_printf(path, "%s/.local/state", home);
    else
        fail("there is no HOME to keep the tree under; pass --data");
}

/* /mnt/q is stored in mounts/mnt-q. No two mount points share a name. */
static void choose_data_directory(struct settings *settings, const char *mount_point)
{
    struct buffer path = {0};
    bool client = settings->ensemble.count > 0;
    if (client && geteuid() == 0)
        buffer_printf(&path, SYSTEM_RUNTIME_DIRECTORY);
    else
        put_state_directory(&path);
    const char *kind = client ? "clients/" : "mounts/";
    buffer_printf(&path, "/quorumfs/%s", mount_point != NULL ? kind : "serve");
    for (const char *at = mount_point != NULL ? mount_point + 1 : ""; *at != '\0'; at++) {
        if (*at == '-' || *at == '%')
            buffer_printf(&path, "%%%02x", *at);
        else
            buffer_printf(&path, "%c", *at == '/' ? '-' : *at);
    }
    struct failure failure;
    if (!path_make_absolute(path.data, settings->data_directory, &failure))
        fail("%s; pass --data", failure.message);
    buffer_free(&path);
}

/* Debian has a host's own name stand for this address, which no peer can reach. */
static bool is_own_name_on_debian(const struct endpoint *endpoint)
{
    static const char address[] = "127.0.1.1";
    struct socket_addresses found;
    struct failure unused;
    if (strcmp(endpoint->host, address) == 0 || !endpoint_resolve(endpoint, &found, &unused))
        return false;
    const struct sockaddr_in *first = (const struct sockaddr_in *)&found.items[0].storage;
    return first->sin_family == AF_INET && first->sin_addr.s_addr == inet_addr(address);
}

static void choose_peer_port(struct settings *settings, const struct member *self)
{
    struct endpoint *listen = &settings->host.listen;
    struct failure failure;
    if (listen->port != 0)
        return;
    if (!endpoint_parse(slice_text(self->address), NULL, listen, &failure))
        fail("%s", failure.message);
    if (settings->listen_everywhere || strcmp(listen->host, "0.0.0.0") == 0 ||
        is_own_name_on_debian(listen))
        snprintf(listen->host, sizeof listen->host, ENDPOINT_ANY_HOST);
}

static void settle_one_host(struct settings *settings, const struct arguments *arguments)
{
    struct replica_options *replica = &settings->host.replica;
    if (settings->key_file[0] != '\0' && option_text(arguments, "key") == NULL)
        fail_usage(arguments, "keyFile needs server.ID lines; one host alone needs no key");
    if (settings->key_file[0] != '\0' || settings->host.listen.port != 0)
        fail_usage(arguments, "--key and --peer-listen need --peers; one host alone needs neither");
    if (replica->id == 0)
        replica->id = 1;
    members_put(&settings->members, &(struct member){.id = replica->id});
}

static void settle_cluster(struct settings *settings, const struct arguments *arguments)
{
    uint32_t id = settings->host.replica.id;
    const struct member *self = members_find(&settings->members, id);
    if (id == 0)
        fail_usage(arguments, "--peers needs --id, to say which of them this is");
    if (self == NULL)
        fail_usage(arguments, "this member's id, %u, is not among the peers", id);
    if (members_voters(&settings->members) == 0)
        fail_usage(arguments, "the peers are all observers, and a cluster needs a voter");
    if (settings->key_file[0] == '\0')
        fail("members need a shared secret: run 'quorumfs keygen FILE' once, copy FILE to each, "
             "and pass --key FILE, or put keyFile=FILE in the configuration");
    struct failure failure;
    if (!key_file_read(settings->key_file, &settings->host.keys, &failure))
        fail("%s", failure.message);
    choose_peer_port(settings, self);
}

static void take_tls(struct ensemble *ensemble, const struct arguments *arguments)
{
    const struct zk_tls_files files = {
        option_text(arguments, "tls-ca"), option_text(arguments, "tls-cert"),
        option_text(arguments, "tls-key"), option_text(arguments, "tls-password")};
    if (files.key != NULL && files.certificate == NULL)
        fail_usage(arguments, "--tls-key needs --tls-cert");
    bool wanted = option_text(arguments, "tls") != NULL || files.authorities != NULL ||
                  files.certificate != NULL || files.password != NULL;
    struct failure failure;
    if (wanted && !ensemble_use_tls(ensemble, &files, &failure))
        fail("%s", failure.message);
}

bool settings_take_ensemble(struct ensemble *ensemble, const struct arguments *arguments,
                            const char *name)
{
    static const struct command_option dependent[] = {ENSEMBLE_OPTIONS};
    const char *hosts = option_text(arguments, name);
    for (size_t i = 0; i < COUNT_OF(dependent) && hosts == NULL; i++)
        if (option_text(arguments, dependent[i].name) != NULL)
            fail_usage(arguments, "--%s needs --%s", dependent[i].name, name);
    if (hosts == NULL)
        return false;
    struct failure failure;
    if (!ensemble_parse(ensemble, hosts, &failure))
        fail_usage(arguments, "--%s: %s", name, failure.message);
    const char *credentials = option_text(arguments, "credentials");
    const char *sasl = option_text(arguments, "sasl");
    if ((credentials != NULL && !ensemble_read_credentials(ensemble, credentials, &failure)) ||
        (sasl != NULL && !ensemble_read_sasl(ensemble, sasl, &failure)))
        fail("%s", failure.message);
    take_tls(ensemble, arguments);
    return true;
}

static void refuse_member_options(const struct arguments *arguments)
{
    static const char *const names[] = {"id",      "peers",      "peer-listen", "zk-listen",
                                        "history", "max-memory", "config"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (option_text(arguments, names[i]) != NULL)
            fail_usage(arguments, "--%s is for a member, and with --connect the mount is a client",
                       names[i]);
}

static void settle_client(struct settings *settings, const struct arguments *arguments)
{
    static const struct command_option foreign[] = {ENSEMBLE_OPTIONS};
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (option_text(arguments, foreign[i].name) != NULL)
            fail_usage(arguments,
                       "--%s is for a ZooKeeper ensemble; with --key nothing more is needed",
                       foreign[i].name);
    if (settings->ensemble.root.length > 0)
        fail_usage(arguments,
                   "--connect takes no /CHROOT with --key, since the key has its subtree");
    for (struct slice rest = slice_text(option_text(arguments, "connect")); rest.length > 0;) {
        struct slice member = slice_trim(slice_cut(&rest, ','));
        struct endpoint endpoint;
        struct failure failure;
        if (member.length > 0 && !endpoint_parse(member, NULL, &endpoint, &failure))
            fail_usage(arguments, "--connect: %s; name each member as in its --peers",
                       failure.message);
    }
    struct failure failure;
    if (!client_key_file_read(settings->key_file, &settings->client_key, &failure))
        fail("%s", failure.message);
}

void settings_load(struct settings *settings, const struct arguments *arguments,
                   const char *mount_point)
{
    struct replica_options *replica = &settings->host.replica;
    replica->session_timeout_ms = DEFAULT_SESSION_TIMEOUT_MS;
    settings->host.default_history = true;
    if (mount_point != NULL && settings_take_ensemble(&settings->ensemble, arguments, "connect"))
        refuse_member_options(arguments);
    const char *config = option_text(arguments, "config");
    struct config_file file = {0};
    struct failure failure;
    if (config != NULL && !config_file_read(&file, config, settings, &failure))
        fail("%s", failure.message);
    take_options(settings, arguments);
    if (settings->data_directory[0] == '\0')
        choose_data_directory(settings, mount_point);
    if (config != NULL && !config_file_identify(&file, settings, &failure))
        fail("%s", failure.message);
    take_endpoint(arguments, "zk-listen", "127.0.0.1", &settings->zk.plain);

    /* As in ZooKeeper, a zoo.cfg that lists one server may be a host on its own. */
    if (option_text(arguments, "peers") == NULL && settings->members.count == 1 &&
        settings->key_file[0] == '\0')
        settings->members.count = 0;
    if (settings->ensemble.count > 0 && settings->key_file[0] != '\0')
        settle_client(settings, arguments);
    else if (settings->members.count == 0)
        settle_one_host(settings, arguments);
    else
        settle_cluster(settings, arguments);

    gethostname(settings->host_name, sizeof settings->host_name - 1);
    settings->host.data_directory = settings->zk.data_directory = settings->data_directory;
    replica->members = &settings->members;
    replica->host = settings->host_name;
    replica->mount = mount_point != NULL;
    replica->open_root = settings->zk.plain.port != 0 || settings->zk.secure.port != 0;
}

void settings_free(struct settings *settings)
{
    zk_options_free(&settings->zk);
    ensemble_free(&settings->ensemble);
    buffer_free(&settings->ignored_keys);
}
