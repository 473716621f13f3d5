/* Reading a name that the kernel asks to make, remove or move. */
#pragma once

#include "fs/kernel/inode.h"
#include "fs/request.h"

/* Reads a name that is to be made in `parent`, or says why it cannot be. */
int entry_read_new_name(struct fs *fs, const struct inode *parent, const char *spelling,
                        struct name *name);

/* Reads a name that is to be removed or moved. For PREFIX@last, `storage` gets the real name. */
int entry_read_old_name(struct call *call, const struct inode *parent, const char *spelling,
                        struct name *name, struct buffer *storage);

/* Will the kernel's own events and entries be right for a change of that name? */
bool entry_is_plain(const struct inode *parent, const struct name *name);

/* Returns `op` with the name's @version, if it has one. */
struct op entry_guard(struct op op, const struct name *name);
