#include "cluster/base/report.h"

#include <stdio.h>

#include "engine/base/buffer.h"

void report_plainly(const char *stamp, enum report_level level, const char *line)
{
    fprintf(stderr, "%squorumfs: %s%s\n", stamp, level == REPORT_WARNING ? "warning: " : "", line);
}

static void (*current_sink)(enum report_level level, const char *line);

void report_to(void (*sink)(enum report_level level, const char *line))
{
    current_sink = sink;
}

void report(enum report_level level, const char *format, ...)
{
    struct buffer raw = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&raw, format, arguments);
    va_end(arguments);

    struct buffer line = {0};
    for (size_t i = 0; i < raw.length; i++) {
        uint8_t byte = (uint8_t)raw.data[i];
        if (byte < 0x20 || byte == 0x7f)
            buffer_printf(&line, "\\x%02x", byte);
        else
            buffer_put_u8(&line, byte);
    }
    buffer_put_u8(&line, 0);
    if (current_sink != NULL)
        current_sink(level, line.data);
    else
        report_plainly("", level, line.data);
    buffer_free(&line);
    buffer_free(&raw);
}
