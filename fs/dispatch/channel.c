#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "cluster/base/report.h"
#include "fs/dispatch/route.h"
#include "fs/kernel/versions.h"
#include "fs/state.h"

/* libfuse has one log for the whole process. While this is set, its messages go here. */
static struct failure *complaint;

__attribute__((format(printf, 2, 0))) static void hear_libfuse(enum fuse_log_level level,
                                                               const char *format, va_list values)
{
    (void)level;
    char line[512];
    vsnprintf(line, sizeof line, format, values);
    line[strcspn(line, "\n")] = '\0';
    if (complaint == NULL)
        report(REPORT_WARNING, "%s", line);
    else
        failure_set(complaint, "%s", line);
}

/* "ro" is kept from the kernel, which would refuse the replay of other hosts' changes too. */
static void add_user_options(struct fs *fs, struct buffer *options)
{
    const char *given = fs->options.mount_options;
    struct slice rest = slice_text(given != NULL ? given : "");
    while (rest.length > 0) {
        struct slice option = slice_cut(&rest, ',');
        if (slice_is(option, "ro") || slice_is(option, "rw"))
            fs->read_only = slice_is(option, "ro");
        else if (option.length > 0 && !slice_is(option, "relatime")) /* libfuse lacks the default */
            buffer_printf(options, ",%.*s", SLICE_FORMAT(option));
        fs->shared |= slice_is(option, "allow_other") || slice_is(option, "allow_root");
    }
}

static void write_options(struct fs *fs, struct buffer *options)
{
    buffer_printf(options, "-osubtype=quorumfs,fsname=");
    for (const char *at = fs->options.source; *at != '\0'; at++)
        buffer_printf(options, "%s%c", *at == ',' || *at == '\\' ? "\\" : "", *at);
    add_user_options(fs, options);
    if (fs->uid == 0 && !fs->shared) {
        fs->shared = true;
        buffer_printf(options, ",allow_other");
    }
    /* Otherwise only the user who mounted gets in, and that user is the superuser. */
    if (fs->shared)
        buffer_printf(options, ",default_permissions");
}

bool channel_create(struct fs *fs, struct failure *failure)
{
    if (!kernel_check_version(failure))
        return false;
    struct buffer options = {0};
    write_options(fs, &options);
    char program[] = "quorumfs";
    char *words[] = {program, options.data, NULL};
    struct fuse_args arguments = FUSE_ARGS_INIT(2, words);
    struct failure why = {{0}};
    fuse_set_log_func(hear_libfuse);
    complaint = &why;
    fs->channel.session =
        fuse_session_new(&arguments, &routed_operations, sizeof routed_operations, fs);
    complaint = NULL;
    fuse_opt_free_args(&arguments);
    buffer_free(&options);
    return fs->channel.session != NULL ||
           failure_set(failure, "-o %s: not all are mount options; see mount.fuse3(8)",
                       fs->options.mount_options);
}

static void serve(struct fs *fs)
{
    struct channel *channel = &fs->channel;
    if (!channel->greeted) {
        kernel_greet(channel->session, &channel->request);
        channel->greeted = true;
        if (fs->options.mounted != NULL)
            fs->options.mounted(fs->options.context);
    } else if (!kernel_decline_new_request(channel->session, channel->request.mem)) {
        waiting_admit(fs, &channel->request);
    }
}

static void read_requests(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct fs *fs = poll->data;
    struct channel *channel = &fs->channel;
    fs->waiting.turn++;
    for (int count = 0; count < REQUESTS_PER_TURN && channel->open;) {
        int size = fuse_session_receive_buf(channel->session, &channel->request);
        if (size > 0) {
            serve(fs);
            count++;
        } else if (status != 0 || (size != -EAGAIN && size != -EINTR)) {
            channel->unmounted(fs);
        } else {
            break;
        }
    }
}

/* The flag keeps the kernel from asking us, who could not answer. */
static bool learn_device(struct fs *fs, struct failure *failure)
{
    struct statx root;
    if (statx(AT_FDCWD, fs->options.mount_point, AT_STATX_DONT_SYNC, 0, &root) != 0)
        return failure_set(failure, "cannot look at %s: %s", fs->options.mount_point,
                           strerror(errno));
    fs->device = makedev(root.stx_dev_major, root.stx_dev_minor);
    return true;
}

bool channel_open(struct fs *fs, void (*unmounted)(struct fs *fs), struct failure *failure)
{
    struct channel *channel = &fs->channel;
    struct failure why = {"refused"};
    complaint = &why;
    int status = fuse_session_mount(channel->session, fs->options.mount_point);
    complaint = NULL;
    if (status != 0)
        return failure_set(failure,
                           "cannot mount %s (%s); it takes /dev/fuse, and root or fusermount3",
                           fs->options.mount_point, why.message);
    if (!learn_device(fs, failure)) {
        fuse_session_unmount(channel->session);
        return false;
    }
    CHECK(uv_poll_init(fs->loop, &channel->poll, fuse_session_fd(channel->session)) == 0);
    channel->poll.data = fs;
    channel->unmounted = unmounted;
    channel->open = true;
    channel->was_open = true;
    uv_poll_start(&channel->poll, UV_READABLE, read_requests);
    return true;
}

void channel_close(struct fs *fs)
{
    struct channel *channel = &fs->channel;
    if (!channel->open)
        return;
    channel->open = false;
    uv_close((uv_handle_t *)&channel->poll, NULL);
    fuse_session_exit(channel->session);
    fuse_session_unmount(channel->session);
}

void channel_destroy(struct fs *fs)
{
    fuse_session_destroy(fs->channel.session);
    free(fs->channel.request.mem);
}
