/* The daemon's end of the replay process: starting it, again if it dies, and sending it orders. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "fs/replay/job.h"
#include "fs/state.h"

struct replayer {
    struct fs *fs;
    uv_process_t process;
    uv_pipe_t pipe;
    int open_handles;
    char answer;
};

struct order {
    uv_write_t write;
    struct buffer bytes;
};

static void put_path(struct buffer *bytes, const struct replay_dentry *dentry)
{
    size_t length = dentry->name.length;
    for (const struct inode *up = dentry->directory; up != NULL && up->parent; up = up->parent)
        length += strlen(up->name) + 1;
    buffer_put_varint(bytes, length);
    char *start = buffer_reserve(bytes, length) + length - dentry->name.length;
    slice_copy(start, buffer_slice(&dentry->name));
    for (const struct inode *up = dentry->directory; up != NULL && up->parent; up = up->parent) {
        struct slice name = slice_text(up->name);
        start -= name.length + 1;
        *slice_copy(start, name) = '/';
    }
    bytes->length += length;
}

/* A write fails only if the process is dead, and its exit deals with that. */
static void free_order(uv_write_t *write, int status)
{
    (void)status;
    struct order *order = CONTAINER_OF(write, struct order, write);
    buffer_free(&order->bytes);
    free(order);
}

void replayer_send(struct fs *fs, const struct job *job)
{
    struct order *order = allocate(sizeof *order);
    struct buffer *bytes = &order->bytes;
    buffer_put_u32(bytes, 0);
    buffer_put_varint(bytes, job->kind);
    buffer_put_varint(bytes, job->inode->type);
    buffer_put_varint(bytes, job->inode->seen);
    buffer_put_u64(bytes, fs->device);
    buffer_put_counted(bytes, slice_text(fs->options.mount_point));
    struct replay_dentry current = dentry_of_inode(fs, job->inode);
    put_path(bytes, job->at.dentry.directory != NULL ? &job->at.dentry : &current);
    put_path(bytes, &job->to.dentry);
    dentry_free(fs, &current);
    buffer_patch_u32(bytes, 0, (uint32_t)(bytes->length - sizeof(uint32_t)));

    uv_buf_t whole = {bytes->data, bytes->length};
    if (uv_write(&order->write, (uv_stream_t *)&fs->replay.replayer->pipe, &whole, 1, free_order))
        free_order(&order->write, 0);
}

static void offer_space(uv_handle_t *pipe, size_t wanted, uv_buf_t *space)
{
    (void)wanted;
    struct replayer *replayer = pipe->data;
    *space = uv_buf_init(&replayer->answer, 1);
}

static void read_answer(uv_stream_t *pipe, ssize_t count, const uv_buf_t *space)
{
    struct replayer *replayer = pipe->data;
    if (count > 0)
        replay_job_ended(replayer->fs, (uint8_t)space->base[0]);
    else if (count < 0)
        uv_read_stop(pipe);
}

static void handle_closed(uv_handle_t *handle)
{
    struct replayer *replayer = handle->data;
    if (--replayer->open_handles == 0)
        free(replayer);
}

static void close_handles(struct replayer *replayer)
{
    uv_close((uv_handle_t *)&replayer->pipe, handle_closed);
    uv_close((uv_handle_t *)&replayer->process, handle_closed);
}

static void restart(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    struct failure failure;
    if (replayer_start(fs, &failure))
        replay_job_ended(fs, ESRCH);
    else
        fs_tick(fs, timer, restart, REPLAY_RESTART_MS);
}

static void hear_exit(uv_process_t *process, int64_t status, int signal)
{
    struct replayer *replayer = process->data;
    struct fs *fs = replayer->fs;
    close_handles(replayer);
    if (fs->replay.replayer != replayer)
        return;
    report(REPORT_WARNING, "the process that raises inotify events ended (%s %d); starting another",
           signal != 0 ? "signal" : "status", signal != 0 ? signal : (int)status);
    fs->replay.replayer = NULL;
    fs->replay.pid = 0;
    uv_timer_stop(&fs->replay.timer);
    fs_tick(fs, &fs->replay.timer, restart, REPLAY_RESTART_MS);
}

bool replayer_start(struct fs *fs, struct failure *failure)
{
    struct replayer *replayer = allocate(sizeof *replayer);
    replayer->fs = fs;
    replayer->open_handles = 2;
    uv_pipe_init(fs->loop, &replayer->pipe, 0);
    char program[] = "quorumfs";
    char command[] = FS_REPLAY_COMMAND;
    uv_stdio_container_t input = {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                                  .data.stream = (uv_stream_t *)&replayer->pipe};
    uv_process_options_t options = {
        .exit_cb = hear_exit,
        .file = "/proc/self/exe",
        .args = (char *[]){program, command, NULL},
        .cwd = "/",
        .stdio_count = 1,
        .stdio = &input,
    };
    int status = uv_spawn(fs->loop, &replayer->process, &options);
    replayer->pipe.data = replayer;
    replayer->process.data = replayer;
    if (status != 0) {
        close_handles(replayer);
        return failure_set(failure, "cannot start the process that raises inotify events: %s",
                           uv_strerror(status));
    }
    uv_read_start((uv_stream_t *)&replayer->pipe, offer_space, read_answer);
    fs->replay.replayer = replayer;
    fs->replay.pid = replayer->process.pid;
    return true;
}

void replayer_stop(struct fs *fs)
{
    struct replayer *replayer = fs->replay.replayer;
    if (replayer == NULL)
        return;
    fs->replay.replayer = NULL;
    uv_read_stop((uv_stream_t *)&replayer->pipe);
    uv_process_kill(&replayer->process, SIGKILL);
}
