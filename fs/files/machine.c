#include "fs/files/machine.h"

#include <errno.h>

#include "engine/base/check.h"

static bool has(const struct file_machine *file, unsigned traits)
{
    return (file->traits & traits) != 0;
}

static void lose(struct file_machine *file, enum file_state state, int error)
{
    file->state = state;
    file->failure = error;
    file->draft = FILE_NO_DRAFT;
}

static void settle_truncation(struct file_machine *file)
{
    if (file->state == FILE_EMPTIED)
        file->state = FILE_BLANK;
}

/* Is it a new file whose name only one creator can win? A sequential name has no rivals. */
static bool takes_name(const struct file_machine *file)
{
    return file->place == FILE_UNBORN && has(file, FILE_EXCLUSIVE | FILE_EPHEMERAL) &&
           !has(file, FILE_SEQUENTIAL);
}

/* O_EXCL has one winner at the open. So has a shell's `: > name@ephemeral`, which makes no later
 * call that could carry an error. */
static enum file_action on_create(const struct file_machine *file)
{
    bool contested = takes_name(file) && has(file, FILE_EXCLUSIVE | FILE_OF_SHELL);
    return contested ? FILE_DO_CLAIM : FILE_DO_NOTHING;
}

/* Many programs never look at what close returns, so a write that can lose must lose at once. */
static enum file_action on_write(struct file_machine *file, bool hears_close)
{
    file->state = FILE_WRITTEN;
    if (!hears_close)
        return FILE_DO_DRAFT;
    bool can_lose = has(file, FILE_GUARDED) || takes_name(file);
    return can_lose && file->draft == FILE_NO_DRAFT ? FILE_DO_RESERVE : FILE_DO_NOTHING;
}

static enum file_action publish(const struct file_machine *file)
{
    if (file->state == FILE_WRITTEN)
        return FILE_DO_COMMIT;
    return file->place == FILE_UNBORN ? FILE_DO_BIRTH : FILE_DO_NOTHING;
}

/* Any other early file that was never written must stay: someone may have opened it to lock it. */
static enum file_action on_writer_killed(struct file_machine *file)
{
    if (!machine_minds_close(file) || has(file, FILE_APPENDING))
        return FILE_DO_NOTHING;
    bool retracts =
        machine_awaits_output(file) || (file->state == FILE_WRITTEN && file->place == FILE_EARLY);
    lose(file, FILE_LOST, ECANCELED);
    return retracts ? FILE_DO_RETRACT : FILE_DO_NOTHING;
}

/* dash opens the file of `generate > f` itself. It may also go on to write, as in `{ a; b; } > f`,
 * so the death of a child that wrote nothing only cancels the truncation. */
static enum file_action on_child_killed(struct file_machine *file)
{
    if (file->draft == FILE_NO_DRAFT && !has(file, FILE_APPENDING)) {
        settle_truncation(file);
        file->traits |= FILE_ABANDONED;
    }
    return FILE_DO_NOTHING;
}

static enum file_action on_close(struct file_machine *file)
{
    if (machine_awaits_output(file) && has(file, FILE_ABANDONED))
        return on_writer_killed(file);
    if (!machine_owes(file))
        return FILE_DO_NOTHING;
    if (has(file, FILE_FENCED) && file->state != FILE_WRITTEN) {
        lose(file, FILE_LOST, ENOLCK);
        return FILE_DO_REFUSE;
    }
    return machine_has_value(file) ? FILE_DO_COMMIT : FILE_DO_BIRTH;
}

/* A file that stays open and unwritten, as a log does, has to appear. But a queue's consumer must
 * never find an empty task. */
static enum file_action on_linger(const struct file_machine *file)
{
    bool task = has(file, FILE_SEQUENTIAL) && !has(file, FILE_EPHEMERAL);
    bool appears = file->place == FILE_UNBORN && file->state != FILE_WRITTEN && !task &&
                   !has(file, FILE_FENCED);
    return appears ? FILE_DO_EARLY_BIRTH : FILE_DO_NOTHING;
}

/* Setting the time is the only call of touch(1) that can tell it that the file was not made. */
static enum file_action on_set_time(const struct file_machine *file)
{
    bool touched = file->place == FILE_UNBORN && file->state != FILE_WRITTEN &&
                   file->draft == FILE_NO_DRAFT && !has(file, FILE_SEQUENTIAL);
    return touched ? FILE_DO_BIRTH : FILE_DO_NOTHING;
}

static enum file_action on_call(struct file_machine *file, enum file_event event)
{
    switch (event) {
    case FILE_ON_CREATE:
        return on_create(file);
    case FILE_ON_WRITE:
    case FILE_ON_INHERITED_WRITE:
        return on_write(file, event == FILE_ON_WRITE && !has(file, FILE_OF_SHELL));
    case FILE_ON_APPEND:
        return file->state == FILE_WRITTEN ? FILE_DO_COMMIT : FILE_DO_APPEND;
    case FILE_ON_RESIZE:
        file->state = FILE_WRITTEN;
        return FILE_DO_NOTHING;
    case FILE_ON_SET_TIME:
        return on_set_time(file);
    case FILE_ON_SYNC:
        return file->state == FILE_EMPTIED ? FILE_DO_COMMIT : publish(file);
    case FILE_ON_LOCK:
        if (file->place == FILE_EARLY)
            file->place = FILE_BY_NODE;
        return publish(file);
    case FILE_ON_UNLOCK:
        return file->state == FILE_WRITTEN ? FILE_DO_COMMIT : FILE_DO_NOTHING;
    case FILE_ON_PUBLISH:
        return publish(file);
    case FILE_ON_CLOSE:
        return on_close(file);
    case FILE_ON_WRITER_KILLED:
        return on_writer_killed(file);
    case FILE_ON_CHILD_KILLED:
        return on_child_killed(file);
    case FILE_ON_LINGER:
        return on_linger(file);
    default: /* FILE_ON_OVERDUE: a name that others are refused has to be there for them to see */
        return takes_name(file) && file->draft != FILE_NO_DRAFT ? FILE_DO_EARLY_BIRTH
                                                                : FILE_DO_NOTHING;
    }
}

