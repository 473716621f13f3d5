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
#include <unistd.h>

#include "fs/limits.h"
#include "fs/owners/procfs.h"

#define NAME_BYTES 64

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

int caller_find_descriptor(pid_t process, struct open_file file)
{
    char path[NAME_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *directory = opendir(path);
    if (directory == NULL) /* it is hidden from this mount's user, or is ending */
        return procfs_is_ending(process) ? -1 : INT_MAX;
    int found = -1;
    const struct dirent *entry = NULL;
    for (int count = 0; found < 0 && (entry = readdir(directory)) != NULL; count++) {
        long number = strtol(entry->d_name, NULL, 10);
        if (count > PROC_DESCRIPTORS)
            found = INT_MAX;
        else if (entry->d_name[0] != '.' && is_descriptor_of(process, number, &file))
            found = (int)number;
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
