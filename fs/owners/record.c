#include "fs/owners/record.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "engine/base/reader.h"

#define RESERVED_BYTES (64 * 1024) /* so that a full disk still takes the usual records */

static void write_slot(struct record_file *file, uint32_t slot, struct slice content)
{
    char bytes[RECORD_BYTES] = {0};
    slice_copy(bytes, content);
    if (file->descriptor < 0 ||
        pwrite(file->descriptor, bytes, sizeof bytes, (off_t)slot * RECORD_BYTES) == sizeof bytes)
        return;
    if (!file->complained)
        report(REPORT_ERROR, "cannot record a lock's holder, so a restart would not fence it: %s",
               strerror(errno));
    file->complained = true;
}

static void free_slot(struct record_file *file, uint32_t slot)
{
    buffer_put(&file->free_slots, slice_of(&slot, sizeof slot));
}

uint32_t record_add(struct record_file *file, const struct record *record)
{
    uint32_t slot = file->slots;
    if (file->free_slots.length > 0) {
        file->free_slots.length -= sizeof slot;
        memcpy(&slot, file->free_slots.data + file->free_slots.length, sizeof slot);
    } else {
        file->slots++;
    }
    record_replace(file, slot, record);
    return slot;
}

void record_replace(struct record_file *file, uint32_t slot, const struct record *record)
{
    const uint64_t numbers[] = {record->session, record->key,        record->directory,
                                record->node,    record->holder.pid, record->holder.stamp};
    struct buffer bytes = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_u64(&bytes, numbers[i]);
    write_slot(file, slot, buffer_slice(&bytes));
    buffer_free(&bytes);
}

struct note record_read_note(const struct record_file *file, uint32_t slot, uint64_t key)
{
    struct note note;
    if (pread(file->notes, &note, sizeof note, (off_t)(slot * sizeof note)) != sizeof note ||
        note.key != key)
        return (struct note){.key = key};
    note.path[sizeof note.path - 1] = '\0';
    return note;
}

void record_write_note(const struct record_file *file, uint32_t slot, const struct note *note)
{
    ssize_t written = pwrite(file->notes, note, sizeof *note, (off_t)(slot * sizeof *note));
    (void)written; /* the fence holds without its note */
}

void record_remove(struct record_file *file, uint32_t slot)
{
    write_slot(file, slot, slice_text(""));
    free_slot(file, slot);
}

static bool read_slot(const struct record_file *file, uint32_t slot, char bytes[RECORD_BYTES])
{
    return pread(file->descriptor, bytes, RECORD_BYTES, (off_t)slot * RECORD_BYTES) == RECORD_BYTES;
}

static struct record decode(const char bytes[RECORD_BYTES])
{
    struct reader reader = reader_of(slice_of(bytes, RECORD_BYTES));
    struct record record;
    record.session = reader_u64(&reader);
    record.key = reader_u64(&reader);
    record.directory = reader_u64(&reader);
    record.node = reader_u64(&reader);
    record.holder.pid = (uint32_t)reader_u64(&reader);
    record.holder.stamp = reader_u64(&reader);
    return record;
}

static bool open_file(struct record_file *file, const char *path, struct failure *failure)
{
    file->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file->descriptor < 0)
        return failure_set(failure, "cannot open %s: %s", path, strerror(errno));
    char header[RECORD_BYTES];
    /* A host's crash may leave zeros, and leaves no process that the records could be about. */
    if (read_slot(file, 0, header) && header[0] != '\0' &&
        memcmp(header, RECORD_HEADER, sizeof RECORD_HEADER) != 0)
        return failure_set(failure,
                           "%s is damaged or of a newer version; remove it once every process "
                           "that held a lock on this mount has ended",
                           path);
    write_slot(file, 0, slice_text(RECORD_HEADER));
    fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, 0, RESERVED_BYTES);
    buffer_printf(&file->notes_path, "%s.notes", path);
    file->notes = open(file->notes_path.data, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return true;
}

static bool choose_path(struct buffer *path, const char *mount_point, const char *fallback)
{
    const char *runtime = geteuid() == 0 ? "/run" : getenv("XDG_RUNTIME_DIR");
    if (runtime != NULL && runtime[0] == '/' && access(runtime, W_OK) == 0)
        buffer_printf(path, "%s/quorumfs-owners-%016" PRIx64, runtime,
                      slice_hash(slice_text(mount_point), 0));
    else if (fallback != NULL)
        buffer_printf(path, "%s/owners", fallback);
    return path->length > 0;
}

bool record_open(struct record_file *file, const char *mount_point, const char *fallback,
                 void (*visit)(void *context, const struct record *record, uint32_t slot),
                 void *context, struct failure *failure)
{
    *file = (struct record_file){.descriptor = -1, .notes = -1, .slots = 1};
    if (!choose_path(&file->path, mount_point, fallback))
        return true;
    bool opened = open_file(file, file->path.data, failure);
    for (char bytes[RECORD_BYTES]; opened && read_slot(file, file->slots, bytes); file->slots++) {
        struct record record = decode(bytes);
        if (record.session != 0)
            visit(context, &record, file->slots);
        else
            free_slot(file, file->slots);
    }
    return opened;
}

void record_close(struct record_file *file, bool empty)
{
    if (file->descriptor >= 0 && empty)
        unlink(file->path.data);
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->notes >= 0 && empty)
        unlink(file->notes_path.data);
    if (file->notes >= 0)
        close(file->notes);
    buffer_free(&file->notes_path);
    buffer_free(&file->path);
    buffer_free(&file->free_slots);
}
