/* Text as people save it: with a byte order mark, CRLF, stray spaces or no final newline. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Bytes as they are. Reading appends, and stops once it is past the limit. 0 or an errno. */
int read_all(int fd, size_t limit, struct buffer *bytes);
int write_all(int fd, struct slice bytes);

/* Appends all of the file, or of standard input if `path` is NULL, without a UTF-8 byte order mark.
 * A NUL follows, which the length does not count. Refuses UTF-16, and more than `limit` bytes. */
bool text_read(const char *path, size_t limit, struct buffer *text, struct failure *failure);

/* For a file that holds a secret: fails if every user may read or write it. */
bool text_check_private(const char *path, struct failure *failure);

/* Takes the first line off `rest`, and returns it trimmed. A line ends with LF, CRLF or CR. */
struct slice text_next_line(struct slice *rest);

/* The values of settings. Case does not count. A list has commas between its words. */
bool text_to_flag(const char *text, bool *flag, struct failure *failure);
bool text_to_number(const char *text, uint32_t least, uint32_t most, uint32_t *number,
                    struct failure *failure);
bool text_lists(const char *list, struct slice word);
