/* empty_fs MOUNT-POINT ENTRIES [poll]
 * What FUSE alone costs: a filesystem that does nothing, and like a mount of root's lets the kernel
 * cache nothing and check modes. Any name that ends with a digit is a file of 100 bytes, and any
 * other is a directory that lists ENTRIES of those. It serves until it is unmounted. With `poll` it
 * never sleeps, like a member that is busy. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fs/kernel/versions.h"

#define VALUE_BYTES 100
#define DIRECTORY 2
#define FIRST_FILE 3

static long entries;

static struct stat describe(fuse_ino_t number)
{
    return (struct stat){.st_ino = number,
                         .st_mode = number < FIRST_FILE ? S_IFDIR | 0755 : S_IFREG | 0644,
                         .st_nlink = 1,
                         .st_size = VALUE_BYTES};
}

static void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    (void)parent;
    bool file = isdigit(name[strlen(name) - 1]);
    fuse_ino_t number = file ? FIRST_FILE + strtoul(name, NULL, 10) : DIRECTORY;
    fuse_reply_entry(request, &(struct fuse_entry_param){.ino = number, .attr = describe(number)});
}

static void serve_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    struct stat shown = describe(number);
    fuse_reply_attr(request, &shown, 0);
}

static void serve_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    file->direct_io = 1;
    kernel_omit_flush(file);
    fuse_reply_open(request, file);
}

static void serve_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    static const char value[VALUE_BYTES];
    (void)number, (void)file;
    fuse_reply_buf(request, value, offset == 0 ? MIN(size, sizeof value) : 0);
}

static void serve_write(fuse_req_t request, fuse_ino_t number, const char *data, size_t size,
                        off_t offset, struct fuse_file_info *file)
{
    (void)number, (void)data, (void)offset, (void)file;
    fuse_reply_write(request, size);
}

static void serve_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                          struct fuse_file_info *file)
{
    (void)number, (void)file;
    static char page[1 << 20];
    size_t length = 0;
    for (size = MIN(size, sizeof page); offset < entries; offset++) {
        char name[32];
        struct stat shown = describe(FIRST_FILE + (fuse_ino_t)offset);
        snprintf(name, sizeof name, "%ld", (long)offset);
        size_t needed =
            fuse_add_direntry(request, page + length, size - length, name, &shown, offset + 1);
        if (needed > size - length)
            break;
        length += needed;
    }
    fuse_reply_buf(request, page, length);
}

static int poll_for_requests(struct fuse_session *session)
{
    struct fuse_buf request = {0};
    fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK);
    for (int size; (size = fuse_session_receive_buf(session, &request)) != 0;) {
        if (size > 0)
            fuse_session_process_buf(session, &request);
        else if (size == -EAGAIN)
            sched_yield();
        else
            return size;
    }
    return 0;
}

int main(int count, char **words)
{
    static const struct fuse_lowlevel_ops operations = {.lookup = serve_lookup,
                                                        .getattr = serve_getattr,
                                                        .open = serve_open,
                                                        .read = serve_read,
                                                        .write = serve_write,
                                                        .readdir = serve_readdir};
    if (count < 3)
        errx(2, "usage: empty_fs MOUNT-POINT ENTRIES [poll]");
    entries = strtol(words[2], NULL, 10);
    char options[] = "-odefault_permissions";
    struct fuse_args arguments = FUSE_ARGS_INIT(2, ((char *[]){words[0], options, NULL}));
    struct fuse_session *session = fuse_session_new(&arguments, &operations, sizeof operations, 0);
    if (session == NULL || fuse_session_mount(session, words[1]) != 0)
        return 1;
    return (count > 3 ? poll_for_requests(session) : fuse_session_loop(session)) != 0;
}
