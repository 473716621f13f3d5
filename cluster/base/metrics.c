#include "cluster/base/metrics.h"

#include <inttypes.h>

void metrics_put_heading(struct buffer *text, const char *name, const char *help)
{
    buffer_printf(text, "# HELP quorumfs_%s %s\n# TYPE quorumfs_%s %s\n", name, help, name,
                  strstr(name, "_total") != NULL ? "counter" : "gauge");
}

void metrics_put(struct buffer *text, const struct metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        metrics_put_heading(text, metrics[i].name, metrics[i].help);
        buffer_printf(text, "quorumfs_%s %" PRIu64 "\n", metrics[i].name, metrics[i].value);
    }
}
