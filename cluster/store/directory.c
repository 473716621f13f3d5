#include "cluster/store/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME "lock"
#define LOCK_PATIENCE_MS 3000
#define LOCK_RETRY_MS 5
#define ZOOKEEPER_FOLDER "version-2"

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

int directory_list(int directory, const char *name, struct buffer *names)
{
    struct dirent **entries;
    int count = scandirat(directory, name, &entries, is_entry, NULL);
    if (count < 0)
        return -errno;
    for (int i = 0; i < count; i++) {
        buffer_put(names, slice_of(entries[i]->d_name, strlen(entries[i]->d_name) + 1));
        free(entries[i]);
    }
    free(entries);
    return 0;
}

/* Returns 0 or an errno. */
static int make_one(const char *path, mode_t mode)
{
    if (access(path, F_OK) == 0)
        return 0;
    if (mkdir(path, mode) < 0)
        return errno == EEXIST ? 0 : errno;
    struct buffer above = {0};
    buffer_printf(&above, "%s/..", path);
    int parent = open(above.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = parent < 0 || fsync(parent) < 0 ? errno : 0;
    if (parent >= 0)
        close(parent);
    buffer_free(&above);
    return error;
}

bool directory_make(const char *path, struct failure *failure)
{
    struct buffer part = {0};
    int error = 0;
    buffer_printf(&part, "%s", path);
    for (size_t i = 1; i + 1 < part.length && error == 0; i++) {
        if (path[i] != '/')
            continue;
        part.data[i] = '\0';
        error = make_one(part.data, 0755);
        part.data[i] = '/';
    }
    buffer_free(&part);
    if (error == 0)
        error = make_one(path, 0700);
    return error == 0 ||
           failure_set(failure, "cannot make the data directory %s: %s; pass another --data", path,
                       strerror(error));
}

static bool holds_zookeeper_data(int directory)
{
    struct buffer names = {0};
    directory_list(directory, ZOOKEEPER_FOLDER, &names);
    bool holds = names.length > 0;
    buffer_free(&names);
    return holds;
}

/* A slip such as `--data /var/lib` must not end with that directory closed to everyone else. */
static bool looks_shared(int directory, const struct stat *status)
{
    struct stat lock;
    bool used_before = fstatat(directory, LOCK_NAME, &lock, 0) == 0 && S_ISREG(lock.st_mode);
    if ((status->st_mode & 077) == 0 || used_before)
        return false;
    struct buffer names = {0};
    bool shared = false;
    directory_list(directory, ".", &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0 && !shared;) {
        struct slice name = slice_cut(&rest, '\0');
        struct stat entry;
        shared = !slice_is(name, "lost+found") && !slice_is(name, ZOOKEEPER_FOLDER) &&
                 fstatat(directory, name.data, &entry, 0) == 0 && S_ISDIR(entry.st_mode);
    }
    buffer_free(&names);
    return shared;
}

static bool lock_is_free(int lock, const char *path, struct failure *failure)
{
    struct flock holder = {.l_type = F_WRLCK};
    if (fcntl(lock, F_GETLK, &holder) < 0 || holder.l_type == F_UNLCK)
        return true;
    if (holder.l_pid <= 0)
        return failure_set(failure,
                           "%s is in use by a process in another container; stop it or pass "
                           "another --data",
                           path);
    return failure_set(failure, "%s is in use by pid %d; stop it or pass another --data", path,
                       (int)holder.l_pid);
}

static bool cannot_use(const char *path, struct failure *failure)
{
    return failure_set(failure, "cannot use %s as the data directory: %s; pass another --data",
                       path, strerror(errno));
}

static bool may_claim(int directory, const char *path, struct failure *failure)
{
    struct stat status;
    if (fstat(directory, &status) < 0)
        return cannot_use(path, failure);
    if (holds_zookeeper_data(directory))
        return failure_set(failure,
                           "%s holds Apache ZooKeeper's data, which quorumfs cannot read; use an "
                           "empty directory, and copy the tree with `quorumfs import`",
                           path);
    if (looks_shared(directory, &status))
        return failure_set(failure,
                           "%s holds other directories, and a data directory is private; use a new "
                           "one, or run `chmod 700` on it first",
                           path);
    return true;
}

/* A record lock, because it tells who holds it and a forked child does not share it. The last
 * holder may be on its way out, as right after an unmount, so it gets a moment. */
static bool take_lock(int lock)
{
    struct flock whole = {.l_type = F_WRLCK};
    for (int waited_ms = 0; fcntl(lock, F_SETLK, &whole) < 0; waited_ms += LOCK_RETRY_MS) {
        if ((errno != EAGAIN && errno != EACCES) || waited_ms >= LOCK_PATIENCE_MS)
            return false;
        usleep(LOCK_RETRY_MS * 1000);
    }
    return true;
}

int directory_claim(int directory, const char *path, struct failure *failure)
{
    if (!may_claim(directory, path, failure))
        return -1;
    int lock = openat(directory, LOCK_NAME, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock >= 0 && take_lock(lock) && fchmod(directory, 0700) == 0)
        return lock;
    cannot_use(path, failure);
    if (lock >= 0) {
        lock_is_free(lock, path, failure);
        close(lock);
    }
    return -1;
}

bool directory_is_unused(int directory, const char *path, struct failure *failure)
{
    int lock = openat(directory, LOCK_NAME, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return true;
    bool unused = lock_is_free(lock, path, failure);
    close(lock);
    return unused;
}
