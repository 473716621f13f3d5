#include "fs/owners/last.h"

#include <stdlib.h>

#include "engine/path.h"
#include "fs/state.h"

struct last_name {
    struct list link;
    uint64_t directory;
    uint64_t sequence;
    size_t length;
    char prefix[];
};

static struct last_name *find(const struct process *process, uint64_t directory,
                              struct slice prefix)
{
    if (process == NULL)
        return NULL;
    list_for_each (link, &process->last_names) {
        struct last_name *last = CONTAINER_OF(link, struct last_name, link);
        if (last->directory == directory &&
            slice_equal(slice_of(last->prefix, last->length), prefix))
            return last;
    }
    return NULL;
}

static void forget(struct process *process, struct last_name *last)
{
    if (last == NULL)
        return;
    list_remove(&last->link);
    process->last_count--;
    charge_set(&process->charge, process->charge.bytes - sizeof *last - last->length);
    free(last);
}

static void clear(struct fs *fs, struct holder script, uint64_t directory, struct slice prefix)
{
    struct process *process = process_of(fs, script);
    forget(process, find(process, directory, prefix));
}

int last_begin(struct call *call, const struct inode *parent, const char *spelling,
               struct owner *owner)
{
    struct name name;
    int error = inode_parse_name(call->fs, parent, spelling, &name);
    if (error != 0 || !(name.flags.set & (NAME_SEQ | NAME_EPHEMERAL)))
        return error;
    error = inquiry_owner(call->fs, &name.flags, owner);
    if (name.flags.set & NAME_SEQ)
        clear(call->fs, owner->script, parent->node, name.real);
    return name.flags.set & NAME_EPHEMERAL ? error : 0;
}

void last_record(struct fs *fs, struct holder script, const struct inode *parent,
                 const char *spelling, uint64_t sequence)
{
    struct name name;
    if (inode_parse_name(fs, parent, spelling, &name) != 0 || !(name.flags.set & NAME_SEQ))
        return;
    struct process *process = process_watch(fs, script);
    if (process == NULL)
        return;
    forget(process, find(process, parent->node, name.real));
    if (process->last_count == LAST_NAMES)
        forget(process, CONTAINER_OF(process->last_names.next, struct last_name, link));
    struct last_name *last = allocate(sizeof *last + name.real.length);
    last->directory = parent->node;
    last->sequence = sequence;
    last->length = name.real.length;
    slice_copy(last->prefix, name.real);
    list_append(&process->last_names, &last->link);
    process->last_count++;
    charge_set(&process->charge, process->charge.bytes + sizeof *last + last->length);
}

bool last_find(struct fs *fs, const struct inode *parent, struct slice prefix, struct buffer *real)
{
    struct owner owner;
    if (inquiry_owner(fs, &(struct name_flags){.set = NAME_LAST}, &owner) != 0)
        return false;
    const struct last_name *last = find(process_of(fs, owner.script), parent->node, prefix);
    if (last == NULL)
        return false;
    buffer_put(real, prefix);
    path_put_sequence(real, last->sequence);
    return true;
}

void last_forget_all(struct process *process)
{
    list_for_each (link, &process->last_names)
        forget(process, CONTAINER_OF(link, struct last_name, link));
}
