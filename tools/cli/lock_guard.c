#include "tools/cli/lock_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/text.h"
#include "engine/base/check.h"
#include "fs/control/protocol.h"

/* In parts of the session timeout: how often the lease is read, and how much of it is left when the
 * command gets SIGTERM and when it gets SIGKILL. */
#define RENEW_PART 20
#define TERMINATE_PART 5
#define KILL_PART 10

#define NUMBERS_BYTES 80 /* of the lease or the token, as text */

/* The socket carries the command's pid and its answer, then FINISHED from the parent. The guard
 * says when it starts and ends stopping the command, and shuts the socket once the lock is free. */
enum {
    FINISHED = 0,
    GUARDED = -1,
    STOPPING = -2,
    STOPPED = -3
};

struct lease {
    int fd; /* while it is open, a mount that stops leaves the session to expire */
    uint64_t session;
    int64_t ends_ms;
    int64_t timeout_ms;
};

struct watch {
    const struct mounted_path *path;
    struct lease lease; /* the renewing thread's */
    int64_t timeout_ms;
    _Atomic int64_t ends_ms;
    int timer;
    int socket;
    pid_t parent;
    pid_t session; /* the parent's */
};

static bool send_word(int socket, pid_t word)
{
    return send(socket, &word, sizeof word, MSG_NOSIGNAL) == sizeof word;
}

/* FINISHED if the other side has gone. */
static pid_t receive_word(int socket, int flags)
{
    pid_t word = FINISHED;
    return recv(socket, &word, sizeof word, flags) == sizeof word ? word : FINISHED;
}

static void await_word(int socket, int64_t ms)
{
    poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, ms > 0 ? (int)ms : 0);
}

/* Takes over `fd`, which was opened after `asked_ms`. */
static struct lease read_lease(int fd, int64_t asked_ms)
{
    char text[NUMBERS_BYTES] = "";
    struct lease lease = {.fd = fd};
    if (fd >= 0 && read(fd, text, sizeof text - 1) > 0) {
        char *rest = text;
        lease.session = strtoull(rest, &rest, 16);
        lease.ends_ms = asked_ms + strtoll(rest, &rest, 10);
        lease.timeout_ms = strtoll(rest, &rest, 10);
    }
    return lease;
}

static void set_end(struct watch *watch, int64_t ends_ms)
{
    watch->ends_ms = ends_ms;
    int64_t due_ms = ends_ms - watch->timeout_ms / TERMINATE_PART;
    struct itimerspec due = {.it_value = {due_ms / 1000, due_ms % 1000 * 1000000}};
    CHECK(timerfd_settime(watch->timer, TFD_TIMER_ABSTIME, &due, NULL) == 0);
}

/* The path leads through the mount's root, and so waits while the member is catching up. It is
 * needed only after a restart of the mount, which the lock outlives. */
static int reopen_lease(const struct watch *watch)
{
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", watch->lease.fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? fd : control_open(watch->path, CONTROL_LEASE, O_RDONLY);
}

static void *renew(void *context)
{
    struct watch *watch = context;
    while (true) {
        poll(NULL, 0, (int)(watch->timeout_ms / RENEW_PART));
        int64_t asked_ms = (int64_t)clock_boot_ms();
        struct lease lease = read_lease(reopen_lease(watch), asked_ms);
        if (lease.session != 0 && lease.session != watch->lease.session) {
            set_end(watch, asked_ms);
            return NULL;
        }
        if (lease.session != 0 && lease.ends_ms > watch->ends_ms)
            set_end(watch, lease.ends_ms);
        if (lease.fd >= 0) {
            close(watch->lease.fd);
            watch->lease.fd = lease.fd;
        }
    }
}

/* Signals those below `ancestor` that have left `group`, as timeout(1) does, but not its session.
 */
static void signal_strays(const struct watch *watch, pid_t ancestor, pid_t group, int number)
{
    struct buffer text = {0};
    glob_t lists = {0};
    buffer_printf(&text, "/proc/%d/task/*/children", ancestor);
    glob(text.data, GLOB_NOSORT, NULL, &lists);
    text.length = 0;
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        int fd = open(lists.gl_pathv[i], O_RDONLY);
        read_all(fd, SIZE_MAX, &text);
        close(fd);
    }
    struct slice children = buffer_slice(&text);
    for (uint64_t child; slice_to_number(slice_cut(&children, ' '), INT_MAX, &child);) {
        if (getsid((pid_t)child) != watch->session)
            continue;
        signal_strays(watch, (pid_t)child, group, number);
        pid_t its_group = getpgid((pid_t)child);
        if (its_group > 1 && its_group != group && its_group != getpgid(ancestor))
            kill(-its_group, number);
    }
    globfree(&lists);
    buffer_free(&text);
}

