/* What a request will need to know about processes, read from the request as the kernel sent it. */
#pragma once

#include "fs/dispatch/route.h"
#include "fs/owners/inquiry.h"

/* Fills in the empty `inquiry`. For most requests it stays empty. */
void questions_gather(struct fs *fs, enum server server, const struct fuse_in_header *header,
                      struct inquiry *inquiry);
