/* `mount` and `serve`: one service, and the doors to it. They open in that order and close in the
 * reverse, so that the mount can end its session while the service still runs. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "cluster/base/memory.h"
#include "cluster/base/report.h"
#include "cluster/client/dialer.h"
#include "cluster/history/local.h"
#include "cluster/remote/remote.h"
#include "cluster/store/directory.h"
#include "cluster/zk/server.h"
#include "engine/path.h"
#include "fs/fs.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/key_file.h"
#include "tools/cli/process.h"
#include "tools/cli/settings.h"

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    struct settings settings;
    char mount_point[PATH_MAX];
    uv_loop_t *loop;
    uv_signal_t signals[COUNT_OF(handled_signals)];
    uv_timer_t give_back;
    struct host *host; /* one of these three is the service */
    struct dialer *dialer;
    struct remote *remote;
    struct local_historian historian;
    struct zk_server *port; /* NULL unless it is open */
    struct fs *fs;          /* NULL for `serve` */
    bool opened;            /* the doors are */
    bool stopping;
};

static void on_service_stopped(void *context)
{
    struct daemon *daemon = context;
    uv_close((uv_handle_t *)&daemon->give_back, NULL);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
        signal(handled_signals[i], SIG_IGN);
    }
}

static void begin_stopping(void *context)
{
    struct daemon *daemon = context;
    daemon->stopping = true;
    process_notify("STOPPING=1");
    if (daemon->port != NULL)
        zk_server_stop(daemon->port);
    if (daemon->host != NULL)
        host_wind_down(daemon->host);
    if (daemon->dialer != NULL)
        dialer_wind_down(daemon->dialer);
}

static void stop_service(void *context)
{
    struct daemon *daemon = context;
    if (daemon->remote != NULL)
        remote_stop(daemon->remote, on_service_stopped, daemon);
    else if (daemon->dialer != NULL)
        dialer_stop(daemon->dialer, on_service_stopped, daemon);
    else
        host_stop(daemon->host, on_service_stopped, daemon);
}

static void reload_keys(struct daemon *daemon)
{
    const char *path = daemon->settings.key_file;
    struct key_ring keys;
    struct failure failure;
    if (!key_file_read(path, &keys, &failure)) {
        report(REPORT_WARNING, "keeping the old keys: %s", failure.message);
        return;
    }
    host_set_keys(daemon->host, &keys);
    struct buffer list = {0};
    for (size_t i = 0; i < keys.count; i++)
        buffer_printf(&list, " %s", fingerprint_of(&keys.keys[i]).text);
    report(REPORT_INFO, "read %s again; this member's keys are%s", path, list.data);
    buffer_free(&list);
}

/* Reads again the files that may be renewed while it runs. */
static void reload(struct daemon *daemon)
{
    if (daemon->port != NULL)
        zk_server_reload(daemon->port);
    if (daemon->host != NULL && daemon->settings.host.keys.count > 0)
        reload_keys(daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (daemon->stopping)
        return;
    if (number == SIGHUP) {
        reload(daemon);
    } else if (daemon->fs != NULL && daemon->opened) {
        fs_stop(daemon->fs);
    } else {
        begin_stopping(daemon);
        stop_service(daemon);
    }
}

static void watch_signals(struct daemon *daemon)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_signal_init(daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, handled_signals[i]);
    }
}

static void on_ready(void *context)
{
    const struct daemon *daemon = context;
    if (daemon->settings.ignored_keys.length > 0)
        report(REPORT_INFO, "these configuration keys do not apply: %s",
               daemon->settings.ignored_keys.data);
    process_ready();
}

static void give_back(uv_timer_t *timer)
{
    uv_timer_start(timer, give_back, memory_give_back(), 0);
}

static bool open_doors(struct daemon *daemon, struct service *service, struct failure *failure)
{
    const struct zk_options *zk = &daemon->settings.zk;
    daemon->opened = true;
    if (service->historian == NULL)
        local_historian_start(&daemon->historian, daemon->loop, service,
                              daemon->host != NULL ? host_store(daemon->host) : NULL,
                              daemon->settings.data_directory);
    if (zk->plain.port != 0 || zk->secure.port != 0) {
        daemon->port = zk_server_start(daemon->loop, service, zk, failure);
        if (daemon->port == NULL)
            return false;
    }
    if (daemon->fs != NULL)
        return fs_prepare_mount_point(daemon->mount_point, failure) &&
               fs_mount(daemon->fs, daemon->loop, service, failure);
    on_ready(daemon);
    return true;
}

static void on_connected(void *context, const char *refusal)
{
    struct daemon *daemon = context;
    struct failure failure;
    if (refusal != NULL)
        fail("%s", refusal);
    if (!open_doors(daemon, remote_service(daemon->remote), &failure))
        fail("%s", failure.message);
}

static void on_dialled(void *context, bool refused)
{
    struct daemon *daemon = context;
    struct failure failure;
    if (refused)
        fail("the members do not take the key in %s: it was revoked or is another cluster's, or "
             "--connect does not name the ports of their --peers",
             daemon->settings.key_file);
    if (!open_doors(daemon, dialer_service(daemon->dialer), &failure))
        fail("%s", failure.message);
}

