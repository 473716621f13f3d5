#include "fs/kernel/value.h"

#include <stdlib.h>
#include <sys/param.h>

#include "engine/base/check.h"
#include "engine/quota.h"
#include "fs/state.h"

void value_assign(struct value **holder, struct value *value)
{
    if (value != NULL)
        value->references++;
    if (*holder != NULL && --(*holder)->references == 0)
        free(*holder);
    *holder = value;
}

struct value *value_set(struct inode *inode, struct slice data, uint64_t mzxid)
{
    struct value *value = reallocate(NULL, sizeof *value + data.length);
    *value = (struct value){.references = 1, .mzxid = mzxid, .length = data.length};
    slice_copy(value->data, data);
    value_assign(&inode->recent[RECENT_VALUES - 1], NULL);
    for (size_t i = RECENT_VALUES - 1; i > 0; i--)
        inode->recent[i] = inode->recent[i - 1];
    inode->recent[0] = value;
    size_t bytes = 0;
    for (size_t i = 0; i < RECENT_VALUES && inode->recent[i] != NULL; i++)
        bytes += inode->recent[i]->length;
    charge_set(&inode->values, bytes);
    return value;
}

/* A quota's statistics change with no new mzxid, and are made up afresh. */
struct value *value_of_node(const struct fs *fs, struct inode *inode, const struct node *node)
{
    struct buffer stats = {0};
    bool made_up = node_put_quota_stats(fs_tree(fs), node, &stats);
    struct slice data = made_up ? buffer_slice(&stats) : node_data(node);
    struct value *value = inode->recent[0];
    if (value == NULL || value->mzxid != node->mzxid || value->length != data.length ||
        (made_up && !slice_equal(value_slice(value), data)))
        value = value_set(inode, data, node->mzxid);
    buffer_free(&stats);
    return value;
}

struct value *value_now(const struct fs *fs, struct inode *inode)
{
    const struct node *node = inode_node(fs, inode);
    if (node != NULL)
        return value_of_node(fs, inode, node);
    return inode->recent[0] != NULL ? inode->recent[0] : value_set(inode, slice_text(""), 0);
}

void values_clear(struct inode *inode)
{
    for (size_t i = 0; i < RECENT_VALUES; i++)
        value_assign(&inode->recent[i], NULL);
    charge_set(&inode->values, 0);
}

struct slice slice_window(struct slice whole, size_t offset, size_t size)
{
    if (offset >= whole.length)
        return slice_text("");
    return slice_of(whole.data + offset, MIN(size, whole.length - offset));
}
