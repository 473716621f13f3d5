#include "cluster/store/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "cluster/store/past_file.h"
#include "engine/base/check.h"

struct file_name file_name_of(const char *name, const char *suffix)
{
    struct file_name result;
    int length = snprintf(result.text, sizeof result.text, "%s%s", name, suffix);
    CHECK(length < (int)sizeof result.text);
    return result;
}

struct file_name file_name_of_segment(uint64_t number)
{
    struct file_name result;
    snprintf(result.text, sizeof result.text, FILE_SEGMENT_PREFIX "%010" PRIu64, number);
    return result;
}

uint64_t file_name_to_segment(struct slice name)
{
    struct slice digits = name;
    uint64_t number = 0;
    slice_cut(&digits, '-');
    if (!slice_to_number(digits, UINT64_MAX, &number))
        return 0;
    return slice_is(name, file_name_of_segment(number).text) ? number : 0;
}

bool file_name_is_ours(struct slice name)
{
    if (past_file_parse(name, &(struct past_file){0}))
        return true;
    struct slice stem = slice_cut(&name, '.');
    bool plain = name.length == 0;
    if (slice_is(stem, FILE_SNAPSHOT) || file_name_to_segment(stem) != 0)
        return plain || slice_is(name, &FILE_DAMAGED_SUFFIX[1]);
    return plain && (slice_is(stem, FILE_STATE) || slice_is(stem, FILE_MARK) ||
                     slice_is(stem, FILE_RESERVE));
}

/* If `result` says that the disk is full, gives it back some of the reserve. True if it did. */
static bool made_room(struct disk *disk, int result, uint64_t bytes)
{
    if (result != -ENOSPC)
        return false;
    uint64_t held = file_size(disk, FILE_RESERVE);
    uint64_t step = bytes + held / 32 + DISK_SECTOR_BYTES;
    return held > 0 && file_set_reserve(disk, held > step ? held - step : 0) == 0;
}

int file_remove(struct disk *disk, const char *name)
{
    int result = disk->operations->remove(disk, name);
    return result == -ENOENT ? 0 : result;
}

int file_create(struct disk *disk, const char *name)
{
    int file = file_remove(disk, name);
    if (file < 0)
        return file;
    do
        file = disk->operations->open(disk, name, DISK_WRITE);
    while (made_room(disk, file, 0));
    return file;
}

uint64_t file_size(struct disk *disk, const char *name)
{
    int file = disk->operations->open(disk, name, DISK_READ);
    if (file < 0)
        return 0;
    int64_t size = disk->operations->size(disk, file);
    disk->operations->close(disk, file);
    return size < 0 ? 0 : (uint64_t)size;
}

int file_read(struct disk *disk, int file, uint64_t offset, size_t length, struct buffer *to)
{
    int64_t count = disk->operations->read(disk, file, offset, buffer_reserve(to, length), length);
    if (count < 0)
        return (int)count;
    to->length += (size_t)count;
    if (disk->progress != NULL)
        disk->progress((size_t)count);
    return 0;
}

int file_write(struct disk *disk, int file, uint64_t offset, struct slice bytes)
{
    int result;
    do
        result = disk->operations->write(disk, file, offset, bytes);
    while (made_room(disk, result, bytes.length));
    if (disk->progress != NULL)
        disk->progress(bytes.length);
    return result;
}

int file_sync(struct disk *disk, int file)
{
    return disk->operations->sync(disk, file) < 0 ? -EIO : 0;
}

int file_sync_names(struct disk *disk)
{
    return disk->operations->sync_names(disk) < 0 ? -EIO : 0;
}

int file_move(struct disk *disk, const char *from, const char *to)
{
    int result;
    do
        result = disk->operations->rename(disk, from, to);
    while (made_room(disk, result, 0));
    return result < 0 ? result : file_sync_names(disk);
}

int file_install(struct disk *disk, const char *from, const char *to)
{
    int file = disk->operations->open(disk, from, DISK_READ);
    if (file < 0)
        return file;
    int result = file_sync(disk, file);
    disk->operations->close(disk, file);
    if (result < 0)
        return result;
    /* The old file is held open, so that none of it is freed while a crash could bring it back. */
    int old = disk->operations->open(disk, to, DISK_READ);
    result = file_move(disk, from, to);
    if (old >= 0)
        disk->operations->close(disk, old);
    return result;
}

int file_replace(struct disk *disk, const char *name, struct slice bytes)
{
    int file = file_create(disk, FILE_NEW);
    if (file < 0)
        return file;
    int result = file_write(disk, file, 0, bytes);
    if (result == 0)
        result = file_sync(disk, file);
    disk->operations->close(disk, file);
    return result < 0 ? result : file_move(disk, FILE_NEW, name);
}

int file_set_reserve(struct disk *disk, uint64_t bytes)
{
    int file = disk->operations->open(disk, FILE_RESERVE, DISK_WRITE);
    if (file < 0)
        return file;
    int result = disk->operations->resize(disk, file, bytes);
    disk->operations->close(disk, file);
    return result;
}