static void start_dialer(struct daemon *daemon)
{
    const struct settings *settings = &daemon->settings;
    const struct dialer_options options = {
        .client = {.members = settings->ensemble.servers,
                   .member_count = settings->ensemble.count,
                   .session_timeout_ms = settings->host.replica.session_timeout_ms,
                   .host = settings->host_name,
                   .key_name = settings->client_key.name},
        .key_id = settings->client_key.id,
        .secret = settings->client_key.secret,
        .directory = settings->data_directory,
        .started = on_dialled,
        .context = daemon,
    };
    daemon->dialer = dialer_start(daemon->loop, &options);
}

/* A client's directory holds no tree, only its session and the record of who must be fenced. */
static bool start_client(struct daemon *daemon, struct failure *failure)
{
    const struct settings *settings = &daemon->settings;
    const char *path = settings->data_directory;
    if (!directory_make(path, failure))
        return false;
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return failure_set(failure, "cannot open %s: %s", path, strerror(errno));
    if (directory_claim(directory, path, failure) < 0)
        return false;
    if (settings->client_key.id != 0) {
        start_dialer(daemon);
        return true;
    }
    daemon->remote = remote_start(
        daemon->loop,
        &(struct remote_options){&settings->ensemble, settings->host.replica.session_timeout_ms,
                                 settings->host_name, on_connected, daemon});
    return true;
}

static bool start_member(struct daemon *daemon, struct failure *failure)
{
    daemon->host = host_start(daemon->loop, &daemon->settings.host, failure);
    return daemon->host != NULL && open_doors(daemon, host_service(daemon->host), failure);
}

/* A start that fails just exits: nothing has been promised yet, and a store survives any exit. */
static int run_daemon(struct daemon *daemon)
{
    struct failure failure;
    daemon->loop = loop_create();
    loop_allow_lingering(daemon->loop);
    watch_signals(daemon);
    uv_timer_init(daemon->loop, &daemon->give_back);
    give_back(&daemon->give_back);
    if (!(daemon->settings.ensemble.count > 0 ? start_client : start_member)(daemon, &failure))
        fail("%s", failure.message);
    loop_destroy(daemon->loop);
    if (daemon->fs != NULL)
        fs_destroy(daemon->fs);
    settings_free(&daemon->settings);
    return EXIT_SUCCESS;
}

/* A dead mount stays until the last moment, since scripts would succeed on the bare directory. */
static void check_mount_point(const char *path, char absolute[PATH_MAX])
{
    struct failure failure;
    if (!path_make_absolute(path, absolute, &failure))
        fail("%s", failure.message);
    bool dead = statfs(absolute, &(struct statfs){0}) != 0 && errno == ENOTCONN;
    if (!dead && !fs_prepare_mount_point(absolute, &failure))
        fail("%s", failure.message);
}

static int run_mount(const struct arguments *arguments)
{
    static struct daemon daemon;
    const struct settings *settings = &daemon.settings;
    check_mount_point(arguments->operands[0], daemon.mount_point);
    settings_load(&daemon.settings, arguments, daemon.mount_point);
    if (path_within(slice_text(settings->data_directory), slice_text(daemon.mount_point)))
        fail("the mount would hide its own data directory, %s; pass a --data outside %s",
             settings->data_directory, daemon.mount_point);

    const char *ensemble = option_text(arguments, "connect");
    static struct buffer mount_options;
    buffer_printf(&mount_options, "%s", option_text(arguments, "options") ?: "");
    if (settings->client_key.read_only)
        buffer_printf(&mount_options, "%sro", mount_options.length > 0 ? "," : "");
    const struct fs_options options = {
        .mount_point = daemon.mount_point,
        .mount_options = mount_options.data,
        .source = ensemble != NULL ? ensemble : settings->data_directory,
        .stale_reads = settings->stale_reads,
        .state_directory = settings->data_directory,
        .mounted = on_ready,
        .stopping = begin_stopping,
        .stopped = stop_service,
        .context = &daemon,
    };
    process_begin(option_text(arguments, "foreground") == NULL);
    struct failure failure;
    daemon.fs = fs_create(&options, &failure);
    if (daemon.fs == NULL)
        fail("%s", failure.message);
    return run_daemon(&daemon);
}

static int run_serve(const struct arguments *arguments)
{
    static struct daemon daemon;
    settings_load(&daemon.settings, arguments, NULL);
    process_begin(false);
    return run_daemon(&daemon);
}

const struct command mount_command = {
    .name = "mount",
    .usage = "DIR [OPTIONS]",
    .summary = "Mount the tree, as a member of its cluster or as a client",
    .details = "With no options the tree lives on this host alone, and no port is opened.\n"
               "It returns once DIR is mounted, quorum or not. 'umount DIR' stops it.\n"
               "Defaults are in parentheses.",
    .options =
        (const struct command_option[]){
            MEMBER_OPTIONS,
            {"connect", 0, "HOSTS",
             "be a client of HOST:PORT,...: quorumfs with --key, else ZooKeeper"},
            ENSEMBLE_OPTIONS,
            {"foreground", 'f', NULL, "stay in the foreground, and log to standard error"},
            {"options", 'o', "OPTION,...", "mount options, such as ro"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_mount,
};

const struct command serve_command = {
    .name = "serve",
    .usage = "[OPTIONS]",
    .summary = "Run a member that has no mount, in the foreground",
    .details = "SIGTERM stops it. Where other commands take a DIR, give its data directory.",
    .options = (const struct command_option[]){MEMBER_OPTIONS, {0}},
    .run = run_serve,
};
