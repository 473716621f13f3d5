#include "fs/owners/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "fs/limits.h"

#define PATH_BYTES 64
#define LONGEST_FILE_BYTES (1024 * 1024)
#define FLAG_EXITING 0x4
#define FLAG_FORKED_WITHOUT_EXEC 0x40

static const char *path_of(char path[PATH_BYTES], pid_t pid, const char *file)
{
    snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, file);
    return path;
}

/* Empty if it cannot be read. A NUL follows it. */
static struct slice read_text(const char *path, char text[PROCFS_TEXT_BYTES])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, text, PROCFS_TEXT_BYTES - 1) : 0;
    if (file >= 0)
        close(file);
    struct slice whole = slice_of(text, length > 0 ? (size_t)length : 0);
    text[whole.length] = '\0';
    return whole;
}

struct slice procfs_text(pid_t pid, const char *file, char text[PROCFS_TEXT_BYTES])
{
    char path[PATH_BYTES];
    return read_text(path_of(path, pid, file), text);
}

int procfs_open(pid_t pid, const char *file)
{
    char path[PATH_BYTES];
    return open(path_of(path, pid, file), O_RDONLY | O_CLOEXEC);
}

struct slice procfs_read_file(pid_t pid, const char *file, struct buffer *storage)
{
    int descriptor = procfs_open(pid, file);
    if (descriptor >= 0) {
        read_all(descriptor, LONGEST_FILE_BYTES, storage);
        close(descriptor);
    }
    return storage->length > 0 ? buffer_slice(storage) : slice_text("");
}

/* The last number on the line of /proc/PID/status that starts with `label`, or 0. */
static pid_t status_number(pid_t pid, const char *label)
{
    char text[PROCFS_TEXT_BYTES];
    struct slice rest = procfs_text(pid, "status", text);
    uint64_t number = 0;
    while (rest.length > 0 && number == 0) {
        struct slice line = slice_cut(&rest, '\n');
        if (!slice_is(slice_cut(&line, '\t'), label))
            continue;
        while (line.length > 0)
            slice_to_number(slice_cut(&line, '\t'), INT_MAX, &number);
        break;
    }
    return (pid_t)number;
}

bool procfs_is_thread_of(pid_t thread, pid_t process)
{
    if (thread == 0 || process == 0)
        return false;
    return thread == process || tgkill(process, thread, 0) == 0 || errno == EPERM;
}

pid_t procfs_process_of(pid_t thread)
{
    static _Atomic pid_t last; /* checking a guess costs far less than reading /proc */
    if (thread == 0 || tgkill(thread, thread, 0) == 0 || errno == EPERM)
        return thread;
    pid_t process = last;
    if (!procfs_is_thread_of(thread, process))
        process = status_number(thread, "Tgid:");
    last = process;
    return process;
}

pid_t procfs_parent_of(pid_t process)
{
    return status_number(process, "PPid:");
}

pid_t procfs_own_pid(pid_t process)
{
    return status_number(process, "NSpid:");
}

uid_t procfs_user_of(pid_t process)
{
    char path[PATH_BYTES];
    struct stat facts;
    return stat(path_of(path, process, ""), &facts) == 0 ? facts.st_uid : (uid_t)-1;
}

/* Appends their pids, oldest first. False if the list is hidden, or longer than `limit` bytes. */
static bool list_children(pid_t thread, size_t limit, struct buffer *pids)
{
    char file[PATH_BYTES / 2];
    snprintf(file, sizeof file, "task/%d/children", thread);
    int descriptor = procfs_open(thread, file);
    if (descriptor < 0)
        return false;
    struct buffer text = {0};
    bool whole = read_all(descriptor, limit, &text) == 0 && text.length <= limit;
    close(descriptor);
    struct slice rest = buffer_slice(&text);
    for (uint64_t child; whole && slice_to_number(slice_cut(&rest, ' '), INT_MAX, &child);)
        buffer_put(pids, slice_of(&(pid_t){(pid_t)child}, sizeof(pid_t)));
    buffer_free(&text);
    return whole;
}

