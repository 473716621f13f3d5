/* `watch --since`: a change stream whose gaps are filled from history. */
#pragma once

#include "tools/cli/change_stream.h"

/* Calls `print`, which writes to standard output, once for each change after the zxid. Exits with a
 * message if history cannot fill a gap. */
_Noreturn void resume_changes(struct change_stream *stream, uint64_t since,
                              void (*print)(const struct change_stream *stream,
                                            const struct change_line *line));
