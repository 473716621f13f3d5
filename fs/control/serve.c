/* Serving the files of fs/virtual.h. */
#include "fs/virtual.h"

#include <errno.h>
#include <stdlib.h>

#include "fs/kernel/versions.h"
#include "fs/operations/operations.h"
#include "fs/state.h"

struct virtual_open {
    struct virtual_handle handle;
    const struct virtual_file *file;
    size_t start; /* the offset at which `content` begins, which is past what was written */
    struct list link;
};

void virtual_start(struct fs *fs)
{
    struct inode *directory = fs->inodes.virtual_directory;
    directory->mtime = clock_wall_ms();
    list_init(&fs->virtual_handles);
    for (size_t i = 0; virtual_files[i] != NULL; i++) {
        struct inode *inode =
            inode_new(fs, INODE_VIRTUAL, S_IFREG, directory, virtual_files[i]->name);
        inode->ownership.mode = virtual_files[i]->mode;
        inode->mtime = directory->mtime;
        buffer_put(&fs->virtual_inodes, slice_of(&inode, sizeof(void *)));
    }
}

static size_t index_of(const char *name)
{
    size_t i = 0;
    while (virtual_files[i] != NULL && strcmp(virtual_files[i]->name, name) != 0)
        i++;
    return i;
}

struct inode *virtual_find(const struct fs *fs, const char *name)
{
    size_t i = index_of(name);
    return virtual_files[i] != NULL ? ((struct inode **)(void *)fs->virtual_inodes.data)[i] : NULL;
}

static void free_open(struct virtual_open *open)
{
    list_remove(&open->link);
    buffer_free(&open->handle.content);
    free(open);
}

static void release(struct virtual_open *open)
{
    if (open->file->release != NULL)
        open->file->release(&open->handle);
    free_open(open);
}

void virtual_stop(struct fs *fs)
{
    list_for_each (link, &fs->virtual_handles)
        release(CONTAINER_OF(link, struct virtual_open, link));
    buffer_free(&fs->virtual_inodes);
}

bool virtual_keeps_session(const struct fs *fs)
{
    list_for_each (link, &fs->virtual_handles) {
        if (CONTAINER_OF(link, struct virtual_open, link)->file->keeps_session)
            return true;
    }
    return false;
}

void virtual_open(struct call *call, const struct inode *inode, struct fuse_file_info *file)
{
    struct fs *fs = call->fs;
    struct virtual_open *open = allocate(sizeof *open);
    open->handle = (struct virtual_handle){.loop = fs->loop, .service = fs->service};
    open->file = virtual_files[index_of(inode->name)];
    int error = (file->flags & O_ACCMODE) != O_RDONLY && open->file->write == NULL ? EACCES : 0;
    if (error == 0 && open->file->open != NULL)
        error = open->file->open(&open->handle, call);
    if (error != 0) {
        free_open(open);
        call_reply(call, error);
        return;
    }
    list_append(&fs->virtual_handles, &open->link);
    *file = (struct fuse_file_info){.fh = (uintptr_t)open, .direct_io = 1};
    kernel_omit_flush(file);
    if (fuse_reply_open(call->kernel, file) != 0)
        release(open);
    call->kernel = NULL;
    call_reply(call, 0);
}

void virtual_read(struct call *call, const struct fuse_file_info *file, size_t size, size_t offset)
{
    struct virtual_open *open = pointer_from_kernel(file->fh);
    if (open->file->read != NULL) {
        call->ordered = true; /* it may tell of a change */
        open->file->read(&open->handle, call, size);
        return;
    }
    offset -= offset >= open->start ? open->start : 0;
    call_reply_data(call, slice_window(buffer_slice(&open->handle.content), offset, size));
}

void virtual_write(struct call *call, const struct fuse_file_info *file, struct slice data,
                   size_t offset)
{
    struct virtual_open *open = pointer_from_kernel(file->fh);
    open->start = offset + data.length;
    open->file->write(&open->handle, call, data);
}

void virtual_release(const struct fuse_file_info *file)
{
    release(pointer_from_kernel(file->fh));
}