/* Returns when the parent has finished or died, having stopped the group first if the time came. */
static void guard_group(struct watch *watch, pid_t group)
{
    struct pollfd events[] = {{.fd = watch->timer, .events = POLLIN},
                              {.fd = watch->socket, .events = POLLIN}};
    while (poll(events, COUNT_OF(events), -1) < 0)
        continue;
    if (events[1].revents != 0)
        return;
    send_word(watch->socket, STOPPING);
    signal_strays(watch, watch->parent, group, SIGTERM);
    kill(-group, SIGTERM);
    await_word(watch->socket,
               watch->ends_ms - watch->timeout_ms / KILL_PART - (int64_t)clock_boot_ms());
    signal_strays(watch, watch->parent, group, SIGKILL);
    kill(-group, SIGKILL);
    send_word(watch->socket, STOPPED);
}

/* Keeps only the descriptors in `kept`, so that no pipe or lock of the caller's stays open here. */
static void close_others(const int *kept, size_t count)
{
    int highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = kept[i] > highest ? kept[i] : highest;
    for (int fd = 0; fd < highest; fd++) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == fd;
        if (!keep)
            close(fd);
    }
    closefrom(highest + 1);
}

static _Noreturn void guard_main(struct watch *watch, int lock)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    const int kept[] = {lock, watch->lease.fd, watch->socket};
    close_others(kept, COUNT_OF(kept));
    watch->timer = timerfd_create(CLOCK_BOOTTIME, 0);
    set_end(watch, watch->lease.ends_ms);
    pthread_t renewer;
    CHECK(pthread_create(&renewer, NULL, renew, watch) == 0);
    pthread_detach(renewer);

    pid_t group = receive_word(watch->socket, 0);
    if (group > 0) {
        bool in_time =
            (int64_t)clock_boot_ms() < watch->ends_ms - watch->timeout_ms / TERMINATE_PART;
        if (in_time)
            send_word(watch->socket, GUARDED);
        guard_group(watch, group);
        /* A dying process may still store what it had written, so the lock must outlast it. */
        for (int64_t end_ms = watch->ends_ms;
             kill(-group, SIGKILL) == 0 && (int64_t)clock_boot_ms() < end_ms;)
            poll(NULL, 0, 1);
    }
    flock(lock, LOCK_UN);
    shutdown(watch->socket, SHUT_RDWR);
    _exit(EXIT_SUCCESS);
}

/* A lock that is still held after the lease was read belongs to that lease's session. */
static int first_lease(struct watch *watch, int lock, uint64_t *token)
{
    while (true) {
        int64_t asked_ms = (int64_t)clock_boot_ms();
        struct lease lease =
            read_lease(control_open_or_fail(watch->path, CONTROL_LEASE, O_RDONLY), asked_ms);
        char text[NUMBERS_BYTES] = "";
        if (fgetxattr(lock, "user.zk.token", text, sizeof text - 1) < 0)
            return errno;
        *token = strtoull(text, NULL, 16);
        watch->lease = lease;
        watch->timeout_ms = lease.timeout_ms;
        if (lease.ends_ms - (int64_t)clock_boot_ms() > lease.timeout_ms * 2 / TERMINATE_PART)
            return 0;
        close(lease.fd);
        poll(NULL, 0, (int)(lease.timeout_ms / RENEW_PART));
    }
}

int lock_guard_start(struct lock_guard *guard, const struct mounted_path *path, int lock)
{
    struct watch watch = {.path = path, .parent = getpid(), .session = getsid(0)};
    int error = first_lease(&watch, lock, &guard->token);
    if (error != 0)
        return error;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return errno;
    watch.socket = sockets[1];
    guard->socket = sockets[0];
    guard->patience_ms = (int)watch.timeout_ms;
    guard->pid = fork();
    if (guard->pid == 0)
        guard_main(&watch, lock);
    error = guard->pid < 0 ? errno : 0;
    close(watch.socket);
    close(watch.lease.fd);
    close(lock);
    return error;
}

void lock_guard_enter(void *context)
{
    const struct lock_guard *guard = context;
    if (!send_word(guard->socket, getpid()) || receive_word(guard->socket, MSG_PEEK) != GUARDED)
        _exit(EXIT_FAILURE);
    receive_word(guard->socket, 0);
}

bool lock_guard_finish(struct lock_guard *guard)
{
    bool held = receive_word(guard->socket, MSG_DONTWAIT) != STOPPING;
    held &= send_word(guard->socket, FINISHED);
    /* So that the next command finds the lock free. A frozen mount is not waited for for good. */
    await_word(guard->socket, guard->patience_ms);
    return held;
}
