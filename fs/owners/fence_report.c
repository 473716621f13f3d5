#include "fs/owners/fence_report.h"

#include <inttypes.h>
#include <time.h>

#include "cluster/base/json.h"
#include "cluster/base/metrics.h"
#include "cluster/base/report.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

#define LISTED_FENCES 1000

/* A fence is explained by the first claim that its process lost. */
static const struct claim *cause_of(const struct process *process)
{
    return CONTAINER_OF(process->lost.next, struct claim, of_process);
}

static struct note note_of(const struct process *process)
{
    const struct claim *claim = cause_of(process);
    return record_read_note(&process->fs->claims.file, claim->slot, claim->record.key);
}

static struct slice command_of(const struct process *process, struct buffer *storage)
{
    struct slice text = procfs_read_file((pid_t)process->holder.pid, "comm", storage);
    return slice_cut(&text, '\n');
}

/* After a restart of the mount, the fence may have a date already. */
static int64_t date_fence(const struct process *process)
{
    struct note note = note_of(process);
    if (note.fenced_at == 0) {
        note.fenced_at = clock_wall_ms();
        record_write_note(&process->fs->claims.file, cause_of(process)->slot, &note);
    }
    return note.fenced_at;
}

void fence_report_begin(struct process *process)
{
    process->fenced_at = date_fence(process);
    process->fs->claims.fences++;
    struct buffer storage = {0};
    struct slice command = command_of(process, &storage);
    struct note note = note_of(process);
    report(REPORT_WARNING,
           "pid %u (%.*s) and its descendants are fenced: it held %s when session 0x%" PRIx64
           " ended",
           process->holder.pid, SLICE_FORMAT(command), note.path[0] != '\0' ? note.path : "a lock",
           cause_of(process)->record.session);
    buffer_free(&storage);
}

static json_t *describe(const struct process *process, uid_t viewer)
{
    char since[sizeof "2000-01-01T00:00:00Z"];
    strftime(since, sizeof since, "%FT%TZ",
             gmtime_r(&(time_t){process->fenced_at / 1000}, &(struct tm){0}));
    bool entitled = fs_is_superuser(process->fs, viewer) ||
                    procfs_user_of((pid_t)process->holder.pid) == viewer;
    struct note note = entitled ? note_of(process) : (struct note){0};
    struct buffer storage = {0};
    json_t *fence = json_pack("{sI so ss so so}", "pid", (json_int_t)process->holder.pid, "command",
                              json_text(command_of(process, &storage)), "since", since, "session",
                              json_sprintf("0x%" PRIx64, cause_of(process)->record.session), "lost",
                              json_text(slice_text(note.path)));
    buffer_free(&storage);
    return fence;
}

json_t *fence_report_status(const struct fs *fs, uid_t viewer)
{
    json_t *fences = json_array();
    table_for_each (link, &fs->processes) {
        const struct process *process = CONTAINER_OF(link, struct process, link);
        if (!list_is_empty(&process->lost) && json_array_size(fences) < LISTED_FENCES)
            json_array_append_new(fences, describe(process, viewer));
    }
    return fences;
}

void fence_report_metrics(const struct fs *fs, struct buffer *text)
{
    uint64_t count = 0;
    metrics_put_heading(text, "fenced_since_seconds",
                        "When this process was fenced, for losing a hold with this session");
    table_for_each (link, &fs->processes) {
        const struct process *process = CONTAINER_OF(link, struct process, link);
        if (!list_is_empty(&process->lost) && count++ < LISTED_FENCES)
            buffer_printf(
                text,
                "quorumfs_fenced_since_seconds{pid=\"%u\",session=\"0x%" PRIx64 "\"} %" PRId64 "\n",
                process->holder.pid, cause_of(process)->record.session, process->fenced_at / 1000);
    }
    const struct metric metrics[] = {
        {"fenced_processes", count, "Processes on this host that are fenced now"},
        {"fences_total", fs->claims.fences, "Processes on this host that have been fenced"},
    };
    metrics_put(text, metrics, COUNT_OF(metrics));
}