pid_t procfs_youngest_child(pid_t thread)
{
    struct buffer pids = {0};
    pid_t child = list_children(thread, PROCFS_TEXT_BYTES / 2, &pids) ? 0 : -1;
    if (pids.length > 0)
        memcpy(&child, pids.data + pids.length - sizeof child, sizeof child);
    buffer_free(&pids);
    return child;
}

size_t procfs_later_children(pid_t parent, pid_t child, pid_t *later, size_t most)
{
    struct buffer pids = {0};
    list_children(parent, LONGEST_FILE_BYTES, &pids);
    const pid_t *all = (const void *)pids.data;
    size_t count = 0;
    bool passed = false;
    for (size_t i = 0; i < pids.length / sizeof *all && count < most; i++) {
        if (passed)
            later[count++] = all[i];
        passed |= all[i] == child;
    }
    buffer_free(&pids);
    return count;
}

/* statm is all zeros once a thread has given up its memory, which precedes closing its files. */
bool procfs_is_ending(pid_t thread)
{
    char text[PROCFS_TEXT_BYTES];
    return procfs_text(thread, "statm", text).length == 0 || text[0] == '0';
}

/* A thread that is ending is in no exec(), so its stat cannot block. */
bool procfs_read_if_ending(pid_t thread, struct procfs_facts *facts)
{
    return procfs_is_ending(thread) && procfs_read(thread, facts);
}

static uint64_t boot_hash(void)
{
    static _Atomic uint64_t hash;
    char text[PROCFS_TEXT_BYTES];
    if (hash == 0)
        hash = slice_hash(read_text("/proc/sys/kernel/random/boot_id", text), 0);
    return hash;
}

