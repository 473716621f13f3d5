#include "fs/files/callers.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/limits.h"
#include "fs/owners/procfs.h"

#define NAME_BYTES 64

/* /proc/TID/stat waits for a lock that exec() holds while it closes files. statm does not, and is
 * all zeros once a thread that is ending has given up its memory, which it does before it closes
 * its files. Such a thread is in no exec(). */
struct caller_end caller_end_of(pid_t thread)
{
    enum {
        FIELD_STATE = 3,
        FIELD_PARENT = 4,
        FIELD_EXIT_STATUS = 52
    };
    char text[PROCFS_TEXT_BYTES];
    if (procfs_text(thread, "statm", text).length == 0 || text[0] != '0')
        return (struct caller_end){0};
    procfs_text(thread, "stat", text);
    const char *command_end = strrchr(text, ')');
    struct slice rest = slice_text(command_end != NULL ? command_end + 1 : "");
    uint64_t fields[FIELD_EXIT_STATUS + 1] = {0};
    for (int i = FIELD_STATE - 1; i < FIELD_EXIT_STATUS; i++)
        slice_to_number(slice_cut(&rest, ' '), INT_MAX, &fields[i]);
    slice_to_number(slice_cut(&rest, '\n'), INT_MAX, &fields[FIELD_EXIT_STATUS]);
    /* Not PF_SIGNALED, which the other threads of a process that calls exit() have too. */
    int status = (int)fields[FIELD_EXIT_STATUS];
    return (struct caller_end){WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                               (pid_t)fields[FIELD_PARENT]};
}

/* The flag keeps the kernel from asking the file's filesystem, which may be this one. */
static bool describe_descriptor(pid_t process, long number, struct statx *file)
{
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%ld", process, number);
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, file) == 0;
}

static bool is_descriptor_of(pid_t process, long number, const struct open_file *file)
{
    struct statx facts;
    if (!describe_descriptor(process, number, &facts) || facts.stx_ino != file->serial ||
        makedev(facts.stx_dev_major, facts.stx_dev_minor) != file->device)
        return false;
    char name[NAME_BYTES];
    char text[PROCFS_TEXT_BYTES];
    snprintf(name, sizeof name, "fdinfo/%ld", number);
    procfs_text(process, name, text);
    const char *position = strstr(text, "pos:");
    const char *flags = strstr(text, "flags:");
    if (position == NULL || flags == NULL)
        return false;
    uint64_t at = strtoull(position + strlen("pos:"), NULL, 10);
    return (at == file->position || at == file->next_position) &&
           (strtol(flags + strlen("flags:"), NULL, 8) & O_ACCMODE) == file->access;
}

bool caller_has_open(pid_t process, struct open_file file)
{
    char text[PROCFS_TEXT_BYTES];
    snprintf(text, sizeof text, "/proc/%d/fd", process);
    DIR *directory = opendir(text);
    if (directory == NULL) /* it is hidden from this mount's user, or is ending */
        return procfs_text(process, "statm", text).length > 0 && text[0] != '0';
    bool found = false;
    const struct dirent *entry = NULL;
    for (int count = 0; !found && (entry = readdir(directory)) != NULL; count++) {
        found = count > PROC_DESCRIPTORS ||
                (entry->d_name[0] != '.' &&
                 is_descriptor_of(process, strtol(entry->d_name, NULL, 10), &file));
    }
    closedir(directory);
    return found;
}

bool caller_is_splicing(pid_t thread)
{
    char text[PROCFS_TEXT_BYTES];
    /* It may not have gone to sleep yet. */
    while (slice_is(procfs_text(thread, "syscall", text), "running\n"))
        sched_yield();
    char *arguments = NULL;
    long number = strtol(text, &arguments, 10);
    struct statx output;
    return number == SYS_splice ||
           (number == SYS_sendfile &&
            describe_descriptor(thread, strtol(arguments, NULL, 16), &output) &&
            !S_ISSOCK(output.stx_mode));
}
