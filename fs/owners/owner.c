#include "fs/owners/owner.h"

#include <errno.h>
#include <stdio.h>

#include "fs/limits.h"
#include "fs/names.h"
#include "fs/owners/proc.h"

enum role {
    AS_PROGRAM,
    AS_SHELL,
    AS_TOOL
};

static const char shells[] =
    " ash bash bash-static dash fish hush ksh ksh93 mksh oksh posh rbash sh "
    "csh bsd-csh tcsh yash zsh zsh5 zsh-static ";

/* Programs that do one thing for a script and exit, and those that only run another. */
static const char tools[] =
    " [ awk base64 basename cat chgrp chmod chown cmp cp cut date dd diff dirname echo file find "
    "gawk getfattr grep head hostname inotifywait install jq ln ls mawk mkdir mktemp mv printf "
    "quorumfs readlink realpath rm rmdir sed seq setfattr sort sponge stat tail tee test touch tr "
    "truncate uniq unlink wc "
    "chroot chrt doas env flock ionice nice nohup nsenter runuser setpriv setsid stdbuf strace su "
    "sudo taskset time timeout unshare xargs ";

/* One binary that is many programs. */
static const char toolboxes[] = " busybox coreutils toybox ";

static bool is_among(const char *name, const char *list)
{
    char word[PROC_NAME_BYTES + 2];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(list, word) != NULL;
}

/* A script's command name is the script's, so it is the executable that tells. */
static enum role role_of(const struct proc_facts *facts)
{
    char name[PROC_NAME_BYTES];
    if (!proc_program((pid_t)facts->self.pid, name))
        snprintf(name, sizeof name, "%s", facts->command);
    if (!is_among(name, toolboxes))
        return is_among(name, shells) ? AS_SHELL : is_among(name, tools) ? AS_TOOL : AS_PROGRAM;
    /* busybox's shell may run a tool in a fork, where only the command name changes. */
    proc_applet((pid_t)facts->self.pid, name);
    return is_among(name, shells) && !is_among(facts->command, tools) ? AS_SHELL : AS_TOOL;
}

/* Is it a tool, or the subshell of a $( ), whose output is all that it lives for? */
static bool works_for_parent(const struct proc_facts *facts)
{
    enum role role = role_of(facts);
    return role == AS_TOOL || (role == AS_SHELL && facts->forked &&
                               proc_pipes_to((pid_t)facts->self.pid, facts->parent));
}

static struct holder climb(struct proc_facts facts)
{
    struct proc_facts parent;
    for (int steps = 0; steps < PROC_ANCESTORS && works_for_parent(&facts); steps++) {
        if (!proc_read(facts.parent, &parent))
            break;
        facts = parent;
    }
    return facts.self;
}

struct inquiry {
    pid_t thread;
    uint32_t named;
    struct owner owner;
    int error;
};

static int find_script(pid_t thread, struct owner *owner)
{
    struct proc_facts caller;
    struct proc_facts parent;
    if (!proc_read(proc_process_of(thread), &caller))
        return EPERM;
    owner->script = climb(caller);
    owner->holder = owner->script;
    owner->undecided = owner->script.pid == caller.self.pid && caller.forked &&
                       role_of(&caller) == AS_SHELL && proc_read(caller.parent, &parent);
    if (owner->undecided)
        owner->after_exec = climb(parent);
    return 0;
}

static void inquire(void *data)
{
    struct inquiry *inquiry = data;
    struct owner *owner = &inquiry->owner;
    inquiry->error = find_script(inquiry->thread, owner);
    struct proc_facts named;
    if (inquiry->named == NAME_OWNER_MOUNT) {
        owner->holder = (struct holder){0};
        inquiry->error = 0;
    } else if (inquiry->named != NAME_OWNER_CALLER && inquiry->error == 0) {
        if (proc_read(proc_translate(inquiry->thread, (pid_t)inquiry->named), &named))
            owner->holder = named.self;
        else
            inquiry->error = ESRCH;
    }
    owner->named = inquiry->named != NAME_OWNER_CALLER;
}

int owner_find(pid_t thread, uint32_t named, struct owner *owner)
{
    struct inquiry inquiry = {thread, named, .error = EAGAIN};
    /* A program answers for itself, and is waiting for this call, so nothing can hang. */
    char name[PROC_NAME_BYTES];
    if (named == NAME_OWNER_CALLER && proc_program(thread, name) && !is_among(name, toolboxes) &&
        !is_among(name, shells) && !is_among(name, tools))
        inquire(&inquiry);
    else
        proc_guarded(inquire, &inquiry, sizeof inquiry);
    *owner = inquiry.owner;
    return inquiry.error;
}

/* Clears the holder unless it is still a fork that has run no program. */
static void look_for_exec(void *data)
{
    struct holder *holder = data;
    struct proc_facts facts;
    if (!proc_read((pid_t)holder->pid, &facts) || !holder_equal(facts.self, *holder) ||
        !facts.forked)
        *holder = (struct holder){0};
}

static void pass_to_parent(struct owner *owner)
{
    owner->undecided = false;
    owner->script = owner->after_exec;
    if (!owner->named)
        owner->holder = owner->after_exec;
}

void owner_review(struct owner *owner)
{
    struct holder fork = owner->script;
    if (owner->undecided && (!proc_guarded(look_for_exec, &fork, sizeof fork) || fork.pid == 0))
        pass_to_parent(owner);
}

void owner_decide_early(struct owner *owner)
{
    if (owner->undecided && !proc_has_children((pid_t)owner->script.pid))
        pass_to_parent(owner);
}

void owner_decide(struct owner *owner)
{
    owner_review(owner);
    owner->undecided = false;
}

bool owner_may_be_shell(pid_t thread)
{
    char name[PROC_NAME_BYTES];
    if (!proc_program(thread, name))
        return true;
    if (!is_among(name, toolboxes))
        return is_among(name, shells);
    proc_applet(thread, name);
    return is_among(name, shells);
}
