/* Prometheus text. Each name gets the prefix "quorumfs_"; one that ends in _total is a counter's.
 */
#pragma once

#include "engine/base/buffer.h"

struct metric {
    const char *name;
    uint64_t value;
    const char *help;
};

void metrics_put_heading(struct buffer *text, const char *name, const char *help);
void metrics_put(struct buffer *text, const struct metric *metrics, size_t count);
