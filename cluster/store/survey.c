#include "cluster/store/survey.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/store/files.h"
#include "cluster/store/image.h"
#include "cluster/store/mark.h"

struct surveyor {
    struct survey *survey;
    struct disk *disk;
    struct failure *failure;
    bool failed;
    struct mark mark;
    struct flaw snapshot_flaw;
    uint64_t snapshot_zxid;
    bool log_has_snapshot; /* the chain so far has the snapshot's record */
};

static void put_name(struct buffer *names, const char *name)
{
    buffer_put(names, slice_of(name, strlen(name) + 1));
}

static void note_flaw(struct surveyor *surveyor, const char *name, struct flaw flaw, bool loss)
{
    struct survey *survey = surveyor->survey;
    struct buffer line = {0};
    flaw_format(&line, surveyor->disk, name, flaw);
    if (flaw.kind == FLAW_VERSION || flaw.kind == FLAW_SYSTEM) {
        surveyor->failed = true;
        failure_set(surveyor->failure, "%s", line.data);
    }
    buffer_printf(&survey->findings, "%s%s\n", line.data, loss ? "" : "; nothing is lost");
    if (loss) {
        survey->damaged = true;
        survey->loss.length = 0;
        buffer_printf(&survey->loss, "%s", line.data);
    }
    buffer_free(&line);
}

static void note_missing_segment(struct surveyor *surveyor, uint64_t number)
{
    struct flaw missing = {.kind = FLAW_MISSING};
    note_flaw(surveyor, file_name_of_segment(number).text, missing, true);
}

static void drop_chain(struct surveyor *surveyor, struct buffer *names)
{
    list_for_each (link, &surveyor->survey->log.segments) {
        put_name(names, file_name_of_segment(segment_of(link)->number).text);
        segment_destroy(segment_of(link));
    }
    surveyor->log_has_snapshot = false;
    surveyor->survey->unsynced = 0;
}

static bool log_reaches_snapshot(const struct surveyor *surveyor)
{
    const struct segment *oldest = log_oldest(&surveyor->survey->log);
    return oldest != NULL && oldest->after <= surveyor->snapshot_zxid;
}

/* Puts the segment at the front of the chain. If it is damaged, the newer ones are cut off, and its
 * sound part is all the chain. Returns false if the chain needs and gets nothing older. */
static bool add_segment(struct surveyor *surveyor, uint64_t number)
{
    struct survey *survey = surveyor->survey;
    const struct segment *newer = log_oldest(&survey->log);
    struct file_name name = file_name_of_segment(number);
    struct segment_check check = {
        .until = newer != NULL ? newer->after : 0,
        .synced = surveyor->mark.segment == number ? surveyor->mark.offset : 0,
        .sought = surveyor->snapshot_zxid,
    };
    struct segment *segment = segment_load(surveyor->disk, number, &check);
    if (segment != NULL && segment->last > survey->last_seen)
        survey->last_seen = segment->last;
    if (check.flaw.kind != FLAW_NONE) {
        bool needed = !log_reaches_snapshot(surveyor);
        note_flaw(surveyor, name.text, check.flaw, needed);
        if (!needed) {
            if (segment != NULL)
                segment_destroy(segment);
            put_name(&survey->obsolete, name.text);
            return false;
        }
        drop_chain(surveyor, &survey->spoiled);
    }
    if (segment == NULL) {
        put_name(&survey->spoiled, name.text);
        return true;
    }
    if (log_oldest(&survey->log) == NULL) {
        survey->torn = check.torn;
        survey->unsynced = segment->length > check.synced ? check.last_batch : 0;
    }
    list_append(survey->log.segments.next, &segment->link);
    surveyor->log_has_snapshot |= check.found;
    return segment->previous != 0;
}

/* Follows the chain back from the newest segment. `numbers` are in falling order. */
static void follow_chain(struct surveyor *surveyor, const uint64_t *numbers, size_t count)
{
    struct survey *survey = surveyor->survey;
    bool wanting = true;
    for (size_t i = 0; i < count; i++) {
        const struct segment *oldest = log_oldest(&survey->log);
        if (wanting && oldest != NULL && numbers[i] < oldest->previous) {
            wanting = !log_reaches_snapshot(surveyor);
            if (wanting) {
                note_missing_segment(surveyor, oldest->previous);
                drop_chain(surveyor, &survey->spoiled);
                oldest = NULL;
            }
        }
        if (wanting && (oldest == NULL || numbers[i] == oldest->previous))
            wanting = add_segment(surveyor, numbers[i]);
        else
            put_name(&survey->obsolete, file_name_of_segment(numbers[i]).text);
    }
}

