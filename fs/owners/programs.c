#include "fs/owners/programs.h"

#include <stdio.h>

#include "fs/owners/shell_text.h"

#define LONGEST_NAME_BYTES 63

static const char shells[] =
    " ash bash bash-static dash fish hush ksh ksh93 lksh mksh mksh-static oksh posh rbash sh "
    "csh bsd-csh tcsh yash zsh zsh-5 zsh5 zsh-static ";

static const char tools[] =
    " [ awk base64 basename cat chgrp chmod chown cmp cp cut date dd diff dirname echo file find "
    "getfattr grep head hostname inotifywait install jq ln ls mawk mkdir mktemp mv printf "
    "quorumfs readlink realpath rm rmdir rsync sed seq setfattr sort sponge stat tail tar tee test "
    "touch tr truncate uniq unlink wc "
    "chroot chrt doas env flock ionice ltrace nice nohup nsenter pkexec runuser script setpriv "
    "setsid sg stdbuf strace su su-rs sudo sudo-rs taskset time timeout unshare xargs ";

static const char inits[] =
    " catatonit conmon containerd-shim containerd-shim-runc-v2 docker-init dumb-init init runit "
    "s6-svscan systemd tini tini-static ";

/* One binary that is many programs. Of these, coreutils has no shell. */
static const char toolboxes[] = " busybox coreutils toybox ";

/* What distributions put before a tool's name, where they ship two of it. */
static const char *const tool_prefixes[] = {"", "g", "gnu", "gnu-", "uu-", "uu_"};

/* "/bin/mkdir.coreutils" is mkdir. A file that was replaced while it ran has " (deleted)" after
 * its name, and a login shell has "-" before it. */
static struct slice bare_name(struct slice path)
{
    struct slice name = path;
    while (path.length > 0)
        name = slice_cut(&path, '/');
    if (slice_starts_with(name, slice_text("-")))
        slice_cut(&name, '-');
    name = slice_cut(&name, ' ');
    return slice_cut(&name, '.');
}

static bool is_among(struct slice name, const char *list)
{
    char word[LONGEST_NAME_BYTES + 3];
    snprintf(word, sizeof word, " %.*s ", SLICE_FORMAT(name));
    return name.length <= LONGEST_NAME_BYTES && strstr(list, word) != NULL;
}

static enum role role_by_name(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(tool_prefixes); i++) {
        size_t skip = strlen(tool_prefixes[i]);
        if (slice_starts_with(name, slice_text(tool_prefixes[i])) &&
            is_among(slice_of(name.data + skip, name.length - skip), tools))
            return ROLE_TOOL;
    }
    return is_among(name, shells) ? ROLE_SHELL : is_among(name, inits) ? ROLE_INIT : ROLE_PROGRAM;
}

/* A script's command name is the script's, so that stands in only if the executable is hidden. */
static struct slice executable_of(const struct procfs_facts *process, char storage[PATH_MAX])
{
    struct slice path = procfs_link((pid_t)process->self.pid, "exe", storage);
    return bare_name(path.length > 0 ? path : slice_text(process->command));
}

/* Returns the name that it was run by, and leaves the arguments, each ending in a NUL. */
static struct slice read_arguments(const struct procfs_facts *process, struct buffer *storage,
                                   struct slice *arguments)
{
    *arguments = procfs_read_file((pid_t)process->self.pid, "cmdline", storage);
    struct slice name = bare_name(slice_cut(arguments, '\0'));
    return is_among(name, toolboxes) ? bare_name(slice_cut(arguments, '\0')) : name;
}

enum role program_role(const struct procfs_facts *process)
{
    char name[PATH_MAX];
    struct slice executable = executable_of(process, name);
    enum role role = role_by_name(executable);
    if (role != ROLE_PROGRAM)
        return role;
    /* The name that it was run by tells a link to a file of any name. */
    struct buffer storage = {0};
    struct slice arguments;
    role = role_by_name(read_arguments(process, &storage, &arguments));
    buffer_free(&storage);
    return role == ROLE_PROGRAM && is_among(executable, toolboxes) ? ROLE_TOOL : role;
}

enum family program_family(const struct procfs_facts *shell)
{
    char name[PATH_MAX];
    struct slice executable = executable_of(shell, name);
    return is_among(executable, " bash bash-static rbash ")      ? FAMILY_BASH
           : is_among(executable, " ash busybox dash ")          ? FAMILY_ASH
           : is_among(executable, " zsh zsh-5 zsh5 zsh-static ") ? FAMILY_ZSH
                                                                 : FAMILY_OTHER;
}

bool program_detaches(const struct procfs_facts *process)
{
    if (strcmp(process->command, "setsid") != 0)
        return false;
    struct buffer storage = {0};
    struct slice arguments;
    read_arguments(process, &storage, &arguments);
    bool waits = false;
    while (slice_starts_with(arguments, slice_text("-"))) {
        struct slice option = slice_cut(&arguments, '\0');
        waits |= memchr(option.data, 'w', option.length) != NULL; /* -w, -fw or --wait */
    }
    buffer_free(&storage);
    return !waits;
}

static bool exports_function(const struct procfs_facts *shell, struct slice name)
{
    struct buffer storage = {0};
    struct buffer variable = {0};
    buffer_printf(&variable, "BASH_FUNC_%.*s%%%%=", SLICE_FORMAT(name));
    bool found = false;
    struct slice rest = procfs_read_file((pid_t)shell->self.pid, "environ", &storage);
    while (rest.length > 0 && !found)
        found = slice_starts_with(slice_cut(&rest, '\0'), buffer_slice(&variable));
    buffer_free(&variable);
    buffer_free(&storage);
    return found;
}

bool program_runs_one_command(const struct procfs_facts *shell)
{
    struct buffer storage = {0};
    struct slice arguments;
    struct slice text;
    struct slice name;
    read_arguments(shell, &storage, &arguments);
    /* Those three and a function run a script within the shell. */
    bool one = shell_text_find(arguments, &text) && shell_text_is_simple(text, &name) &&
               !is_among(name, " . eval source ") && !exports_function(shell, name);
    buffer_free(&storage);
    return one;
}

bool program_may_be_shell(pid_t thread)
{
    char name[PATH_MAX];
    struct slice executable = bare_name(procfs_link(thread, "exe", name));
    return executable.length == 0 || is_among(executable, shells) ||
           is_among(executable, " busybox toybox ");
}

bool program_is_flock(pid_t thread)
{
    struct buffer storage = {0};
    bool flock = slice_is(procfs_read_file(thread, "comm", &storage), "flock\n");
    buffer_free(&storage);
    return flock;
}
