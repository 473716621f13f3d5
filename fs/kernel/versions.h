/* What differs between the versions of Linux and libfuse that a mount runs on. */
#pragma once

#include <fuse_lowlevel.h>
#include <linux/fuse.h>

#include "engine/base/failure.h"

/* Refuses a kernel that is older than the oldest that we support. */
bool kernel_check_version(struct failure *failure);

/* The longest name that this kernel takes. A longer one in a listing fails all of it with EIO. */
size_t kernel_name_limit(const struct fuse_conn_info *connection);

/* Asks the kernel to send no FLUSH when this file is closed. That saves a round trip and must
 * decide nothing, since FLUSH still comes before Linux 5.16 and before libfuse 3.11. */
void kernel_omit_flush(struct fuse_file_info *file);

/* Has libfuse serve INIT, and adds two things to its answer that older versions cannot say. Files
 * that bypass the page cache may still be mapped shared, from Linux 6.6. And a lookup that waits
 * does not hold up the other lookups and listings of its directory. */
void kernel_greet(struct fuse_session *session, const struct fuse_buf *init);

/* Answers a request that libfuse has not been given. */
void kernel_refuse(struct fuse_session *session, const struct fuse_in_header *header, int error);

/* Answers ENOSYS to a request that is newer than any that we serve, after which the kernel uses an
 * older one. False if it is not such a request. libfuse cannot be left to do this: some builds of
 * 3.18 never answer STATX, and its caller cannot even be killed. */
bool kernel_decline_new_request(struct fuse_session *session, const struct fuse_in_header *header);
