/* What a new node gets from its caller and its name: an owner, a mode and a life. */
#include <errno.h>

#include "fs/owners/process.h"
#include "fs/state.h"

struct ownership call_new_ownership(const struct call *call, uint64_t directory, mode_t mode,
                                    bool is_directory)
{
    struct ownership made = {mode & 07777, call->from.uid, call->from.gid};
    const struct node *parent = tree_node(fs_tree(call->fs), directory);
    if (parent == NULL || !(parent->acl->bits & S_ISGID))
        return made;
    struct ownership above = acl_ownership(parent->acl, true);
    if (above.gid != ACL_NOBODY) {
        made.gid = above.gid;
        made.mode |= is_directory ? S_ISGID : 0;
    }
    return made;
}

int describe_life(struct fs *fs, const struct name_flags *flags, struct holder holder,
                  struct op *op)
{
    if (flags->set & NAME_SEQ)
        op->flags |= OP_SEQUENTIAL;
    if (flags->set & NAME_CONTAINER)
        op->life = LIFE_CONTAINER;
    if (flags->set & NAME_TTL) {
        op->life = LIFE_TTL;
        op->number = flags->ttl_ms;
    }
    if (!(flags->set & NAME_EPHEMERAL))
        return 0;
    op->life = LIFE_EPHEMERAL;
    op->key = fs_new_key(fs);
    op->holder = holder;
    /* Refuse now what could not be watched later. An owner that is gone just ends it at once. */
    bool unwatched = holder.pid != 0 && process_watch(fs, holder) == NULL && errno != ESRCH;
    return unwatched ? errno : 0;
}

int call_describe_new(struct call *call, const struct name_flags *flags, mode_t mode, struct op *op)
{
    struct owner owner = {0};
    int error = flags->set & NAME_EPHEMERAL ? inquiry_owner(call->fs, flags, &owner) : 0;
    if (error != 0)
        return error;
    op->flags |= OP_MODE;
    op->ownership = call_new_ownership(call, op->target.base, mode, op->type == NODE_DIRECTORY);
    return describe_life(call->fs, flags, owner.holder, op);
}
