#include <inttypes.h>

#include "cluster/history/rights.h"
#include "engine/path.h"
#include "tools/cli/command.h"
#include "tools/cli/history/when.h"
#include "tools/cli/push/delta.h"

static bool brings_any_back(const struct pair *pair)
{
    if (pair->wanted == NULL)
        return false;
    bool any = pair->present == NULL || pair->present->stat.czxid != pair->wanted->stat.czxid;
    for (size_t i = 0; !any && i < pair->children.count; i++)
        any = brings_any_back(pair->children.items[i]);
    return any;
}

static void note_entry(struct pairs *pairs, const struct entry *entry)
{
    struct slice rest = entry->path;
    if (!path_within(rest, buffer_slice(&pairs->real)))
        return;
    for (size_t names = count_names(buffer_slice(&pairs->real)) + 1; names > 0; names--)
        slice_cut(&rest, '/');
    struct pair *pair = &pairs->top;
    while (pair != NULL && pair->wanted != NULL && rest.length > 0) {
        struct slice name = slice_cut(&rest, '/');
        uint64_t number;
        if (path_number_of(name, &number) && number >= pair->wanted->sequence)
            pair->wanted->sequence = number + 1;
        pair = pairs_find(pairs, pair, name);
    }
    if (pair != NULL && pair->wanted != NULL && pair->wanted->stat.version < entry->version)
        pair->wanted->stat.version = entry->version;
}

/* A node that comes back must not give out a version or a sequence number for the second time. So
 * it starts from where its path got to before it was deleted, which only history knows. */
static void continue_counters(struct pairs *pairs, uint64_t since)
{
    static struct source source;
    source_ask(&source, &pairs->path,
               (struct question){QUESTION_LOG, .when = {MOMENT_ZXID, since}});
    for (struct part part; (part = source_next(&source)).kind != PART_END;)
        if (part.kind == PART_ENTRY)
            note_entry(pairs, &part.entry);
    source_close(&source);
}

static int run(const struct arguments *arguments)
{
    static struct pairs pairs;
    static struct source source;
    static struct delta delta = {&pairs, .deletes = true, .times = true, .exact = true};
    const char *path = arguments->operands[0];
    const char *backup = option_text(arguments, "from");
    struct moment when = option_when(arguments, "to");
    if ((backup != NULL) == (when.kind != MOMENT_NONE))
        fail_usage(arguments, "give either --to WHEN or --from BACKUP");
    pairs_read_present(&pairs, path);
    source_open_subtree(&source, path, when, backup);
    uint64_t zxid = pairs_read_wanted(&pairs, &source);
    if (pairs.top.wanted == NULL && (backup != NULL || pairs.top.present == NULL))
        fail("there was no %s at zxid 0x%" PRIx64 ", or only an ephemeral; nothing was changed",
             path, zxid);
    if (backup == NULL && brings_any_back(&pairs.top))
        continue_counters(&pairs, zxid);
    return delta_carry_out(&delta, option_text(arguments, "dry-run") != NULL);
}

const struct command revert_command = {
    .name = "revert",
    .usage = "PATH (--to WHEN | --from BACKUP) [-n]",
    .summary = "Make a file or a subtree as it was, in one step",
    .details = "Values, modes, ACLs and times come back, and what is newer is deleted, all at one\n"
               "zxid, which is printed. If anything fails, or someone changes PATH meanwhile,\n"
               "nothing is changed. Ephemerals and locks are left alone.\n" WHEN_HELP,
    .options =
        (const struct command_option[]){
            {"to", 0, "WHEN", "as it was then"},
            {"from", 0, "BACKUP", "as it is in a file from 'quorumfs backup'"},
            {"dry-run", 'n', NULL, "only list what would change"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
