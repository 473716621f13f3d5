/* An inquiry: all that one request needs to know about processes, such as who will own an
 * ephemeral. It is answered off the loop (errand.h) before the request is served, once for all the
 * names in the request. While the request is being served, the answers are at `fs->inquiry`. */
#pragma once

#include "fs/names.h"
#include "fs/owners/errand.h"
#include "fs/owners/owner.h"

#define INQUIRY_PIDS 32 /* different ones that one request may name */

struct fs;

struct inquiry {
    pid_t thread; /* the caller */
    bool asked;   /* anything at all */
    bool about_script;
    bool answered;
    int script_error;
    struct script script;
    size_t count;
    struct inquiry_pid {
        uint32_t pid;
        bool of_caller; /* in the caller's pid namespace, not in ours */
        struct holder found;
    } pids[INQUIRY_PIDS];
};

struct owner {
    struct holder holder; /* of an ephemeral; pid 0 is the mount */
    struct holder script; /* the caller's own, whatever the name says: @last is kept for it */
};

/* These add what will be needed for a name with those flags, or for a process of our namespace. */
void inquiry_ask_for_name(struct inquiry *inquiry, const struct name_flags *flags);
void inquiry_ask_for_process(const struct fs *fs, struct inquiry *inquiry, pid_t pid);

/* `done` gets the answered copy, or NULL if /proc was too slow. */
struct errand *inquiry_start(struct fs *fs, uid_t user, const struct inquiry *inquiry,
                             errand_done *done, void *context);

/* The rest read the answers. */

/* For a name with @ephemeral, @seq or @last. Returns 0, an error of owner_find_script, ESRCH for a
 * pid that names nobody, E2BIG for one too many, or EAGAIN without answers. `script` is set if
 * there is one, also after an error. */
int inquiry_owner(struct fs *fs, const struct name_flags *flags, struct owner *owner);

/* Pid 0 if the process is gone. */
struct holder inquiry_process(const struct fs *fs, pid_t pid);
