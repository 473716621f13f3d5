#include "fs/owners/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fs/limits.h"

#define PATH_BYTES 64
#define FLAG_EXITING 0x4
#define FLAG_FORKED_WITHOUT_EXEC 0x40

struct errand {
    void (*work)(void *data);
    atomic_bool abandoned; /* by one of the two threads; the other frees it */
    max_align_t data[];
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->data);
    if (atomic_exchange(&errand->abandoned, true))
        free(errand);
    return NULL;
}

bool proc_guarded(void (*work)(void *data), void *data, size_t size)
{
    struct errand *errand = allocate(sizeof *errand + size);
    errand->work = work;
    memcpy(errand->data, data, size);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, errand) != 0) {
        free(errand);
        return false;
    }
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += PROC_PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &limit) != 0) {
        pthread_detach(thread);
        if (!atomic_exchange(&errand->abandoned, true))
            return false;
    }
    memcpy(data, errand->data, size);
    free(errand);
    return true;
}

static const char *path_of(char path[PATH_BYTES], pid_t pid, const char *file)
{
    snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, file);
    return path;
}

/* Empty if it cannot be read. A NUL follows it. */
static struct slice read_text(const char *path, char text[PROC_TEXT_BYTES])
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file >= 0 ? read(file, text, PROC_TEXT_BYTES - 1) : 0;
    if (file >= 0)
        close(file);
    struct slice whole = slice_of(text, length > 0 ? (size_t)length : 0);
    text[whole.length] = '\0';
    return whole;
}

struct slice proc_text(pid_t pid, const char *file, char text[PROC_TEXT_BYTES])
{
    char path[PATH_BYTES];
    return read_text(path_of(path, pid, file), text);
}

