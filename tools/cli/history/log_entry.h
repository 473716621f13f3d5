/* Printing the entries of a log. */
#pragma once

#include "tools/cli/history/source.h"

/* `previous` is the entry that was printed last, or NULL. Those of one zxid and one author share a
 * heading. */
void log_print_text(const struct source *source, const struct entry *entry,
                    const struct entry *previous);

void log_print_json(const struct source *source, const struct entry *entry);
