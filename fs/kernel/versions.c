#include "fs/kernel/versions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "engine/base/check.h"
#include "engine/limits.h"

#define OLDEST_LINUX "5.14"
#define OLD_NAME_BYTES 1024
#define PROTOCOL_WITH_LONG_NAMES 43 /* 7.43, which came with Linux 6.15 */

/* FUSE_INIT_EXT, and FUSE_DIRECT_IO_ALLOW_MMAP in the word that it announces. Older headers lack
 * both, and older kernels ignore them. */
#define INIT_HAS_MORE_FLAGS (1U << 30)
#define INIT_MORE_FLAGS_WORD 8
#define INIT_ALLOW_MMAP (1U << 4)

bool kernel_check_version(struct failure *failure)
{
    struct utsname system;
    uname(&system);
    return strverscmp(system.release, OLDEST_LINUX) >= 0 ||
           failure_set(failure, "a mount needs Linux %s or later, and this host runs %s",
                       OLDEST_LINUX, system.release);
}

size_t kernel_name_limit(const struct fuse_conn_info *connection)
{
    return connection->proto_minor >= PROTOCOL_WITH_LONG_NAMES ? LIMIT_NAME_BYTES : OLD_NAME_BYTES;
}

void kernel_omit_flush(struct fuse_file_info *file)
{
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
    file->noflush = 1;
#else
    (void)file;
#endif
}

void kernel_greet(struct fuse_session *session, const struct fuse_buf *init)
{
    /* For this one request, a pipe stands in for the device. */
    int number = fuse_session_fd(session);
    int device = fcntl(number, F_DUPFD_CLOEXEC, 0);
    int ends[2];
    CHECK(device >= 0 && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0);
    CHECK(dup3(ends[1], number, O_CLOEXEC) == number);
    fuse_session_process_buf(session, init);
    CHECK(dup3(device, number, O_CLOEXEC) == number);

    struct {
        struct fuse_out_header header;
        union {
            struct fuse_init_out fields;
            uint32_t words[sizeof(struct fuse_init_out) / sizeof(uint32_t)];
        };
    } reply = {0};
    CHECK(read(ends[0], &reply, sizeof reply) >= (ssize_t)sizeof reply.header);
    reply.fields.flags |= INIT_HAS_MORE_FLAGS | FUSE_PARALLEL_DIROPS;
    reply.words[INIT_MORE_FLAGS_WORD] |= INIT_ALLOW_MMAP;
    ssize_t written = write(number, &reply, reply.header.len);
    (void)written; /* the mount has gone */
    close(ends[0]);
    close(ends[1]);
    close(device);
}

void kernel_refuse(struct fuse_session *session, const struct fuse_in_header *header, int error)
{
    struct fuse_out_header reply = {sizeof reply, -error, header->unique};
    /* This fails only if the caller has gone, or the mount has. */
    ssize_t written = write(fuse_session_fd(session), &reply, sizeof reply);
    (void)written;
}

bool kernel_decline_new_request(struct fuse_session *session, const struct fuse_in_header *header)
{
    if (header->opcode <= FUSE_COPY_FILE_RANGE)
        return false;
    kernel_refuse(session, header, ENOSYS);
    return true;
}