/* The log must go on from the snapshot. */
static void join_chain_to_snapshot(struct surveyor *surveyor)
{
    struct survey *survey = surveyor->survey;
    const struct segment *oldest = log_oldest(&survey->log);
    bool joined = log_reaches_snapshot(surveyor);
    enum flaw_kind snapshot = surveyor->snapshot_flaw.kind;
    if (snapshot == FLAW_MISSING ? oldest != NULL && !joined : snapshot != FLAW_NONE)
        note_flaw(surveyor, FILE_SNAPSHOT, surveyor->snapshot_flaw, !joined);
    else if (oldest != NULL && !joined && oldest->previous != 0)
        note_missing_segment(surveyor, oldest->previous);
    else if (oldest != NULL && !joined)
        note_flaw(surveyor, FILE_SNAPSHOT, (struct flaw){.kind = FLAW_MALFORMED}, true);
    if (snapshot != FLAW_NONE && snapshot != FLAW_MISSING)
        put_name(&survey->spoiled, FILE_SNAPSHOT);

    /* A log that passes the snapshot by is one that an installed snapshot was about to replace. */
    if (!surveyor->log_has_snapshot)
        drop_chain(surveyor, survey->damaged ? &survey->spoiled : &survey->obsolete);
    const struct segment *newest = log_newest(&survey->log);
    survey->log.end = newest != NULL ? newest->last : surveyor->snapshot_zxid;
}

static int by_falling_number(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a < b) - (a > b);
}

/* Returns the count of segments, whose numbers it appends in falling order. */
static size_t list_segments(struct surveyor *surveyor, struct buffer *numbers)
{
    struct buffer names = {0};
    int result = surveyor->disk->operations->list(surveyor->disk, &names);
    if (result < 0)
        note_flaw(surveyor, "", (struct flaw){FLAW_SYSTEM, 0, (uint32_t)-result}, false);
    for (struct slice rest = buffer_slice(&names); rest.length > 0;) {
        struct slice name = slice_cut(&rest, '\0');
        uint64_t number = file_name_to_segment(name);
        if (number != 0)
            buffer_put(numbers, slice_of(&number, sizeof number));
        else if (file_name_is_ours(name) && strstr(name.data, FILE_DAMAGED_SUFFIX) != NULL)
            put_name(&surveyor->survey->set_aside, name.data);
    }
    buffer_free(&names);
    size_t count = numbers->length / sizeof(uint64_t);
    if (count > 0)
        qsort(numbers->data, count, sizeof(uint64_t), by_falling_number);
    return count;
}

static void survey_log(struct surveyor *surveyor, bool log_expected)
{
    struct buffer bytes = {0};
    size_t count = list_segments(surveyor, &bytes);
    const uint64_t *numbers = (const void *)bytes.data;
    uint64_t newest = count > 0 ? numbers[0] : 0;
    if (newest > STORE_SEGMENT_NUMBER_LIMIT)
        note_flaw(surveyor, file_name_of_segment(newest).text, flaw_of_errno(-EOVERFLOW, 0), false);

    /* A crash can leave the mark empty or missing, so only other flaws are worth a word. */
    struct flaw flaw = mark_read(surveyor->disk, &surveyor->mark);
    if (flaw.kind == FLAW_CHECKSUM || flaw.kind == FLAW_VERSION || flaw.kind == FLAW_SYSTEM)
        note_flaw(surveyor, FILE_MARK, flaw, false);
    /* New segments are numbered above the mark, which must not push them towards the limit. */
    if (surveyor->mark.segment > MAX(newest, STORE_SEGMENT_NUMBER_LIMIT / 2))
        surveyor->mark = (struct mark){0};
    uint64_t marked = surveyor->mark.segment;
    if (marked > newest)
        note_missing_segment(surveyor, marked);
    else if (count == 0 && log_expected)
        note_flaw(surveyor, FILE_SEGMENT_PREFIX "*", (struct flaw){.kind = FLAW_MISSING}, true);

    surveyor->survey->log.next_number = MAX(marked, newest) + 1;
    follow_chain(surveyor, numbers, count);
    join_chain_to_snapshot(surveyor);
    buffer_free(&bytes);
}

bool survey_take(struct survey *survey, struct disk *disk, uint64_t seed, struct failure *failure)
{
    struct surveyor surveyor = {.survey = survey, .disk = disk, .failure = failure};
    *survey = (struct survey){0};
    list_init(&survey->log.segments);

    struct flaw state = frame_read_first(disk, FILE_STATE, KIND_STATE, &survey->state);
    survey->has_state = state.kind == FLAW_NONE;
    surveyor.snapshot_flaw = image_load(disk, FILE_SNAPSHOT, seed, &survey->image);
    survey->has_snapshot = surveyor.snapshot_flaw.kind == FLAW_NONE;
    if (!survey->has_snapshot)
        survey->image.tree = tree_create(seed);
    survey->last_seen = surveyor.snapshot_zxid = tree_zxid(survey->image.tree);

    /* A new directory gets its first segment, then its state, and only then anything else. */
    survey_log(&surveyor, state.kind != FLAW_MISSING || survey->has_snapshot);
    if (state.kind == FLAW_MISSING ? survey->last_seen > 0 : !survey->has_state)
        note_flaw(&surveyor, FILE_STATE, state, true);
    return !surveyor.failed;
}

void survey_free(struct survey *survey)
{
    list_for_each (link, &survey->log.segments)
        segment_destroy(segment_of(link));
    tree_destroy(survey->image.tree);
    buffer_free(&survey->image.meta);
    buffer_free(&survey->state);
    buffer_free(&survey->findings);
    buffer_free(&survey->loss);
    buffer_free(&survey->obsolete);
    buffer_free(&survey->spoiled);
    buffer_free(&survey->set_aside);
}
