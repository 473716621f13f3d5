#include "tests/everyday/calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define VALUE_BYTES 9000 /* over two pages */
#define SET_TIMES_BELOW 1000000

static int finish(int fd, ssize_t outcome)
{
    int error = errno;
    if (close(fd) < 0 && outcome >= 0)
        return -1;
    errno = error;
    return outcome < 0 ? -1 : 0;
}

/* A directory's size and link count are each filesystem's own business. */
static void describe_status(const struct stat *status, struct buffer *seen)
{
    buffer_printf(seen, " mode %o owner %u:%u", status->st_mode, status->st_uid, status->st_gid);
    if (!S_ISDIR(status->st_mode))
        buffer_printf(seen, " size %jd links %ju", (intmax_t)status->st_size,
                      (uintmax_t)status->st_nlink);
    if (status->st_mtime < SET_TIMES_BELOW)
        buffer_printf(seen, " mtime %jd", (intmax_t)status->st_mtime);
}

static int describe_open_file(int fd, struct buffer *seen)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -1;
    describe_status(&status, seen);
    char piece[VALUE_BYTES / 2];
    uint64_t hash = 0;
    off_t offset = 0;
    ssize_t count = 0;
    for (; (count = pread(fd, piece, sizeof piece, offset)) > 0; offset += count)
        hash = slice_hash(slice_of(piece, (size_t)count), hash);
    buffer_printf(seen, " read %jd hash %jx", (intmax_t)offset, (uintmax_t)hash);
    return (int)count;
}

static ssize_t write_value(int fd, unsigned number)
{
    char value[VALUE_BYTES];
    size_t length = number % (number % 3 == 0 ? VALUE_BYTES : 20);
    for (size_t i = 0; i < length; i++)
        value[i] = (char)(number + i * i);
    return write(fd, value, length);
}

static int call_write(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    static const int ways[] = {O_CREAT | O_TRUNC, O_CREAT | O_EXCL, O_CREAT | O_APPEND, O_CREAT,
                               O_TRUNC,           O_APPEND,         O_CREAT | O_TRUNC};
    int fd = openat(directory, choices->path, O_WRONLY | ways[choices->number % 7], 0666);
    return fd < 0 ? -1 : finish(fd, write_value(fd, choices->number));
}

static int call_edit(int directory, const struct choices *choices, struct buffer *seen)
{
    int fd = openat(directory, choices->path, O_RDWR | O_CREAT, 0640);
    if (fd < 0)
        return -1;
    unsigned number = choices->number;
    bool done = lseek(fd, number / 7 % VALUE_BYTES, SEEK_SET) >= 0 &&
                write_value(fd, number) >= 0 &&
                (number / 11 % 2 || ftruncate(fd, number / 13 % VALUE_BYTES) == 0) &&
                (number / 17 % 4 || fsync(fd) == 0);
    return finish(fd, done ? describe_open_file(fd, seen) : -1);
}

static int call_read(int directory, const struct choices *choices, struct buffer *seen)
{
    int fd = openat(directory, choices->path, O_RDONLY);
    return fd < 0 ? -1 : finish(fd, describe_open_file(fd, seen));
}

static int call_unlink_open(int directory, const struct choices *choices, struct buffer *seen)
{
    int fd = openat(directory, choices->path, O_RDONLY | O_NOFOLLOW);
    if (fd < 0)
        return -1;
    return finish(fd,
                  unlinkat(directory, choices->path, 0) < 0 ? -1 : describe_open_file(fd, seen));
}

/* As editors and rsync save: the name changes while the file is open. */
static int call_rename_open(int directory, const struct choices *choices, struct buffer *seen)
{
    int fd = openat(directory, choices->path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return -1;
    bool done = write_value(fd, choices->number) >= 0 &&
                renameat(directory, choices->path, directory, choices->other) == 0 &&
                write_value(fd, choices->number + 1) >= 0;
    return finish(fd, done ? describe_open_file(fd, seen) : -1);
}

static int call_stat(int directory, const struct choices *choices, struct buffer *seen)
{
    struct stat status;
    if (fstatat(directory, choices->path, &status, choices->number % 2 ? AT_SYMLINK_NOFOLLOW : 0) <
        0)
        return -1;
    describe_status(&status, seen);
    return 0;
}

static int describe_entry(int directory, const struct dirent *entry, struct buffer *seen)
{
    struct stat status;
    buffer_printf(seen, "\n%s type %d", entry->d_name, entry->d_type);
    if (fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    describe_status(&status, seen);
    buffer_printf(seen, status.st_ino == entry->d_ino ? "" : " with another inode number");
    if (S_ISDIR(status.st_mode))
        return describe_tree(directory, entry->d_name, seen);
    if (S_ISLNK(status.st_mode)) {
        char target[CALL_PATH_BYTES] = "";
        ssize_t length = readlinkat(directory, entry->d_name, target, sizeof target - 1);
        buffer_printf(seen, " to %s", target);
        return (int)length;
    }
    int fd = openat(directory, entry->d_name, O_RDONLY);
    return fd < 0 ? -1 : finish(fd, describe_open_file(fd, seen));
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

int describe_tree(int directory, const char *path, struct buffer *seen)
{
    int fd = openat(directory, path, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return -1;
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, is_not_dots, alphasort);
    int outcome = count;
    buffer_printf(seen, " {");
    for (int i = 0; i < count; i++) {
        if (outcome >= 0)
            outcome = describe_entry(fd, entries[i], seen);
        free(entries[i]);
    }
    buffer_printf(seen, " }");
    free(entries);
    return finish(fd, outcome);
}

static int call_list(int directory, const struct choices *choices, struct buffer *seen)
{
    return describe_tree(directory, choices->path, seen);
}

static int call_mkdir(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return mkdirat(directory, choices->path, choices->number & 01777);
}

static int call_remove(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return unlinkat(directory, choices->path, choices->number % 2 ? AT_REMOVEDIR : 0);
}

static int call_rename(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return renameat2(directory, choices->path, directory, choices->other,
                     choices->number % 4 ? 0 : RENAME_NOREPLACE);
}

static int call_symlink(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return symlinkat(choices->other, directory, choices->path);
}

static int call_chmod(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return fchmodat(directory, choices->path, choices->number & 07777, 0);
}

static int call_chown(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    return fchownat(directory, choices->path, choices->number % 4 - 1, choices->number / 4 % 4 - 1,
                    AT_SYMLINK_NOFOLLOW);
}

static int call_utimens(int directory, const struct choices *choices, struct buffer *seen)
{
    (void)seen;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {choices->number % SET_TIMES_BELOW, 0}};
    return utimensat(directory, choices->path, times, AT_SYMLINK_NOFOLLOW);
}

const struct file_call file_calls[] = {
    {"write", 10, call_write},
    {"edit", 3, call_edit},
    {"read", 8, call_read},
    {"unlink while open", 2, call_unlink_open},
    {"rename while open", 2, call_rename_open},
    {"stat", 10, call_stat},
    {"list", 3, call_list},
    {"mkdir", 14, call_mkdir},
    {"remove", 18, call_remove},
    {"rename", 14, call_rename},
    {"symlink", 2, call_symlink},
    {"chmod", 2, call_chmod},
    {"chown", 2, call_chown},
    {"utimens", 2, call_utimens},
    {0},
};
