#include "fs/control/serve.h"

#include <errno.h>
#include <stdlib.h>

#include "fs/control/file.h"
#include "fs/kernel/attributes.h"
#include "fs/kernel/value.h"
#include "fs/kernel/versions.h"
#include "fs/state.h"

struct open_control {
    struct control_handle handle; /* first, so that the kernel's file handle points to it */
    const struct control_file *file;
    size_t start; /* the offset at which `content` begins, which is past what was written */
    struct list link;
};

void control_start(struct fs *fs)
{
    struct inode *directory = fs->inodes.control_directory;
    directory->mtime = clock_wall_ms();
    list_init(&fs->control_handles);
    size_t count = 0;
    while (control_files[count] != NULL)
        count++;
    fs->control_inodes = allocate((count + 1) * sizeof(struct inode *));
    for (size_t i = 0; i < count; i++) {
        struct inode *inode =
            inode_new(fs, INODE_CONTROL, S_IFREG, directory, control_files[i]->name);
        inode->ownership.mode = control_files[i]->mode;
        inode->mtime = directory->mtime;
        fs->control_inodes[i] = inode;
    }
}

static size_t index_of(const char *name)
{
    size_t i = 0;
    while (control_files[i] != NULL && strcmp(control_files[i]->name, name) != 0)
        i++;
    return i;
}

struct inode *control_find(const struct fs *fs, const char *name)
{
    return fs->control_inodes[index_of(name)];
}

int control_take(struct control_handle *handle, size_t bytes, const char *cause)
{
    int error = account_ask(handle->charge.account, bytes, cause);
    if (error == 0)
        charge_set(&handle->charge, handle->charge.bytes + bytes);
    return error;
}

void control_return(struct control_handle *handle, size_t bytes)
{
    charge_set(&handle->charge, handle->charge.bytes - bytes);
}

struct call *control_take_reader(struct control_handle *handle)
{
    struct call *call = handle->reader;
    handle->reader = NULL;
    return call;
}

static void interrupt_reader(struct call *call, void *handle)
{
    control_take_reader(handle);
    call_reply(call, EINTR);
}

bool control_await(struct control_handle *handle, struct call *call, size_t size)
{
    if (handle->state == NULL) {
        call_reply_data(call, slice_text(""));
        return false;
    }
    if (handle->reader != NULL) {
        call_reply(call, EBUSY);
        return false;
    }
    handle->reader = call;
    handle->reader_size = size;
    call_on_interrupt(call, interrupt_reader, handle);
    return true;
}

static void free_open(struct open_control *open)
{
    charge_set(&open->handle.charge, 0);
    list_remove(&open->link);
    buffer_free(&open->handle.content);
    free(open);
}

static void release(struct open_control *open)
{
    if (open->file->release != NULL)
        open->file->release(&open->handle);
    free_open(open);
}

void control_stop(struct fs *fs)
{
    list_for_each (link, &fs->control_handles)
        release(CONTAINER_OF(link, struct open_control, link));
    free((void *)fs->control_inodes);
}

bool control_keeps_session(const struct fs *fs)
{
    list_for_each (link, &fs->control_handles) {
        if (CONTAINER_OF(link, struct open_control, link)->file->keeps_session)
            return true;
    }
    return false;
}

bool control_reads_tree(const struct fuse_in_header *header)
{
    if (header->opcode != FUSE_WRITE)
        return false;
    const struct fuse_write_in *write = (const void *)(header + 1);
    const struct open_control *open = pointer_from_kernel(write->fh);
    return open->file->reads_tree;
}

bool control_delays(const struct fuse_in_header *header)
{
    if (header->opcode != FUSE_READ)
        return false;
    const struct fuse_read_in *read = (const void *)(header + 1);
    const struct open_control *open = pointer_from_kernel(read->fh);
    return open->file->delays != NULL && open->file->delays(&open->handle);
}

