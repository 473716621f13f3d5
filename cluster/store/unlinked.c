#include "cluster/store/unlinked.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/store/limits.h"

/* Only a file's sole opener gets a write lease. Whoever breaks one sends a signal, so that is made
 * one which does nothing. */
static bool is_sole_opener(int file)
{
    return fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(file, F_SETLEASE, F_UNLCK) == 0;
}

/* Each step is synced, or a journal would gather them all into one. */
static void cut_down(int file, off_t size)
{
    while ((size -= STORE_STEP_BYTES) > 0)
        if (ftruncate(file, size) < 0 || fdatasync(file) < 0)
            return;
}

void unlinked_close(int file)
{
    struct stat status;
    int writable = -1;
    if (fstat(file, &status) == 0 && status.st_nlink == 0 &&
        status.st_size >= STORE_HUGE_FILE_BYTES) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        writable = open(path, O_WRONLY | O_CLOEXEC);
    }
    if (writable < 0)
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
    if (writable < 0)
        return;
    if (is_sole_opener(writable))
        cut_down(writable, status.st_size);
    close(writable);
}
