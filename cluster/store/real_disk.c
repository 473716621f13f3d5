#include "cluster/store/real_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/store/directory.h"
#include "cluster/store/limits.h"
#include "cluster/store/real_jobs.h"
#include "engine/base/check.h"

struct real_disk {
    struct disk disk;
    struct buffer path;
    int directory;
    int lock;
    struct real_jobs *jobs;
};

static struct real_disk *real(struct disk *disk)
{
    return CONTAINER_OF(disk, struct real_disk, disk);
}

static int last_error(void)
{
    return errno == EDQUOT ? -ENOSPC : -errno;
}

static int checked(int result)
{
    return result < 0 ? last_error() : result;
}

static int open_file(struct disk *disk, const char *name, enum disk_access access)
{
    int flags = access == DISK_READ ? O_RDONLY : O_RDWR | O_CREAT;
    return checked(openat(real(disk)->directory, name, flags | O_CLOEXEC, 0600));
}

static uint64_t free_bytes(struct disk *disk)
{
    struct statvfs space;
    /* A filesystem that gives no size, such as ramfs, has no limit to tell of. */
    if (fstatvfs(real(disk)->directory, &space) < 0 || space.f_blocks == 0)
        return UINT64_MAX / 2;
    return (uint64_t)space.f_bavail * space.f_frsize;
}

/* The last close of a removed file frees its pages and blocks, which for a large one takes longer
 * than a request should wait. So it is left for later, unless the room may be needed now. */
static void close_file(struct disk *disk, int file)
{
    struct stat status;
    if (real(disk)->jobs != NULL && fstat(file, &status) == 0 && status.st_nlink == 0 &&
        status.st_size >= STORE_LARGE_FILE_BYTES && free_bytes(disk) / 4 > (uint64_t)status.st_size)
        real_jobs_close(real(disk)->jobs, file);
    else
        close(file);
}

static int64_t size_of(struct disk *disk, int file)
{
    (void)disk;
    off_t size = lseek(file, 0, SEEK_END);
    return size < 0 ? last_error() : size;
}

static int64_t read_file(struct disk *disk, int file, uint64_t offset, char *to, size_t length)
{
    size_t done = 0;
    (void)disk;
    while (done < length) {
        ssize_t count = pread(file, to + done, length - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return last_error();
        done += count > 0 ? (size_t)count : 0;
    }
    return (int64_t)done;
}

static int write_file(struct disk *disk, int file, uint64_t offset, struct slice bytes)
{
    (void)disk;
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count =
            pwrite(file, bytes.data + done, bytes.length - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return last_error();
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static int resize_file(struct disk *disk, int file, uint64_t size)
{
    int64_t before = size_of(disk, file);
    if (before < 0)
        return (int)before;
    if ((int64_t)size <= before)
        return checked(ftruncate(file, (off_t)size));
    int error = posix_fallocate(file, before, (off_t)size - before);
    /* A failure may have taken all the room that there was. */
    if (error != 0 && ftruncate(file, before) < 0)
        return last_error();
    return -error;
}

static int sync_file(struct disk *disk, int file)
{
    (void)disk;
    return checked(fdatasync(file));
}

/* Gives the name `from`'s file, or none. Its old file is held open meanwhile: see close_file. */
static int replace_name(struct disk *disk, const char *from, const char *name)
{
    int directory = real(disk)->directory;
    int old = open_file(disk, name, DISK_READ);
    int result = checked(from != NULL ? renameat(directory, from, directory, name)
                                      : unlinkat(directory, name, 0));
    if (old >= 0)
        close_file(disk, old);
    return result;
}

/* Only history gets a second name. It is seldom read, so its pages go back to the kernel, as they
 * would have if the file were removed. That too is slow enough to be left for later. */
static int link_file(struct disk *disk, const char *from, const char *to)
{
    int file = open_file(disk, from, DISK_READ);
    if (file < 0)
        return file;
    if (real(disk)->jobs != NULL)
        real_jobs_close(real(disk)->jobs, file);
    else
        close(file);
    return checked(linkat(real(disk)->directory, from, real(disk)->directory, to, 0));
}

static int remove_file(struct disk *disk, const char *name)
{
    return replace_name(disk, NULL, name);
}

static int sync_names(struct disk *disk)
{
    return checked(fsync(real(disk)->directory));
}

static int list_names(struct disk *disk, struct buffer *names)
{
    return directory_list(real(disk)->directory, ".", names);
}

static void run(struct disk *disk, struct disk_job *job)
{
    real_jobs_run(real(disk)->jobs, job);
}

static void run_on_copy(struct disk *disk, struct disk_job *job)
{
    real_jobs_fork(real(disk)->jobs, job, real(disk)->directory);
}

static void abandon_jobs(struct disk *disk)
{
    if (real(disk)->jobs != NULL)
        real_jobs_abandon(real(disk)->jobs);
}

static void fail(struct disk *disk, const char *why)
{
    (void)disk;
    report(REPORT_ERROR, "%s", why);
    _exit(EXIT_FAILURE);
}

static const struct disk_operations operations = {
    .open = open_file,
    .close = close_file,
    .size = size_of,
    .read = read_file,
    .write = write_file,
    .resize = resize_file,
    .sync = sync_file,
    .rename = replace_name,
    .link = link_file,
    .remove = remove_file,
    .sync_names = sync_names,
    .list = list_names,
    .free_bytes = free_bytes,
    .run = run,
    .run_on_copy = run_on_copy,
    .abandon_jobs = abandon_jobs,
    .fail = fail,
};

static struct disk *create(int directory, const char *path)
{
    struct real_disk *disk = allocate(sizeof *disk);
    buffer_printf(&disk->path, "%s", path);
    disk->disk = (struct disk){.operations = &operations, .path = disk->path.data};
    disk->directory = directory;
    disk->lock = -1;
    return &disk->disk;
}

struct disk *real_disk_view(const char *path, struct failure *failure)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        return create(directory, path);
    failure_set(failure, "cannot open the directory %s: %s", path, strerror(errno));
    return NULL;
}

struct disk *real_disk_of_paths(void)
{
    return create(AT_FDCWD, "");
}

struct disk *real_disk_open(const char *path, uv_loop_t *loop, struct failure *failure)
{
    struct disk *disk = directory_make(path, failure) ? real_disk_view(path, failure) : NULL;
    if (disk == NULL)
        return NULL;
    real(disk)->lock = directory_claim(real(disk)->directory, path, failure);
    if (real(disk)->lock < 0) {
        real_disk_close(disk);
        return NULL;
    }
    if (loop != NULL)
        real(disk)->jobs = real_jobs_create(loop);
    return disk;
}

bool real_disk_is_unused(struct disk *disk, struct failure *failure)
{
    return directory_is_unused(real(disk)->directory, disk->path, failure);
}

void real_disk_close(struct disk *disk)
{
    if (real(disk)->jobs != NULL)
        real_jobs_destroy(real(disk)->jobs);
    if (real(disk)->lock >= 0)
        close(real(disk)->lock);
    if (real(disk)->directory >= 0)
        close(real(disk)->directory);
    buffer_free(&real(disk)->path);
    free(real(disk));
}
