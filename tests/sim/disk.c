#include "tests/sim/disk.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/store/files.h"
#include "engine/base/check.h"

#define CRASH_OPERATIONS_MOST 8 /* about as many as the longest job makes */

/* A file is free when it has no name, now or on disk, and is not open. */
struct file {
    struct buffer bytes;
    struct buffer synced; /* what a loss of power is sure to leave */
    size_t dirty_from;    /* before this, `bytes` and `synced` agree */
    unsigned handles;
    unsigned names;
    unsigned synced_names; /* counts changes that are not yet synced too */
};

struct entry {
    struct file_name name;
    int file;
};

/* `from` loses its file and `to` gets `file`, as one step. Either name may be empty. */
struct name_change {
    struct file_name from;
    struct file_name to;
    int file;
};

/* The buffers are arrays. */
struct sim_disk {
    struct disk disk;
    uint64_t seed;
    uint64_t draws;
    struct buffer files;
    struct buffer entries;
    struct buffer synced_entries;
    struct buffer changes;
    uint64_t capacity;

    struct disk_job *job;
    struct disk_job *copy_job;
    int copy_result;
    bool dying; /* after `operations_left` */
    uint64_t operations_left;
    bool fail_next_sync;
    bool failed;
};

#define ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define ITEM_COUNT(buffer, type) ((buffer).length / sizeof(type))

static struct sim_disk *sim(const struct disk *disk)
{
    return (struct sim_disk *)disk;
}