bool procfs_read(pid_t process, struct procfs_facts *facts)
{
    enum {
        FIELD_STATE = 3,
        FIELD_PARENT = 4,
        FIELD_GROUP = 5,
        FIELD_SESSION = 6,
        FIELD_TERMINAL_GROUP = 8,
        FIELD_FLAGS = 9,
        FIELD_REAPED_FAULTS = 11,
        FIELD_USER_TICKS = 14,
        FIELD_SYSTEM_TICKS = 15,
        FIELD_PRIORITY = 18,
        FIELD_START = 22,
        FIELD_STACK = 28,
        FIELD_IGNORED = 33,
        FIELD_EXIT_STATUS = 52
    };
    char path[PATH_BYTES];
    char text[PROCFS_TEXT_BYTES];
    read_text(path_of(path, process, "stat"), text);
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (open == NULL || close == NULL || close[1] == '\0')
        return false;
    uint64_t fields[FIELD_EXIT_STATUS + 1] = {0};
    struct slice rest = slice_of(close + 2, strcspn(close + 2, "\n"));
    for (int i = FIELD_STATE; i <= FIELD_EXIT_STATUS; i++)
        slice_to_number(slice_cut(&rest, ' '), UINT64_MAX, &fields[i]);
    /* Not PF_SIGNALED, which the other threads of a process that calls exit() have too. */
    int status = (int)fields[FIELD_EXIT_STATUS];
    *facts = (struct procfs_facts){
        .self = {(uint32_t)process, boot_hash() + fields[FIELD_START]},
        .parent = (pid_t)fields[FIELD_PARENT],
        .group = (pid_t)fields[FIELD_GROUP],
        .session = (pid_t)fields[FIELD_SESSION],
        .terminal_group = (pid_t)fields[FIELD_TERMINAL_GROUP], /* its -1 is no number */
        .ignored_signals = fields[FIELD_IGNORED],
        .stack = fields[FIELD_STACK],
        .priority = fields[FIELD_PRIORITY],
        .reaped_faults = fields[FIELD_REAPED_FAULTS],
        .cpu_ticks = fields[FIELD_USER_TICKS] + fields[FIELD_SYSTEM_TICKS],
        .state = close[2],
        .forked = fields[FIELD_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .exiting = fields[FIELD_FLAGS] & FLAG_EXITING,
        .fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
    };
    snprintf(facts->command, sizeof facts->command, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

/* Each exec() puts the stack at a random address, and a fork keeps it. */
bool procfs_is_fork_of(const struct procfs_facts *child, const struct procfs_facts *parent)
{
    return child->forked && !parent->exiting && child->stack == parent->stack &&
           child->session == parent->session;
}

struct slice procfs_link(pid_t pid, const char *file, char target[PATH_MAX])
{
    char path[PATH_BYTES];
    ssize_t length = readlink(path_of(path, pid, file), target, PATH_MAX);
    return slice_of(target, length > 0 ? (size_t)length : 0);
}

bool procfs_inherits(pid_t child, pid_t parent, int descriptor)
{
    long order = syscall(SYS_kcmp, child, parent, KCMP_FILE, descriptor, descriptor);
    if (order >= 0)
        return order == 0;
    /* A container may forbid kcmp(), and one open of a file then looks like another. */
    char target[PATH_MAX];
    char inherited[PATH_MAX];
    char file[16];
    snprintf(file, sizeof file, "fd/%d", descriptor);
    struct slice name = procfs_link(child, file, target);
    return name.length > 0 && slice_equal(name, procfs_link(parent, file, inherited));
}

unsigned procfs_own_pipes(pid_t child, pid_t parent)
{
    char target[PATH_MAX];
    char inherited[PATH_MAX];
    char file[16];
    unsigned pipes = 0;
    /* Downwards, which is how a new child moves its pipes. */
    for (int descriptor = SHELL_DESCRIPTORS - 1; descriptor >= 0; descriptor--) {
        snprintf(file, sizeof file, "fd/%d", descriptor);
        struct slice pipe = procfs_link(child, file, target);
        if (slice_starts_with(pipe, slice_text("pipe:")) &&
            !slice_equal(pipe, procfs_link(parent, file, inherited)) &&
            !slice_equal(pipe, procfs_link(parent, "fd/1", inherited)))
            pipes |= 1U << descriptor;
    }
    return pipes;
}

enum procfs_wait procfs_wait_of(pid_t process)
{
    char text[PROCFS_TEXT_BYTES];
    /* Yama hides the system call, but not the name of the kernel's function. */
    procfs_text(process, "wchan", text);
    if (strstr(text, "sigsuspend") != NULL)
        return WAIT_OTHER;
    struct slice rest = procfs_text(process, "syscall", text);
    uint64_t call;
    if (!slice_to_number(slice_cut(&rest, ' '), INT_MAX, &call))
        return WAIT_UNTOLD;
    bool reads_output = call == SYS_read && !slice_is(slice_cut(&rest, ' '), "0x0");
    return call == SYS_wait4 || reads_output ? WAIT_COMMAND : WAIT_OTHER;
}

static ino_t pid_namespace_of(pid_t process)
{
    char path[PATH_BYTES];
    struct stat facts;
    return stat(path_of(path, process, "ns/pid"), &facts) == 0 ? facts.st_ino : 0;
}

pid_t procfs_translate(pid_t viewer, pid_t pid)
{
    ino_t space = pid_namespace_of(viewer);
    if (space == pid_namespace_of(getpid()))
        return procfs_process_of(pid);
    DIR *all = space != 0 ? opendir("/proc") : NULL;
    pid_t found = 0;
    for (const struct dirent *entry; all != NULL && found == 0 && (entry = readdir(all)) != NULL;) {
        uint64_t each = 0;
        if (slice_to_number(slice_text(entry->d_name), INT_MAX, &each) &&
            pid_namespace_of((pid_t)each) == space && procfs_own_pid((pid_t)each) == pid)
            found = (pid_t)each;
    }
    if (all != NULL)
        closedir(all);
    return found;
}
