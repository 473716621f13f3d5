/* History is a series of stored trees, the bases, each with the records that follow it. A question
 * about an instant starts from the last base before it. A log goes back from base to base, so that
 * the newest changes come soonest, and damage or a gap costs only its own stretch. */
#include "cluster/history/respond.h"

#include <inttypes.h>
#include <time.h>

#include "cluster/history/journal.h"
#include "cluster/history/subtree.h"
#include "engine/feed.h"

struct response {
    const struct inquiry *inquiry;
    const struct past *past;
    struct question question;
    struct rights rights;
    struct answer_writer *writer;
};

static void end(struct response *response)
{
    answer_put(response->writer, &(struct part){.kind = PART_END});
}

/* The time is rounded up, so that it can be asked for as it stands. */
static void tell_reach(struct response *response, enum part_kind kind, size_t base)
{
    const struct past *past = response->past;
    if (base == past->base_count) {
        answer_put_text(response->writer, kind, "this member's history is damaged; ask another");
        return;
    }
    char text[64] = "";
    struct tm parts;
    time_t seconds = (base_next_time(past, base) + 999) / 1000;
    if (seconds != 0 && gmtime_r(&seconds, &parts) != NULL)
        strftime(text, sizeof text, " (%FT%TZ)", &parts);
    answer_put_text(response->writer, kind,
                    "this member's history reaches back only to zxid 0x%" PRIx64 "%s",
                    past->bases[base], text);
}

/* The replay has stopped short. */
static void tell_gap(struct response *response, enum part_kind kind, const struct replay *replay)
{
    const struct past *past = response->past;
    uint64_t reached = tree_zxid(replay->tree);
    uint64_t resumes = past->committed;
    for (size_t i = past->base_count; i-- > 0 && past->bases[i] > reached;)
        resumes = past->bases[i];
    answer_put_text(response->writer, kind,
                    "this member's history lacks the changes after zxid 0x%" PRIx64
                    " up to 0x%" PRIx64 "; another member may have them",
                    reached, resumes);
}

static struct journal new_journal(struct response *response)
{
    return (struct journal){&response->question, &response->rights, response->writer,
                            .replay.past = response->past};
}

static void answer_log(struct response *response)
{
    const struct past *past = response->past;
    struct moment since = response->question.when;
    uint64_t until = past->committed;
    size_t oldest = past->base_count;
    for (size_t base = past->base_count; base-- > 0;) {
        struct journal journal = new_journal(response);
        if (!journal_open(&journal, base))
            continue;
        if (!replay_to(&journal.replay, moment_of_zxid(until)))
            tell_gap(response, PART_WARNING, &journal.replay);
        journal_close(&journal);
        answer_put(response->writer, &(struct part){.kind = PART_RUN_ENDS});
        if (base_precedes(past, base, since)) {
            end(response);
            return;
        }
        until = past->bases[base];
        oldest = base;
    }
    tell_reach(response, since.kind == MOMENT_NONE ? PART_WARNING : PART_FAILURE, oldest);
    if (since.kind == MOMENT_NONE)
        end(response);
}

/* Opens the last sound base that precedes the question's moment, or says that there is none. */
static bool open_before(struct response *response, struct journal *journal)
{
    const struct past *past = response->past;
    size_t oldest = past->base_count;
    for (size_t base = past->base_count; base-- > 0;) {
        if (!base_precedes(past, base, response->question.when))
            oldest = base;
        else if (journal_open(journal, base))
            return true;
    }
    tell_reach(response, PART_FAILURE, oldest);
    return false;
}

static void answer_from_base(struct response *response)
{
    const struct question *question = &response->question;
    bool events = question->kind == QUESTION_EVENTS;
    struct journal journal = new_journal(response);
    struct replay *replay = &journal.replay;
    if (!open_before(response, &journal))
        return;
    if (!events)
        replay->changed = NULL;
    if (!replay_to(replay, events ? moment_of_zxid(question->until) : question->when))
        tell_gap(response, PART_FAILURE, replay);
    else if (events)
        end(response);
    else
        subtree_answer(response->writer, replay->tree, question->path, &response->rights);
    journal_close(&journal);
}

static bool may_ask(struct response *response)
{
    const struct inquiry *inquiry = response->inquiry;
    struct slice path = response->question.path;
    const struct node *root = rights_find(&response->rights, inquiry->now, slice_text("/"));
    const struct node *top;
    if (root == NULL || tree_resolve_below(inquiry->now, root, path, &inquiry->inquirer.caller,
                                           &top) == ERROR_NOT_ALLOWED)
        return false;
    return top == NULL ||
           (rights_on(&response->rights, (struct sighting){top, .path = path}) & MAY_LIST);
}

static bool put_items(void *context, struct slice items)
{
    struct answer_writer *writer = context;
    answer_put(writer, &(struct part){PART_COPY, .text = items});
    return writer->error == 0;
}

static void answer_with_copy(const struct inquiry *inquiry, struct answer_writer *writer)
{
    const struct inquirer *inquirer = &inquiry->inquirer;
    answer_put(writer, &(struct part){PART_INSTANT, .zxid = tree_zxid(inquiry->now)});
    if (feed_describe(inquiry->now, inquirer->top, inquirer->copy_for, put_items, writer))
        answer_put(writer, &(struct part){.kind = PART_END});
}

void respond(const struct inquiry *inquiry, struct answer_writer *writer)
{
    if (inquiry->inquirer.copy_for != 0) {
        answer_with_copy(inquiry, writer);
        return;
    }
    struct response response = {inquiry, inquiry->past, .writer = writer,
                                .rights = {.caller = &inquiry->inquirer.caller,
                                           .now = inquiry->now,
                                           .top = inquiry->inquirer.top}};
    struct question *question = &response.question;
    uint64_t now = tree_zxid(inquiry->now);
    if (!question_decode(inquiry->question, question))
        answer_put_text(writer, PART_FAILURE,
                        "the daemon, of quorumfs " QUORUMFS_VERSION ", does not know this request");
    else if (!may_ask(&response))
        answer_put_text(writer, PART_FAILURE, "you may not read %.*s",
                        SLICE_FORMAT(question->path));
    else if (question->kind == QUESTION_SUBTREE && question->when.kind == MOMENT_NONE)
        subtree_answer(writer, inquiry->now, question->path, &response.rights);
    else if (inquiry->past == NULL)
        answer_put_text(writer, PART_FAILURE, "%s", inquiry->why_none);
    else if (question->when.kind == MOMENT_ZXID && question->when.value > now)
        answer_put_text(writer, PART_FAILURE,
                        "zxid 0x%" PRIx64 " is still to come: the last is 0x%" PRIx64,
                        question->when.value, now);
    else if (question->kind == QUESTION_LOG)
        answer_log(&response);
    else
        answer_from_base(&response);
    rights_free(&response.rights);
}
