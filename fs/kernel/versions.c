#include "fs/kernel/versions.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "engine/limits.h"

#define OLDEST_LINUX "5.14"
#define OLD_NAME_BYTES 1024
#define PROTOCOL_WITH_LONG_NAMES 43 /* 7.43, which came with Linux 6.15 */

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
