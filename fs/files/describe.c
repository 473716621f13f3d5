/* What stat shows of a file that is being written. The writer sees the size and time of its new
 * value, and others see those of the stored value. */
#include <sys/param.h>

#include "fs/files/files.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/value.h"
#include "fs/state.h"

static struct stat describe(fuse_req_t request, struct inode *inode)
{
    struct fs *fs = fs_of(request);
    const struct node *node = inode_node(fs, inode);
    if (node != NULL && !list_is_empty(&inode->handles) &&
        account_has_room(inode->values.account, node->data_length))
        value_of_node(fs, inode, node); /* for a reader that trusts this size */
    struct stat shown = inode_describe(fs, inode);
    struct ancestry caller;
    ancestry_begin(&caller, fuse_req_ctx(request)->pid);
    list_for_each (link, &inode->handles) {
        const struct handle *handle = CONTAINER_OF(link, struct handle, on_inode);
        if (machine_has_value(&handle->machine) && handle_is_used_by(handle, &caller)) {
            shown.st_size = (off_t)patch_length(&handle->patch, value_slice(value_now(fs, inode)));
            shown.st_blocks = howmany(shown.st_size, DEV_BSIZE);
            shown.st_atim = shown.st_mtim = timespec_of_ms(handle->mtime);
        }
    }
    return shown;
}

bool reply_entry(fuse_req_t request, struct inode *inode, const struct fuse_file_info *file)
{
    inode->seen = true;
    return inode_reply_entry(request, inode, describe(request, inode), file);
}

void reply_attributes(fuse_req_t request, struct inode *inode)
{
    struct stat shown = describe(request, inode);
    fuse_reply_attr(request, &shown, 0);
}
