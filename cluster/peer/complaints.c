#include "cluster/peer/complaints.h"

#include "cluster/base/report.h"
#include "engine/base/buffer.h"

#define QUIET_MS 60000

static bool admit(struct complaints *complaints, uint64_t now_ms, uint64_t hash)
{
    int vacant = -1;
    for (int i = 0; i < COMPLAINT_LIMIT; i++) {
        if (complaints->recent[i].quiet_until_ms <= now_ms)
            vacant = i;
        else if (complaints->recent[i].hash == hash)
            return false;
    }
    if (vacant < 0)
        return false;
    complaints->recent[vacant].hash = hash;
    complaints->recent[vacant].quiet_until_ms = now_ms + QUIET_MS;
    return true;
}

void complain(struct complaints *complaints, uint64_t now_ms, const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    if (admit(complaints, now_ms, slice_hash(buffer_slice(&text), 0)))
        report(REPORT_WARNING, "%s", text.data);
    buffer_free(&text);
}