void control_ask(const struct fuse_in_header *header, struct inquiry *inquiry)
{
    if (header->opcode != FUSE_READ)
        return;
    const struct fuse_read_in *read = (const void *)(header + 1);
    struct open_control *open = pointer_from_kernel(read->fh);
    if (open->file->ask != NULL)
        open->file->ask(&open->handle, inquiry);
}

static void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fs *fs = fs_of(request);
    struct inode *found =
        parent == FUSE_ROOT_ID ? fs->inodes.control_directory : control_find(fs, name);
    if (found == NULL) {
        fuse_reply_err(request, ENOENT);
        return;
    }
    found->seen = true;
    inode_reply_entry(request, found, inode_describe(fs, found), NULL);
}

static void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    struct fs *fs = fs_of(request);
    struct stat shown = inode_describe(fs, inode_from(fs, number));
    fuse_reply_attr(request, &shown, 0);
}

static void serve_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    fuse_reply_open(request, file);
}

/* An offset counts entries: the two dots, and then the files. */
static void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                          struct fuse_file_info *file)
{
    (void)file;
    struct fs *fs = fs_of(request);
    const struct inode *dots[] = {inode_from(fs, number), fs->inodes.root};
    char *page = allocate(size);
    size_t length = 0;
    const struct inode *inode = NULL;
    for (off_t i = 0; (inode = i < 2 ? dots[i] : fs->control_inodes[i - 2]) != NULL; i++) {
        if (i < offset)
            continue;
        const char *name = i >= 2 ? inode->name : i == 0 ? "." : "..";
        struct stat shown = {.st_ino = inode->serial, .st_mode = inode->type};
        size_t needed =
            fuse_add_direntry(request, page + length, size - length, name, &shown, i + 1);
        if (needed > size - length)
            break;
        length += needed;
    }
    fuse_reply_buf(request, page, length);
    free(page);
}

static void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct fs *fs = fs_of(request);
    struct call *call = call_begin(fs, request);
    struct open_control *open = allocate(sizeof *open);
    open->handle = (struct control_handle){.loop = fs->loop, .service = fs->service};
    open->file = control_files[index_of(inode_from(fs, number)->name)];
    int error = (file->flags & O_ACCMODE) != O_RDONLY && open->file->write == NULL ? EACCES : 0;
    if (error == 0 && open->file->open != NULL)
        error = open->file->open(&open->handle, call);
    if (error != 0) {
        free_open(open);
        call_reply(call, error);
        return;
    }
    open->handle.charge =
        charge_to(account_of(fs, call->from.uid), OPEN_FILE_BYTES + open->handle.content.capacity);
    list_append(&fs->control_handles, &open->link);
    *file = (struct fuse_file_info){.fh = (uintptr_t)open, .direct_io = 1};
    kernel_omit_flush(file);
    if (fuse_reply_open(call_end(call), file) != 0)
        release(open);
}

static void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t at,
                       struct fuse_file_info *file)
{
    (void)number;
    struct open_control *open = pointer_from_kernel(file->fh);
    struct call *call = call_begin(fs_of(request), request);
    size_t offset = (size_t)at - ((size_t)at >= open->start ? open->start : 0);
    if (open->file->read != NULL)
        open->file->read(&open->handle, call, size);
    else
        call_reply_data(call, slice_window(buffer_slice(&open->handle.content), offset, size));
}

static void serve_write(fuse_req_t request, fuse_ino_t number, const char *data, size_t size,
                        off_t offset, struct fuse_file_info *file)
{
    (void)number;
    struct open_control *open = pointer_from_kernel(file->fh);
    open->start = (size_t)offset + size;
    open->file->write(&open->handle, call_begin(fs_of(request), request), slice_of(data, size));
}

static void serve_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    fuse_reply_err(request, 0);
    release(pointer_from_kernel(file->fh));
}

const struct fuse_lowlevel_ops control_operations = {
    .lookup = serve_lookup,
    .getattr = serve_getattr,
    .access = inode_serve_access,
    .opendir = serve_opendir,
    .readdir = serve_readdir,
    .open = serve_open,
    .read = serve_read,
    .write = serve_write,
    .release = serve_release,
};
