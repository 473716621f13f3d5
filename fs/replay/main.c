/* The replay process. It makes the system call that it is told to, on the mount and nowhere else.
 * It must not be a thread of the daemon: one that waits for its own /dev/fuse cannot be killed. It
 * keeps nothing open between orders, which would make the mount busy. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/base/reader.h"
#include "fs/fs.h"
#include "fs/replay/protocol.h"

struct target {
    int directory;
    char name[LIMIT_NAME_BYTES + 2];
};

static bool set_name(struct target *target, struct slice name)
{
    errno = ENAMETOOLONG;
    if (name.length >= sizeof target->name)
        return false;
    *slice_copy(target->name, name) = '\0';
    return true;
}

/* After an unmount, or under another mount, the same path leads to somebody's real files. */
static int enter(int directory, const char *name, dev_t device)
{
    int entered = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    struct statx facts;
    if (entered < 0 || (statx(entered, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &facts) == 0 &&
                        makedev(facts.stx_dev_major, facts.stx_dev_minor) == device))
        return entered;
    close(entered);
    errno = EXDEV;
    return -1;
}

/* One name at a time, since a path may be longer than a system call takes. */
static bool reach(struct target *target, struct slice root, dev_t device, struct slice path)
{
    if (!set_name(target, root))
        return false;
    do {
        int outer = target->directory;
        target->directory = enter(outer >= 0 ? outer : AT_FDCWD, target->name, device);
        if (outer >= 0)
            close(outer);
        if (target->directory < 0 || !set_name(target, slice_cut(&path, '/')))
            return false;
    } while (path.length > 0);
    return true;
}

static const struct timespec only_mtime[] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};

static int modify(const struct target *at)
{
    return utimensat(at->directory, at->name, only_mtime, AT_SYMLINK_NOFOLLOW);
}

static int write_nothing(const struct target *at, int flags)
{
    int file = openat(at->directory, at->name, O_WRONLY | O_NOFOLLOW | flags, 0600);
    if (file < 0)
        return errno == ETXTBSY ? modify(at) : -1;
    int status = flags & O_CREAT ? 0 : futimens(file, only_mtime);
    close(file);
    return status;
}

static int create(const struct target *at, mode_t type)
{
    if (type == S_IFDIR)
        return mkdirat(at->directory, at->name, 0700);
    if (type == S_IFLNK)
        return symlinkat(".", at->directory, at->name);
    return write_nothing(at, O_CREAT | O_EXCL);
}

static void look_up(const struct target *at)
{
    struct statx ignored;
    statx(at->directory, at->name, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0, &ignored);
}

static int move(const struct target *from, const struct target *to, mode_t type)
{
    /* A directory that someone has looked up under its new name has moved there in the kernel. A
     * lookup brings it back, but not one that runs under the rename's own lock. */
    if (type == S_IFDIR)
        look_up(from);
    return renameat(from->directory, from->name, to->directory, to->name);
}

/* d_delete() leaves a negative dentry unless the name is in use, and that would keep the directory
 * from being pruned. Being in use delays DELETE_SELF, so it is only for what nobody has seen. */
static int remove_name(const struct target *at, mode_t type, bool seen)
{
    int held = seen ? -1 : openat(at->directory, at->name, O_PATH | O_NOFOLLOW);
    int status = unlinkat(at->directory, at->name, type == S_IFDIR ? AT_REMOVEDIR : 0);
    if (held >= 0)
        close(held);
    return status;
}

static int act(enum replay_kind kind, mode_t type, bool seen, const struct target *at,
               const struct target *to)
{
    switch (kind) {
    case REPLAY_CREATE:
        return create(at, type);
    case REPLAY_DELETE:
        return remove_name(at, type, seen);
    case REPLAY_RENAME:
        return move(at, to, type);
    case REPLAY_FORGET:
        look_up(at);
        return 0;
    case REPLAY_WRITE:
        return type == S_IFREG ? write_nothing(at, 0) : modify(at);
    case REPLAY_MODIFY:
        return modify(at);
    default:
        return utimensat(at->directory, at->name, NULL, AT_SYMLINK_NOFOLLOW);
    }
}

static int obey(struct slice order)
{
    struct reader reader = reader_of(order);
    enum replay_kind kind = reader_bounded(&reader, REPLAY_FORGET);
    mode_t type = reader_bounded(&reader, S_IFMT);
    bool seen = reader_bounded(&reader, 1);
    dev_t device = reader_u64(&reader);
    struct slice root = reader_counted(&reader);
    struct slice path = reader_counted(&reader);
    struct slice second_path = reader_counted(&reader);
    if (!reader_finished(&reader))
        return EPROTO;

    struct target at = {.directory = -1};
    struct target to = {.directory = -1};
    if (kind == REPLAY_DELETE && second_path.length > 0 && reach(&to, root, device, second_path))
        unlinkat(to.directory, to.name, AT_REMOVEDIR);
    bool done = reach(&at, root, device, path) &&
                (kind != REPLAY_RENAME || reach(&to, root, device, second_path)) &&
                act(kind, type, seen, &at, &to) == 0;
    int error = done ? 0 : errno;
    if (at.directory >= 0)
        close(at.directory);
    if (to.directory >= 0)
        close(to.directory);
    return error;
}

int fs_replay_main(void)
{
    prctl(PR_SET_NAME, "quorumfs-replay");
    /* These come to the whole process group, and it is the daemon that decides when to stop. */
    signal(SIGHUP, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    struct buffer order = {0};
    uint32_t length = 0;
    while (fread(&length, sizeof length, 1, stdin) == 1) {
        length = be32toh(length);
        if (fread(buffer_reserve(&order, length), 1, length, stdin) != length)
            break;
        uint8_t error = (uint8_t)obey(slice_of(order.data, length));
        if (write(STDIN_FILENO, &error, 1) != 1)
            break;
    }
    buffer_free(&order);
    return 0;
}