/* A lock may still be taken on a file that exists, since that is how a fence is lifted. */
static bool is_refused_after_failure(const struct file_machine *file, enum file_event event)
{
    switch (event) {
    case FILE_ON_WRITE:
    case FILE_ON_INHERITED_WRITE:
    case FILE_ON_APPEND:
    case FILE_ON_RESIZE:
        return true;
    case FILE_ON_SYNC:
    case FILE_ON_PUBLISH:
    case FILE_ON_CLOSE:
        return file->state == FILE_LOST;
    case FILE_ON_SET_TIME:
    case FILE_ON_LOCK:
        return file->place == FILE_UNBORN;
    default:
        return false;
    }
}

static void on_stored(struct file_machine *file)
{
    enum file_action done = file->doing;
    CHECK(done != FILE_DO_NOTHING);
    file->doing = FILE_DO_NOTHING;
    switch (done) {
    case FILE_DO_CLAIM:
    case FILE_DO_RESERVE:
    case FILE_DO_DRAFT:
        if (file->failure == 0)
            file->draft = done == FILE_DO_DRAFT ? FILE_DRAFTED : FILE_CLAIMED;
        break;
    case FILE_DO_BIRTH:
    case FILE_DO_EARLY_BIRTH:
        settle_truncation(file);
        file->place = done == FILE_DO_BIRTH ? FILE_BY_NODE : FILE_EARLY;
        if (file->draft == FILE_CLAIMED)
            file->draft = FILE_NO_DRAFT;
        break;
    default:
        file->state = file->failure == 0 ? FILE_CLEAN : FILE_BARRED;
        file->place = FILE_BY_NODE;
        file->draft = FILE_NO_DRAFT;
        break;
    }
}

static void on_news(struct file_machine *file, enum file_event event)
{
    bool unborn = file->place == FILE_UNBORN;
    switch (event) {
    case FILE_ON_BORN: /* an outside ensemble can claim a name only by making the file */
        if (unborn) {
            settle_truncation(file);
            bool claiming = file->doing == FILE_DO_CLAIM || file->doing == FILE_DO_RESERVE;
            file->place = claiming ? FILE_EARLY : FILE_BY_NODE;
        }
        break;
    case FILE_ON_FOLLOW:
        file->place = unborn ? FILE_UNBORN : FILE_BY_NODE;
        break;
    case FILE_ON_UNLINK:
        file->place = FILE_BY_NODE;
        file->draft = FILE_NO_DRAFT;
        break;
    case FILE_ON_OUTDATED:
        settle_truncation(file);
        break;
    case FILE_ON_REDIRECT:
        file->traits |= FILE_OUTPUT;
        break;
    case FILE_ON_FENCE:
        lose(file, machine_owes(file) || file->state == FILE_LOST ? FILE_LOST : FILE_BARRED,
             ENOLCK);
        break;
    default: /* FILE_ON_LOCK_GRANTED: what was lost before the lock does not count under it */
        file->traits &= ~(unsigned)FILE_FENCED;
        file->place = unborn ? FILE_UNBORN : FILE_BY_NODE;
        if (file->failure != 0 && !unborn && file->doing == FILE_DO_NOTHING) {
            file->failure = 0;
            file->state = FILE_CLEAN;
        }
        break;
    }
}

enum file_action machine_step(struct file_machine *file, enum file_event event)
{
    if (event == FILE_ON_STORED) {
        on_stored(file);
        return FILE_DO_NOTHING;
    }
    if (event > FILE_ON_STORED) {
        on_news(file, event);
        return FILE_DO_NOTHING;
    }
    CHECK(file->doing == FILE_DO_NOTHING);
    if (file->failure != 0)
        return is_refused_after_failure(file, event) ? FILE_DO_REFUSE : FILE_DO_NOTHING;
    enum file_action action = on_call(file, event);
    if (action >= FILE_DO_CLAIM)
        file->doing = action;
    return action;
}

bool machine_error_is_passing(int error)
{
    return error == EHOSTDOWN || error == ETIMEDOUT || error == ENOSPC;
}

enum file_action machine_fail(struct file_machine *file, int error)
{
    enum file_action failed = file->doing;
    file->doing = FILE_DO_NOTHING;
    bool passing = machine_error_is_passing(error);
    /* An append stands alone, and nobody is waiting for an early birth. */
    if ((failed == FILE_DO_APPEND && file->place != FILE_UNBORN) ||
        (failed == FILE_DO_EARLY_BIRTH && passing))
        return FILE_DO_NOTHING;
    /* The caller was told that what the draft holds is stored, so that must still appear. */
    bool promised =
        file->draft == FILE_DRAFTED || (file->draft == FILE_CLAIMED && file->state != FILE_WRITTEN);
    bool releases = passing && promised && (failed == FILE_DO_COMMIT || failed == FILE_DO_BIRTH);
    lose(file, FILE_LOST, releases ? ETIMEDOUT : error);
    return releases ? FILE_DO_RELEASE_DRAFT : FILE_DO_NOTHING;
}
