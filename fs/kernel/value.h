/* Copies of a node's data, which stay as they are while someone reads them. An open or deleted
 * inode keeps its latest few in `recent`, newest first. */
#pragma once

#include "fs/kernel/inode.h"

struct value {
    size_t references;
    uint64_t mzxid;
    size_t length;
    char data[];
};

/* These three return the inode's newest value, without a reference. */
struct value *value_set(struct inode *inode, struct slice data, uint64_t mzxid);
struct value *value_of_node(const struct fs *fs, struct inode *inode, const struct node *node);
struct value *value_now(const struct fs *fs, struct inode *inode);

void values_clear(struct inode *inode);

/* Makes `*holder` a reference to `value`. Either may be NULL. */
void value_assign(struct value **holder, struct value *value);

static inline struct slice value_slice(const struct value *value)
{
    return slice_of(value->data, value->length);
}

/* What a read of `size` bytes at `offset` gets of `whole`. */
struct slice slice_window(struct slice whole, size_t offset, size_t size);
