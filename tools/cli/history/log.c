/* History can only be replayed forwards, and a log shows the newest first. So each run of entries
 * is put in a temporary file, and printed from its last transaction to its first. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/history/log_entry.h"
#include "tools/cli/history/when.h"

struct spool {
    FILE *file; /* NULL until there is an entry */
    uint64_t zxid;
    struct buffer parts; /* of that transaction, which are not yet in the file */
};

static void check_spool(bool sound)
{
    if (!sound)
        fail("cannot use a temporary file: %s", strerror(errno));
}

/* Each transaction is followed by its length, so that the file can be read backwards. */
static void spool_end_transaction(struct spool *spool)
{
    size_t length = spool->parts.length;
    if (length == 0)
        return;
    if (spool->file == NULL)
        spool->file = tmpfile();
    check_spool(spool->file != NULL && fwrite(spool->parts.data, length, 1, spool->file) == 1 &&
                fwrite(&length, sizeof length, 1, spool->file) == 1);
    spool->parts.length = 0;
}

static void spool_add(struct spool *spool, struct part *part)
{
    if (part->entry.zxid != spool->zxid)
        spool_end_transaction(spool);
    spool->zxid = part->entry.zxid;
    part_encode(&spool->parts, part);
}

static void read_before(const struct spool *spool, off_t *end, void *to, size_t length)
{
    *end -= (off_t)length;
    check_spool(pread(fileno(spool->file), to, length, *end) == (ssize_t)length);
}

static void print_transaction(const struct source *source, struct slice parts, bool as_json)
{
    struct entry previous = {0};
    for (struct part part; parts.length > 0 && part_decode(&parts, &part); previous = part.entry) {
        if (as_json)
            log_print_json(source, &part.entry);
        else
            log_print_text(source, &part.entry, previous.zxid != 0 ? &previous : NULL);
    }
}

static void spool_print(struct spool *spool, const struct source *source, bool as_json)
{
    spool_end_transaction(spool);
    if (spool->file == NULL)
        return;
    check_spool(fflush(spool->file) == 0);
    for (off_t end = ftello(spool->file); end > 0 && !ferror(stdout);) {
        size_t length;
        read_before(spool, &end, &length, sizeof length);
        read_before(spool, &end, buffer_reserve(&spool->parts, length), length);
        print_transaction(source, slice_of(spool->parts.data, length), as_json);
    }
    rewind(spool->file);
    flush_output();
}

static int run(const struct arguments *arguments)
{
    static struct source source;
    static struct spool spool;
    struct mounted_path path;
    struct question question = {QUESTION_LOG, .when = option_when(arguments, "since"),
                                .with_values = option_text(arguments, "patch") != NULL};
    mounted_path_find(&path, arguments->operands[0], false);
    source_ask(&source, &path, question);
    for (struct part part; (part = source_next(&source)).kind != PART_END;) {
        if (part.kind == PART_ENTRY)
            spool_add(&spool, &part);
        else
            spool_print(&spool, &source, option_text(arguments, "json") != NULL);
    }
    source_close(&source);
    return EXIT_SUCCESS;
}

const struct command log_command = {
    .name = "log",
    .usage = "[-p] [--since WHEN] [--json] PATH",
    .summary = "Show who changed what at or below a path, newest first",
    .details = "PATH need not exist any more. Locks are shown too.\n" WHEN_HELP,
    .options =
        (const struct command_option[]){
            {"patch", 'p', NULL, "also show how each value, mode and ACL changed"},
            {"since", 0, "WHEN", "only later changes; fail if history does not reach that far"},
            {"json", 0, NULL, "print a JSON object for each change, one a line"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
