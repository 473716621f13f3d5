/* Renaming: one transaction, with the flags of both names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "fs/entry.h"
#include "fs/files/files.h"
#include "fs/operations/operations.h"
#include "fs/owners/last.h"
#include "fs/state.h"

struct side {
    struct inode *parent;
    const char *spelling;
    struct name name;
};

struct renaming {
    struct inode *parent;
    struct owner owner;
    char spelling[];
};

static void finish_rename(struct call *call, int error, const struct result *result, void *context)
{
    struct renaming *renaming = context;
    if (error == 0)
        last_record(call->fs, renaming->owner.script, renaming->parent, renaming->spelling,
                    result->ops[result->count - 1].sequence);
    inode_drop(call->fs, call->through);
    free(renaming);
    call_reply(call, result != NULL && result->error == ERROR_UNSUPPORTED ? EXDEV : error);
}

/* sed -i and rsync replace .data as they would a file. That copies the value out from under its
 * ACL, so the caller must be able to read it. The version ties the copy to that check. */
static int describe_move_to_data(const struct node *source, const struct side *from,
                                 const struct side *to, struct op ops[3])
{
    if (source == NULL || node_file_type(source) != S_IFREG)
        return source == NULL ? ENOENT : EINVAL;
    struct address address = {from->parent->node, from->name.real};
    ops[0] = (struct op){OP_CHECK, OP_VERSIONED, address, .version = source->version};
    ops[1] = entry_guard((struct op){OP_DELETE, OP_ONLY_FILE, .target = address}, &from->name);
    ops[2] = entry_guard((struct op){OP_SET_DATA, OP_MTIME | OP_ONLY_DIRECTORY,
                                     .target.base = to->parent->node, .data = node_data(source),
                                     .mtime = source->mtime},
                         &to->name);
    return 0;
}

static int describe_move(struct call *call, const struct side *from, const struct side *to,
                         struct renaming *renaming, struct op ops[2])
{
    struct address source = {from->parent->node, from->name.real};
    ops[0] = entry_guard((struct op){OP_CHECK, .target = source}, &from->name);
    ops[1] = entry_guard(
        (struct op){OP_RENAME, OP_PLAIN_PATH, source, .to = {to->parent->node, to->name.real}},
        &to->name);
    int error = last_begin(call, to->parent, to->spelling, &renaming->owner);
    return error != 0 ? error
                      : describe_life(call->fs, &to->name.flags, renaming->owner.holder, &ops[1]);
}

static void submit_rename(struct call *call, const struct side *from, const struct side *to,
                          unsigned flags)
{
    struct fs *fs = call->fs;
    struct slice whole = slice_of(to->spelling, strlen(to->spelling) + 1);
    struct renaming *renaming = allocate(sizeof *renaming + whole.length);
    renaming->parent = to->parent;
    slice_copy(renaming->spelling, whole);

    const struct node *node =
        tree_child(fs_tree(fs), inode_node(fs, from->parent), from->name.real);
    struct inode *source = files_find(fs, from->parent, from->spelling, call->from.pid);
    if (!entry_is_plain(to->parent, &to->name))
        call->through = inode_keep(source);
    else if (entry_is_plain(from->parent, &from->name))
        call->raised = RAISED_ALL;

    struct op ops[3];
    bool to_data = to->name.kind == NAME_DATA;
    int error = to_data ? describe_move_to_data(node, from, to, ops)
                        : describe_move(call, from, to, renaming, ops);
    /* files_delay has stored what the caller wrote. Without that, it would move the wrong value. */
    if (source != NULL && files_failure(source, call->from.pid) != 0)
        error = files_failure(source, call->from.pid);
    if (error != 0) {
        finish_rename(call, error, NULL, renaming);
        return;
    }
    if (!to_data && (flags & RENAME_NOREPLACE))
        ops[1].flags |= OP_NO_REPLACE;
    claims_guard_op(call, &from->name.flags, node, &ops[0]);
    size_t first = ops[0].flags & (OP_VERSIONED | OP_OWNED) ? 0 : 1;
    call_submit(call, ops + first, (to_data ? 3 : 2) - first, finish_rename, renaming);
}

void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *spelling,
                  fuse_ino_t new_parent, const char *new_spelling, unsigned flags)
{
    struct fs *fs = fs_of(request);
    struct call *call = call_begin(fs, request);
    struct side from = {inode_from(fs, parent), .spelling = spelling};
    struct side to = {inode_from(fs, new_parent), .spelling = new_spelling};
    struct buffer storage = {0};
    int error = entry_read_old_name(call, from.parent, spelling, &from.name, &storage);
    if (error == 0)
        error = entry_read_new_name(fs, to.parent, new_spelling, &to.name);
    if (error == 0 && ((flags & ~(unsigned)RENAME_NOREPLACE) || (to.name.flags.set & NAME_DIR)))
        error = EINVAL;
    if (error == 0 && from.name.kind == NAME_DATA)
        error = EXDEV; /* mv then copies it */
    if (error != 0)
        call_reply(call, error);
    else
        submit_rename(call, &from, &to, flags);
    buffer_free(&storage);
}
