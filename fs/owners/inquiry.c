#include "fs/owners/inquiry.h"

#include <errno.h>

#include "fs/owners/process.h"
#include "fs/owners/procfs.h"
#include "fs/state.h"

static const struct inquiry_pid *find_pid(const struct inquiry *inquiry, uint32_t pid,
                                          bool of_caller)
{
    for (size_t i = 0; inquiry != NULL && i < inquiry->count; i++) {
        if (inquiry->pids[i].pid == pid && inquiry->pids[i].of_caller == of_caller)
            return &inquiry->pids[i];
    }
    return NULL;
}

static void ask_for_pid(struct inquiry *inquiry, uint32_t pid, bool of_caller)
{
    inquiry->asked = true;
    if (find_pid(inquiry, pid, of_caller) == NULL && inquiry->count < INQUIRY_PIDS)
        inquiry->pids[inquiry->count++] = (struct inquiry_pid){.pid = pid, .of_caller = of_caller};
}

void inquiry_ask_for_name(struct inquiry *inquiry, const struct name_flags *flags)
{
    if (flags->owner != NAME_OWNER_CALLER && flags->owner != NAME_OWNER_MOUNT)
        ask_for_pid(inquiry, flags->owner, true);
    if ((flags->set & (NAME_SEQ | NAME_LAST)) ||
        ((flags->set & NAME_EPHEMERAL) && flags->owner == NAME_OWNER_CALLER))
        inquiry->asked = inquiry->about_script = true;
}

void inquiry_ask_for_process(const struct fs *fs, struct inquiry *inquiry, pid_t pid)
{
    if (pid != 0 && process_find(fs, pid, NULL) == NULL)
        ask_for_pid(inquiry, (uint32_t)pid, false);
}

static void answer(void *data)
{
    struct inquiry *inquiry = data;
    inquiry->answered = true;
    if (inquiry->about_script)
        inquiry->script_error = owner_find_script(inquiry->thread, &inquiry->script);
    for (struct inquiry_pid *each = inquiry->pids; each < inquiry->pids + inquiry->count; each++) {
        pid_t pid = (pid_t)each->pid;
        struct procfs_facts facts;
        if (procfs_read(each->of_caller ? procfs_translate(inquiry->thread, pid) : pid, &facts))
            each->found = facts.self;
    }
}

struct errand *inquiry_start(struct fs *fs, uid_t user, const struct inquiry *inquiry,
                             errand_done *done, void *context)
{
    return errand_start(fs->loop, user, answer, inquiry, sizeof *inquiry, done, context);
}

int inquiry_owner(struct fs *fs, const struct name_flags *flags, struct owner *owner)
{
    uint32_t named = flags->owner;
    const struct inquiry *inquiry = fs->inquiry;
    *owner = (struct owner){0};
    if (inquiry != NULL)
        owner->script = inquiry->script.process;
    if (named == NAME_OWNER_MOUNT)
        return 0;
    if (inquiry == NULL || !inquiry->answered ||
        (named == NAME_OWNER_CALLER && !inquiry->about_script))
        return EAGAIN;
    if (named == NAME_OWNER_CALLER) {
        owner->holder = owner->script;
        if (flags->set & NAME_EPHEMERAL)
            process_name_heir(fs, owner->script, inquiry->script.heir);
        return inquiry->script_error;
    }
    const struct inquiry_pid *pid = find_pid(inquiry, named, true);
    if (pid == NULL)
        return E2BIG;
    owner->holder = pid->found;
    return inquiry->thread == 0 ? EPERM : pid->found.pid == 0 ? ESRCH : 0;
}

struct holder inquiry_process(const struct fs *fs, pid_t pid)
{
    const struct inquiry_pid *asked = find_pid(fs->inquiry, (uint32_t)pid, false);
    const struct process *watched = process_find(fs, pid, NULL);
    return asked != NULL ? asked->found : watched != NULL ? watched->holder : (struct holder){0};
}
