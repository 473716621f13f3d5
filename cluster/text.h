/* Text as people save it: with a byte order mark, CRLF, stray spaces or no final newline. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Appends the bytes as they are, to the end or until it is past the limit. Returns 0 or an errno.
 */
int read_all(int fd, size_t limit, struct buffer *bytes);

/* Appends all of the file, or of standard input if `path` is NULL, without a UTF-8 byte order mark.
 * A NUL follows, which the length does not count. Refuses UTF-16, and more than `limit` bytes. */
bool text_read(const char *path, size_t limit, struct buffer *text, struct failure *failure);

/* Takes the first line off `rest`, and returns it trimmed. A line ends with LF, CRLF or CR. */
struct slice text_next_line(struct slice *rest);
