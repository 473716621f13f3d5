#include "fs/dispatch/questions.h"

#include <fcntl.h>

#include "fs/control/serve.h"
#include "fs/state.h"

#define TO_FIND NAME_LAST
#define TO_MAKE (NAME_EPHEMERAL | NAME_SEQ)
#define TO_REMOVE (NAME_EPHEMERAL | NAME_LAST)

/* `needs` is the flags that make the request depend on an owner. Returns what follows the name. */
static const char *ask_for_name(struct inquiry *inquiry, const char *spelling, uint32_t needs)
{
    struct name name;
    if (name_parse(slice_text(spelling), false, &name) == 0 && (name.flags.set & needs)) {
        /* Removing an ephemeral goes by the caller's ancestors or a named pid. */
        if (needs == TO_REMOVE)
            name.flags.set &= NAME_LAST;
        inquiry_ask_for_name(inquiry, &name.flags);
    }
    return spelling + strlen(spelling) + 1;
}

static void ask_for_move(struct inquiry *inquiry, const char *names)
{
    ask_for_name(inquiry, ask_for_name(inquiry, names, TO_REMOVE), TO_MAKE);
}

static void ask_for_inode(struct fs *fs, struct inquiry *inquiry, uint64_t number)
{
    const struct name_flags *flags = &inode_from(fs, number)->flags;
    if (flags->set & TO_MAKE)
        inquiry_ask_for_name(inquiry, flags);
}

static void ask_for_lock(struct fs *fs, struct inquiry *inquiry, const struct fuse_lk_in *lock)
{
    if (lock->lk.type == F_UNLCK)
        return;
    pid_t holder = locks_process_of(pointer_from_kernel(lock->fh), inquiry->thread,
                                    lock->lk_flags & FUSE_LK_FLOCK);
    inquiry_ask_for_process(fs, inquiry, holder);
}

void questions_gather(struct fs *fs, enum server server, const struct fuse_in_header *header,
                      struct inquiry *inquiry)
{
    const void *argument = header + 1;
    const char *bytes = argument;
    inquiry->thread = (pid_t)header->pid;
    if (server == SERVER_CONTROL)
        control_ask(header, inquiry);
    if (server != SERVER_TREE)
        return;
    switch (header->opcode) {
    case FUSE_LOOKUP:
        ask_for_name(inquiry, bytes, TO_FIND);
        break;
    case FUSE_CREATE:
        ask_for_name(inquiry, bytes + sizeof(struct fuse_create_in), TO_MAKE);
        break;
    case FUSE_MKDIR:
        ask_for_name(inquiry, bytes + sizeof(struct fuse_mkdir_in), TO_MAKE);
        break;
    case FUSE_MKNOD:
        ask_for_name(inquiry, bytes + sizeof(struct fuse_mknod_in), TO_MAKE);
        break;
    case FUSE_SYMLINK:
        ask_for_name(inquiry, bytes, TO_MAKE);
        break;
    case FUSE_UNLINK:
    case FUSE_RMDIR:
        ask_for_name(inquiry, bytes, TO_REMOVE);
        break;
    case FUSE_RENAME:
        ask_for_move(inquiry, bytes + sizeof(struct fuse_rename_in));
        break;
    case FUSE_RENAME2:
        ask_for_move(inquiry, bytes + sizeof(struct fuse_rename2_in));
        break;
    case FUSE_OPEN:
        if (open_writes((int)((const struct fuse_open_in *)argument)->flags))
            ask_for_inode(fs, inquiry, header->nodeid);
        break;
    case FUSE_SETATTR:
        ask_for_inode(fs, inquiry, header->nodeid);
        break;
    case FUSE_SETLK:
    case FUSE_SETLKW:
        ask_for_lock(fs, inquiry, argument);
        break;
    default:
        break;
    }
}
