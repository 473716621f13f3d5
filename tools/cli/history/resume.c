/* The live stream starts with the path's state at some zxid, and does so again after each gap. So
 * at each such line, history is asked for the changes up to that zxid.
 *
 * A gap can begin in the middle of a transaction. History then gives all of that one again, and the
 * lines that were printed before are passed over. */
#include "tools/cli/history/resume.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "fs/control/paths.h"
#include "tools/cli/command.h"
#include "tools/cli/history/source.h"

struct resumption {
    struct change_stream *stream;
    void (*print)(const struct change_stream *stream, const struct change_line *line);
    uint64_t whole;        /* every change up to this zxid has been printed */
    uint64_t open;         /* a later one, of which some have, or 0 */
    struct buffer printed; /* those, each as "\nEVENT PATH", and a last newline */
    size_t repeated;       /* how far into them history has come again */
    struct buffer text;
};

static void close_transaction(struct resumption *resumption, uint64_t zxid)
{
    if (zxid > resumption->whole)
        resumption->whole = zxid;
    resumption->open = 0;
    resumption->printed.length = resumption->repeated = 0;
    flush_output();
}

static bool is_repeat(struct resumption *resumption, struct slice text)
{
    const struct buffer *printed = &resumption->printed;
    const char *found = memmem(printed->data + resumption->repeated,
                               printed->length - resumption->repeated, text.data, text.length);
    if (found != NULL)
        resumption->repeated = (size_t)(found - printed->data) + text.length - 1;
    return found != NULL;
}

static void offer(struct resumption *resumption, uint64_t zxid, const struct change_line *line)
{
    struct buffer *text = &resumption->text;
    if (zxid <= resumption->whole)
        return;
    if (zxid != resumption->open) {
        close_transaction(resumption, zxid - 1);
        resumption->open = zxid;
        buffer_put_u8(&resumption->printed, '\n');
    }
    text->length = 0;
    buffer_printf(text, "\n%.*s %.*s\n", SLICE_FORMAT(line->event), SLICE_FORMAT(line->path));
    if (is_repeat(resumption, buffer_slice(text)))
        return;
    buffer_put(&resumption->printed, slice_of(text->data + 1, text->length - 1));
    resumption->repeated = resumption->printed.length;
    resumption->print(resumption->stream, line);
}

static void offer_event(struct resumption *resumption, const struct entry *entry, const char *event,
                        struct slice path, bool exists)
{
    char zxid[32];
    struct buffer shown = {0};
    if (path.length == 0)
        return;
    snprintf(zxid, sizeof zxid, "0x%" PRIx64, entry->zxid);
    control_path_show(&shown, path);
    offer(resumption, entry->zxid,
          &(struct change_line){.zxid = slice_text(zxid),
                                .event = slice_text(event),
                                .version = exists ? entry->version : -1,
                                .path = buffer_slice(&shown)});
    buffer_free(&shown);
}

static void offer_entry(struct resumption *resumption, const struct entry *entry)
{
    static const char *const events[ENTRY_KIND_COUNT] = {
        [ENTRY_CREATED] = EVENT_CREATED,   [ENTRY_CHANGED] = EVENT_CHANGED,
        [ENTRY_ACCESS] = EVENT_ATTRIBUTES, [ENTRY_TOUCHED] = EVENT_ATTRIBUTES,
        [ENTRY_DELETED] = EVENT_DELETED,   [ENTRY_MOVED] = EVENT_MOVED_TO,
    };
    offer_event(resumption, entry, EVENT_MOVED_FROM, entry->from, false);
    offer_event(resumption, entry, events[entry->kind], entry->path, entry->kind != ENTRY_DELETED);
}

static bool try_to_fill(struct resumption *resumption, uint64_t until, bool quietly)
{
    static struct source source;
    struct part part;
    bool heard;
    source_ask(
        &source, &resumption->stream->path,
        (struct question){QUESTION_EVENTS, .when = {MOMENT_ZXID, resumption->whole}, .until = until,
                          .only_children = strcmp(resumption->stream->scope, SCOPE_CHILDREN) == 0});
    resumption->repeated = 0;
    while ((heard = source_try_next(&source, &part)) && part.kind == PART_ENTRY)
        offer_entry(resumption, &part.entry);
    if (!heard && !quietly)
        report(REPORT_WARNING, "waiting for %s", source.failure.message);
    source_close(&source);
    return heard;
}

_Noreturn void resume_changes(struct change_stream *stream, uint64_t since,
                              void (*print)(const struct change_stream *stream,
                                            const struct change_line *line))
{
    /* A transaction's lines leave in one write, so that a watcher that is killed can go on from the
     * last zxid that it printed. */
    static char output[CONTROL_BACKLOG_BYTES];
    static struct resumption resumption;
    setvbuf(stdout, output, _IOFBF, sizeof output);
    change_stream_pin(stream); /* history does not follow links */
    resumption = (struct resumption){stream, print, .whole = since};
    while (true) {
        struct change_line line = change_stream_next(stream);
        uint64_t zxid = strtoull(line.zxid.data, NULL, 16);
        if (slice_is(line.event, EVENT_EXISTS) || slice_is(line.event, EVENT_ABSENT)) {
            for (bool again = false; !try_to_fill(&resumption, zxid, again); again = true)
                pause_for_mount();
            close_transaction(&resumption, zxid);
        } else {
            offer(&resumption, zxid, &line);
        }
        if (stream->taken == stream->unread.length)
            flush_output();
    }
}