/* The last number on the line of /proc/PID/status that starts with `label`, or 0. */
static pid_t status_number(pid_t pid, const char *label)
{
    char path[PATH_BYTES];
    char text[PROC_TEXT_BYTES];
    struct slice rest = read_text(path_of(path, pid, "status"), text);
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

bool proc_is_thread_of(pid_t thread, pid_t process)
{
    if (thread == 0 || process == 0)
        return false;
    return thread == process || tgkill(process, thread, 0) == 0 || errno == EPERM;
}

pid_t proc_process_of(pid_t thread)
{
    static _Atomic pid_t last; /* checking a guess costs far less than reading /proc */
    if (thread == 0 || tgkill(thread, thread, 0) == 0 || errno == EPERM)
        return thread;
    pid_t process = last;
    if (!proc_is_thread_of(thread, process))
        process = status_number(thread, "Tgid:");
    last = process;
    return process;
}

pid_t proc_parent_of(pid_t process)
{
    return status_number(process, "PPid:");
}

bool proc_descends_from(pid_t thread, pid_t ancestor)
{
    pid_t process = proc_process_of(thread);
    for (int steps = 0; process != 0 && process != ancestor && steps < PROC_ANCESTORS; steps++)
        process = proc_parent_of(process);
    return process != 0 && process == ancestor;
}

bool proc_belongs_to(pid_t process, uid_t uid)
{
    char path[PATH_BYTES];
    struct stat facts;
    return stat(path_of(path, process, ""), &facts) == 0 && facts.st_uid == uid;
}

bool proc_has_children(pid_t thread)
{
    char path[PATH_BYTES];
    char text[PROC_TEXT_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", thread, thread);
    return read_text(path, text).length > 0 || access(path, R_OK) != 0;
}

static uint64_t boot_hash(void)
{
    static _Atomic uint64_t hash;
    char text[PROC_TEXT_BYTES];
    if (hash == 0)
        hash = slice_hash(read_text("/proc/sys/kernel/random/boot_id", text), 0);
    return hash;
}

bool proc_read(pid_t process, struct proc_facts *facts)
{
    enum {
        FIELD_STATE = 3,
        FIELD_PARENT = 4,
        FIELD_FLAGS = 9,
        FIELD_START = 22
    };
    char path[PATH_BYTES];
    char text[PROC_TEXT_BYTES];
    read_text(path_of(path, process, "stat"), text);
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (open == NULL || close == NULL || close[1] == '\0')
        return false;
    uint64_t fields[FIELD_START + 1] = {0};
    struct slice rest = slice_text(close + 2);
    for (int i = FIELD_STATE; i <= FIELD_START; i++)
        slice_to_number(slice_cut(&rest, ' '), UINT64_MAX, &fields[i]);
    *facts = (struct proc_facts){
        .self = {(uint32_t)process, boot_hash() + fields[FIELD_START]},
        .parent = (pid_t)fields[FIELD_PARENT],
        .forked = fields[FIELD_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .exiting = fields[FIELD_FLAGS] & FLAG_EXITING,
    };
    snprintf(facts->command, sizeof facts->command, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

static void identify(void *data)
{
    struct holder *holder = data;
    struct proc_facts facts;
    *holder = proc_read((pid_t)holder->pid, &facts) ? facts.self : (struct holder){0};
}

int proc_identify(pid_t process, struct holder *holder)
{
    *holder = (struct holder){.pid = (uint32_t)process};
    if (!proc_guarded(identify, holder, sizeof *holder))
        return EAGAIN;
    return holder->pid != 0 ? 0 : ESRCH;
}

static void copy_base_name(char name[PROC_NAME_BYTES], const char *path)
{
    const char *slash = strrchr(path, '/');
    struct slice base = slice_text(slash != NULL ? slash + 1 : path);
    /* A program that was upgraded while it ran has " (deleted)" after its name. */
    base = slice_cut(&base, ' ');
    snprintf(name, PROC_NAME_BYTES, "%.*s", SLICE_FORMAT(base));
}

bool proc_program(pid_t process, char name[PROC_NAME_BYTES])
{
    char path[PATH_BYTES];
    char target[PATH_MAX];
    ssize_t length = readlink(path_of(path, process, "exe"), target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    copy_base_name(name, target);
    return length > 0;
}

void proc_applet(pid_t process, char name[PROC_NAME_BYTES])
{
    char path[PATH_BYTES];
    char text[PROC_TEXT_BYTES];
    struct slice words = read_text(path_of(path, process, "cmdline"), text);
    copy_base_name(name, text + (text[0] == '-')); /* a login shell's mark */
    slice_cut(&words, '\0');
    if (strcmp(name, "busybox") == 0 && words.length > 0)
        copy_base_name(name, words.data);
}

static ino_t pid_namespace_of(pid_t process)
{
    char path[PATH_BYTES];
    struct stat facts;
    return stat(path_of(path, process, "ns/pid"), &facts) == 0 ? facts.st_ino : 0;
}

pid_t proc_translate(pid_t viewer, pid_t pid)
{
    ino_t space = pid_namespace_of(viewer);
    if (space == pid_namespace_of(getpid()))
        return proc_process_of(pid);
    DIR *all = space != 0 ? opendir("/proc") : NULL;
    pid_t found = 0;
    for (const struct dirent *entry; all != NULL && found == 0 && (entry = readdir(all)) != NULL;) {
        uint64_t each = 0;
        if (slice_to_number(slice_text(entry->d_name), INT_MAX, &each) &&
            pid_namespace_of((pid_t)each) == space && status_number((pid_t)each, "NSpid:") == pid)
            found = (pid_t)each;
    }
    if (all != NULL)
        closedir(all);
    return found;
}

struct descriptor {
    int number;
    dev_t device;
    ino_t serial;
    bool pipe;
    bool reads;
};

struct descriptors {
    size_t count;
    struct descriptor each[PROC_DESCRIPTORS];
};

/* False if they could not all be listed. */
static bool list_descriptors(pid_t process, struct descriptors *list)
{
    char path[PATH_BYTES];
    DIR *directory = opendir(path_of(path, process, "fd"));
    list->count = 0;
    if (directory == NULL)
        return false;
    const struct dirent *entry = NULL;
    while (list->count < PROC_DESCRIPTORS && (entry = readdir(directory)) != NULL) {
        /* The flag keeps the kernel from asking the file's filesystem, which may be this one. */
        struct statx file;
        struct stat link;
        uint64_t number = 0;
        if (!slice_to_number(slice_text(entry->d_name), INT_MAX, &number) ||
            statx(dirfd(directory), entry->d_name, AT_STATX_DONT_SYNC, 0, &file) != 0)
            continue;
        bool pipe = S_ISFIFO(file.stx_mode);
        bool reads = pipe &&
                     fstatat(dirfd(directory), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                     (link.st_mode & S_IRUSR);
        list->each[list->count++] =
            (struct descriptor){(int)number, makedev(file.stx_dev_major, file.stx_dev_minor),
                                file.stx_ino, pipe, reads};
    }
    closedir(directory);
    return entry == NULL;
}

static bool reads_pipe(const struct descriptors *list, const struct descriptor *pipe)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct descriptor *each = &list->each[i];
        if (each->reads && each->device == pipe->device && each->serial == pipe->serial)
            return true;
    }
    return false;
}

bool proc_pipes_to(pid_t process, pid_t reader)
{
    struct descriptors own;
    struct descriptors readers;
    list_descriptors(process, &own);
    list_descriptors(reader, &readers);
    for (size_t i = 0; i < own.count; i++) {
        const struct descriptor *each = &own.each[i];
        if (each->pipe && !reads_pipe(&own, each) && reads_pipe(&readers, each))
            return true;
    }
    return false;
}