static uint64_t draw(struct sim_disk *disk, uint64_t bound)
{
    disk->draws++;
    return slice_hash(slice_of(&disk->draws, sizeof disk->draws), disk->seed) % bound;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static struct file *file_at(const struct disk *disk, int file)
{
    CHECK(file >= 0 && (size_t)file < ITEM_COUNT(sim(disk)->files, struct file));
    return &ITEMS(sim(disk)->files, struct file)[file];
}

static void set_length(struct buffer *bytes, size_t length)
{
    if (length > bytes->length)
        memset(buffer_reserve(bytes, length - bytes->length), 0, length - bytes->length);
    bytes->length = length;
}

static void copy_from(struct buffer *to, const struct buffer *from, size_t offset)
{
    to->length = least(offset, least(to->length, from->length));
    if (from->length > to->length)
        buffer_put(to, slice_of(from->data + to->length, from->length - to->length));
}

static struct entry *find_entry(struct buffer *entries, const char *name)
{
    for (size_t i = 0; i < ITEM_COUNT(*entries, struct entry); i++)
        if (strcmp(ITEMS(*entries, struct entry)[i].name.text, name) == 0)
            return &ITEMS(*entries, struct entry)[i];
    return NULL;
}

static void drop_entry(struct buffer *entries, const char *name)
{
    struct entry *entry = find_entry(entries, name);
    if (entry == NULL)
        return;
    entries->length -= sizeof *entry;
    *entry = *(struct entry *)(void *)(entries->data + entries->length);
}

static void apply_change(struct buffer *entries, const struct name_change *change)
{
    struct entry entry = {change->to, change->file};
    drop_entry(entries, change->from.text);
    drop_entry(entries, change->to.text);
    if (change->to.text[0] != '\0')
        buffer_put(entries, slice_of(&entry, sizeof entry));
}

static void count_names(struct sim_disk *disk)
{
    struct file *files = ITEMS(disk->files, struct file);
    for (size_t i = 0; i < ITEM_COUNT(disk->files, struct file); i++)
        files[i].names = files[i].synced_names = 0;
    for (size_t i = 0; i < ITEM_COUNT(disk->entries, struct entry); i++)
        files[ITEMS(disk->entries, struct entry)[i].file].names++;
    for (size_t i = 0; i < ITEM_COUNT(disk->synced_entries, struct entry); i++)
        files[ITEMS(disk->synced_entries, struct entry)[i].file].synced_names++;
    for (size_t i = 0; i < ITEM_COUNT(disk->changes, struct name_change); i++)
        files[ITEMS(disk->changes, struct name_change)[i].file].synced_names++;
}

static void change_names(struct sim_disk *disk, const char *from, const char *to, int file)
{
    struct name_change change = {.file = file};
    slice_copy(change.from.text, slice_text(from));
    slice_copy(change.to.text, slice_text(to));
    apply_change(&disk->entries, &change);
    buffer_put(&disk->changes, slice_of(&change, sizeof change));
    count_names(disk);
}

/* Has the process died before this operation? */
static bool is_dead(struct disk *disk)
{
    if (!sim(disk)->dying)
        return false;
    if (sim(disk)->operations_left == 0)
        return true;
    sim(disk)->operations_left--;
    return false;
}

uint64_t sim_disk_used(const struct disk *disk)
{
    uint64_t used = 0;
    for (size_t i = 0; i < ITEM_COUNT(sim(disk)->files, struct file); i++) {
        const struct file *file = file_at(disk, (int)i);
        used += file->names + file->handles > 0 ? file->bytes.length : 0;
    }
    return used;
}

static uint64_t free_bytes(struct disk *disk)
{
    uint64_t used = sim_disk_used(disk);
    return sim(disk)->capacity > used ? sim(disk)->capacity - used : 0;
}

static int new_file(struct sim_disk *disk)
{
    size_t count = ITEM_COUNT(disk->files, struct file);
    for (size_t i = 0; i < count; i++) {
        struct file *file = file_at(&disk->disk, (int)i);
        if (file->names + file->synced_names + file->handles == 0) {
            file->bytes.length = file->synced.length = file->dirty_from = 0;
            return (int)i;
        }
    }
    set_length(&disk->files, disk->files.length + sizeof(struct file));
    return (int)count;
}

static int open_file(struct disk *disk, const char *name, enum disk_access access)
{
    const struct entry *entry = find_entry(&sim(disk)->entries, name);
    if (entry == NULL && access == DISK_READ)
        return -ENOENT;
    if (entry == NULL && is_dead(disk))
        return -EIO;
    int file = entry != NULL ? entry->file : new_file(sim(disk));
    if (entry == NULL)
        change_names(sim(disk), "", name, file);
    file_at(disk, file)->handles++;
    return file;
}

static void close_file(struct disk *disk, int file)
{
    CHECK(file_at(disk, file)->handles-- > 0);
}

static int64_t size_of(struct disk *disk, int file)
{
    return (int64_t)file_at(disk, file)->bytes.length;
}

static int64_t read_file(struct disk *disk, int file, uint64_t offset, char *to, size_t length)
{
    const struct buffer *bytes = &file_at(disk, file)->bytes;
    if (offset >= bytes->length)
        return 0;
    return slice_copy(to, slice_of(bytes->data + offset, least(length, bytes->length - offset))) -
           to;
}

/* A write that fails stops at the end of a sector, as the kernel's stops at the end of a page. */
static int write_file(struct disk *disk, int handle, uint64_t offset, struct slice bytes)
{
    struct file *file = file_at(disk, handle);
    size_t end = offset + bytes.length;
    int result = 0;
    if (is_dead(disk))
        return -EIO;
    if (end > file->bytes.length && end - file->bytes.length > free_bytes(disk)) {
        end = file->bytes.length + free_bytes(disk);
        result = -ENOSPC;
    } else if (sim(disk)->dying && sim(disk)->operations_left == 0 && draw(sim(disk), 2) == 0) {
        end = offset + draw(sim(disk), bytes.length + 1);
        result = -EIO;
    }
    if (result < 0)
        end -= end % DISK_SECTOR_BYTES;
    if (end <= offset)
        return result;
    if (end > file->bytes.length)
        set_length(&file->bytes, end);
    memcpy(file->bytes.data + offset, bytes.data, end - offset);
    file->dirty_from = least(file->dirty_from, offset);
    return result;
}

static int resize_file(struct disk *disk, int handle, uint64_t size)
{
    struct file *file = file_at(disk, handle);
    if (is_dead(disk))
        return -EIO;
    if (size > file->bytes.length && size - file->bytes.length > free_bytes(disk))
        return -ENOSPC;
    set_length(&file->bytes, size);
    file->dirty_from = least(file->dirty_from, size);
    return 0;
}

static void settle_file(struct file *file)
{
    copy_from(&file->synced, &file->bytes, file->dirty_from);
    file->dirty_from = file->bytes.length;
}

static void settle_names(struct sim_disk *disk)
{
    copy_from(&disk->synced_entries, &disk->entries, 0);
    disk->changes.length = 0;
    count_names(disk);
}

static bool sync_fails(struct disk *disk)
{
    bool fails = is_dead(disk) || sim(disk)->fail_next_sync;
    sim(disk)->fail_next_sync = false;
    return fails;
}

static int sync_file(struct disk *disk, int handle)
{
    struct file *file = file_at(disk, handle);
    if (!sync_fails(disk)) {
        settle_file(file);
        return 0;
    }
    /* As on Linux: the pages still read well, and no later sync will write them. */
    if (!sim(disk)->dying) {
        set_length(&file->synced, file->bytes.length);
        file->dirty_from = file->bytes.length;
    }
    return -EIO;
}

static int sync_names(struct disk *disk)
{
    if (sync_fails(disk))
        return -EIO;
    settle_names(sim(disk));
    return 0;
}

static int rename_file(struct disk *disk, const char *from, const char *to)
{
    const struct entry *entry = find_entry(&sim(disk)->entries, from);
    if (entry == NULL)
        return -ENOENT;
    if (is_dead(disk))
        return -EIO;
    change_names(sim(disk), from, to, entry->file);
    return 0;
}

static int link_file(struct disk *disk, const char *from, const char *to)
{
    const struct entry *entry = find_entry(&sim(disk)->entries, from);
    if (entry == NULL)
        return -ENOENT;
    if (find_entry(&sim(disk)->entries, to) != NULL)
        return -EEXIST;
    if (is_dead(disk))
        return -EIO;
    change_names(sim(disk), "", to, entry->file);
    return 0;
}

static int remove_file(struct disk *disk, const char *name)
{
    return rename_file(disk, name, "");
}

static int list_names(struct disk *disk, struct buffer *names)
{
    for (size_t i = 0; i < ITEM_COUNT(sim(disk)->entries, struct entry); i++) {
        const char *name = ITEMS(sim(disk)->entries, struct entry)[i].name.text;
        buffer_put(names, slice_of(name, strlen(name) + 1));
    }
    return 0;
}

static void run(struct disk *disk, struct disk_job *job)
{
    CHECK(sim(disk)->job == NULL);
    sim(disk)->job = job;
}

static void run_on_copy(struct disk *disk, struct disk_job *job)
{
    CHECK(sim(disk)->copy_job == NULL);
    sim(disk)->copy_job = job;
    sim(disk)->copy_result = job->work(job);
}

static void abandon_jobs(struct disk *disk)
{
    sim(disk)->job = sim(disk)->copy_job = NULL;
    sim(disk)->failed = sim(disk)->fail_next_sync = false;
}

static void fail(struct disk *disk, const char *why)
{
    (void)why;
    sim(disk)->failed = true;
}

static const struct disk_operations operations = {
    open_file,  close_file,  size_of,     read_file,    write_file, resize_file,
    sync_file,  rename_file, link_file,   remove_file,  sync_names, list_names,
    free_bytes, run,         run_on_copy, abandon_jobs, fail,
};

struct disk *sim_disk_create(uint64_t seed)
{
    struct sim_disk *disk = allocate(sizeof *disk);
    disk->disk = (struct disk){.operations = &operations, .path = "disk"};
    disk->seed = seed;
    disk->capacity = UINT64_MAX / 2;
    return &disk->disk;
}

void sim_disk_destroy(struct disk *disk)
{
    for (size_t i = 0; i < ITEM_COUNT(sim(disk)->files, struct file); i++) {
        CHECK(file_at(disk, (int)i)->handles == 0);
        buffer_free(&file_at(disk, (int)i)->bytes);
        buffer_free(&file_at(disk, (int)i)->synced);
    }
    buffer_free(&sim(disk)->files);
    buffer_free(&sim(disk)->entries);
    buffer_free(&sim(disk)->synced_entries);
    buffer_free(&sim(disk)->changes);
    free(disk);
}

bool sim_disk_is_busy(const struct disk *disk)
{
    return sim(disk)->job != NULL || sim(disk)->copy_job != NULL;
}

void sim_disk_step(struct disk *disk)
{
    struct disk_job *job = sim(disk)->job;
    struct disk_job *copy_job = sim(disk)->copy_job;
    if (copy_job != NULL && (job == NULL || draw(sim(disk), 4) == 0)) {
        sim(disk)->copy_job = NULL;
        copy_job->done(copy_job, sim(disk)->copy_result);
    } else if (job != NULL) {
        sim(disk)->job = NULL;
        job->done(job, job->work(job));
    }
}

/* Each sector that was not synced is on disk or not, and the length is either. */
static void lose_sectors(struct sim_disk *disk, struct file *file)
{
    size_t start = file->dirty_from - file->dirty_from % DISK_SECTOR_BYTES;
    if (draw(disk, 4) != 0)
        set_length(&file->synced, file->bytes.length);
    size_t end = least(file->synced.length, file->bytes.length);
    for (size_t at = start; at < end; at += DISK_SECTOR_BYTES)
        if (draw(disk, 3) != 0)
            memcpy(file->synced.data + at, file->bytes.data + at,
                   least(DISK_SECTOR_BYTES, end - at));
    copy_from(&file->bytes, &file->synced, 0);
    file->dirty_from = file->bytes.length;
}

static void lose_power(struct sim_disk *disk)
{
    for (size_t i = 0; i < ITEM_COUNT(disk->changes, struct name_change); i++)
        if (draw(disk, 2) == 0)
            apply_change(&disk->synced_entries, &ITEMS(disk->changes, struct name_change)[i]);
    copy_from(&disk->entries, &disk->synced_entries, 0);
    settle_names(disk);
    for (size_t i = 0; i < ITEM_COUNT(disk->entries, struct entry); i++)
        lose_sectors(disk, file_at(&disk->disk, ITEMS(disk->entries, struct entry)[i].file));
}

void sim_disk_crash(struct disk *disk, bool power_lost)
{
    struct disk_job *job = sim(disk)->job;
    if (job != NULL) {
        sim(disk)->dying = true;
        sim(disk)->operations_left = draw(sim(disk), draw(sim(disk), CRASH_OPERATIONS_MOST) + 2);
        job->work(job);
        sim(disk)->dying = false;
    }
    abandon_jobs(disk);
    if (power_lost)
        lose_power(sim(disk));
}

static void change_byte(struct sim_disk *disk, struct file *file, size_t at)
{
    unsigned char before = (unsigned char)file->bytes.data[at];
    char after = (char)((before + draw(disk, 254)) % 255 + 1);
    file->bytes.data[at] = after;
    if (at < file->synced.length)
        file->synced.data[at] = after;
}

void sim_disk_corrupt(struct disk *disk)
{
    size_t count = ITEM_COUNT(sim(disk)->entries, struct entry);
    if (count == 0)
        return;
    struct entry entry = ITEMS(sim(disk)->entries, struct entry)[draw(sim(disk), count)];
    struct file *file = file_at(disk, entry.file);
    if (file->bytes.length > 0)
        change_byte(sim(disk), file, draw(sim(disk), file->bytes.length));
}

void sim_disk_wipe(struct disk *disk)
{
    sim(disk)->entries.length = 0;
    settle_names(sim(disk));
}

void sim_disk_set_capacity(struct disk *disk, uint64_t bytes)
{
    sim(disk)->capacity = least(bytes, UINT64_MAX / 2);
}

void sim_disk_fail_next_sync(struct disk *disk)
{
    sim(disk)->fail_next_sync = true;
}

bool sim_disk_has_failed(const struct disk *disk)
{
    return sim(disk)->failed;
}
