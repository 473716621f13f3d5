#include "cluster/base/pressure.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "cluster/base/clock.h"
#include "cluster/base/metrics.h"
#include "cluster/base/report.h"

#define MINUTE_MS 60000
#define WHO_BYTES 64
#define NAMED_TALLIES 192 /* later callers are counted together, in one tally for each cause */
#define CAUSE_LIMIT 64

struct tally {
    const char *cause;
    char who[WHO_BYTES];
    uint64_t count;
    uint64_t quiet_until_ms;
};

struct longest {
    uint64_t took_ms;
    uint64_t cpu_ms;
};

static struct tally tallies[NAMED_TALLIES + CAUSE_LIMIT];
static size_t tally_count;

static uint64_t minute;
static struct longest this_minute;
static struct longest last_minute;

static struct tally *find_tally(const char *cause, const char *who)
{
    for (struct tally *tally = tallies; tally < tallies + tally_count; tally++)
        if (strcmp(tally->who, who) == 0 && strcmp(tally->cause, cause) == 0)
            return tally;
    return NULL;
}

static struct tally *need_tally(const char *cause, const char *who)
{
    struct tally *tally = find_tally(cause, who);
    if (tally == NULL && tally_count >= NAMED_TALLIES) {
        who = "others";
        tally = find_tally(cause, who);
    }
    if (tally == NULL) {
        CHECK(tally_count < COUNT_OF(tallies));
        tally = &tallies[tally_count++];
        tally->cause = cause;
        slice_copy(tally->who, slice_text(who));
    }
    return tally;
}

void pressure_refused(const char *cause, const char *who, ...)
{
    char name[WHO_BYTES];
    va_list values;
    va_start(values, who);
    vsnprintf(name, sizeof name, who, values);
    va_end(values);
    /* It becomes the value of a label. */
    for (char *at = name; *at != '\0'; at++)
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            *at = '?';

    struct tally *tally = need_tally(cause, name);
    tally->count++;
    uint64_t now = clock_monotonic_ms();
    if (now >= tally->quiet_until_ms) {
        tally->quiet_until_ms = now + MINUTE_MS;
        report(REPORT_WARNING, "refused %s at the limit %s", name, cause);
    }
}

void pressure_note_turn(uint64_t now_ms, uint64_t took_ms, uint64_t cpu_ms)
{
    if (now_ms / MINUTE_MS != minute) {
        minute = now_ms / MINUTE_MS;
        last_minute = this_minute;
        this_minute = (struct longest){0};
    }
    this_minute.took_ms = MAX(this_minute.took_ms, took_ms);
    this_minute.cpu_ms = MAX(this_minute.cpu_ms, cpu_ms);
}

static void put_seconds(struct buffer *text, const char *name, uint64_t ms, const char *help)
{
    metrics_put_heading(text, name, help);
    buffer_printf(text, "quorumfs_%s %.3f\n", name, (double)ms / 1000);
}

void pressure_metrics(struct buffer *text)
{
    put_seconds(text, "longest_turn_seconds", MAX(this_minute.took_ms, last_minute.took_ms),
                "The longest that the loop kept everyone waiting, in the last one to two minutes.");
    put_seconds(text, "longest_turn_cpu_seconds", MAX(this_minute.cpu_ms, last_minute.cpu_ms),
                "The most CPU time of one turn of the loop, in the last one to two minutes.");
    struct metric total = {"refusals_total", 0, "Requests and connections refused at a limit."};
    metrics_put_heading(text, "refusals_by_cause_total", "Refusals, by limit and by caller.");
    for (const struct tally *tally = tallies; tally < tallies + tally_count; tally++) {
        total.value += tally->count;
        buffer_printf(text,
                      "quorumfs_refusals_by_cause_total{cause=\"%s\",who=\"%s\"} %" PRIu64 "\n",
                      tally->cause, tally->who, tally->count);
    }
    metrics_put(text, &total, 1);
}
