/* PREFIX@last: the name that an owner last made with PREFIX@seq. */
#pragma once

#include "fs/kernel/inode.h"
#include "fs/owners/process.h"
#include "fs/request.h"

/* Takes the owner from the request's inquiry, if the spelling needs one. With @seq it also clears
 * that owner's @last, so that a failed attempt leaves none. Returns 0 or an errno. */
int last_begin(struct call *call, const struct inode *parent, const char *spelling,
               struct owner *owner);

/* Does nothing unless the spelling has @seq. */
void last_record(struct fs *fs, struct holder script, const struct inode *parent,
                 const char *spelling, uint64_t sequence);

/* Appends the real name. False if the caller's script has none. */
bool last_find(struct fs *fs, const struct inode *parent, struct slice prefix, struct buffer *real);

void last_forget_all(struct process *process);
