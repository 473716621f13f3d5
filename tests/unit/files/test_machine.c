/* The life of an open file, without a mount: stories as their events come from the kernel, and then
 * every state that can be reached, against what fs/files/machine.h says always holds. */
#include <errno.h>
#include <string.h>

#include "engine/base/check.h"
#include "fs/files/machine.h"
#include "tests/unit/unit.h"

#define EXISTING(traits) ((struct file_machine){traits, FILE_EMPTIED, .place = FILE_BY_NAME})
#define IN_PLACE(traits) ((struct file_machine){traits, FILE_CLEAN, .place = FILE_BY_NODE})
#define NEW(traits) ((struct file_machine){traits, FILE_EMPTIED, .place = FILE_UNBORN})

/* The event leads to the action, which is left under way. */
#define BEGINS(event, action) \
    assert_int_equal(machine_step(&file, FILE_ON_##event), FILE_DO_##action)

/* The same, and the action succeeds. */
#define GIVES(event, action)                     \
    do {                                         \
        BEGINS(event, action);                   \
        if (file.doing != FILE_DO_NOTHING)       \
            machine_step(&file, FILE_ON_STORED); \
    } while (0)

static void a_programs_writes_are_committed_at_its_close(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(0);
    GIVES(WRITE, NOTHING);
    GIVES(LINGER, NOTHING);
    GIVES(CLOSE, COMMIT);
    GIVES(CLOSE, NOTHING);
}

static void a_write_whose_close_is_not_checked_is_drafted(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(FILE_OF_SHELL);
    GIVES(WRITE, DRAFT);
    GIVES(WRITE, DRAFT);
    GIVES(CLOSE, COMMIT);
    file = EXISTING(0);
    GIVES(INHERITED_WRITE, DRAFT);
}

static void a_killed_writer_stores_nothing(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(FILE_OF_SHELL);
    GIVES(INHERITED_WRITE, DRAFT);
    GIVES(WRITER_KILLED, NOTHING);
    GIVES(WRITE, REFUSE);
    GIVES(CLOSE, REFUSE);
    assert_int_equal(file.failure, ECANCELED);
    file = NEW(0);
    GIVES(WRITER_KILLED, NOTHING);
    GIVES(LINGER, NOTHING);
    GIVES(CLOSE, REFUSE);
}

static void a_killed_child_takes_only_the_truncation_with_it(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(FILE_OF_SHELL);
    GIVES(CHILD_KILLED, NOTHING);
    GIVES(CLOSE, NOTHING);
    GIVES(WRITE, DRAFT);
    GIVES(CHILD_KILLED, NOTHING);
    GIVES(CLOSE, COMMIT);
}

static void appends_stand_alone(void **state)
{
    (void)state;
    struct file_machine file = IN_PLACE(FILE_APPENDING);
    file.place = FILE_UNBORN;
    GIVES(WRITER_KILLED, NOTHING);
    GIVES(APPEND, APPEND);
    BEGINS(APPEND, APPEND);
    machine_fail(&file, EFBIG);
    GIVES(APPEND, APPEND);
    GIVES(CLOSE, NOTHING);
}

static void an_exclusive_file_is_claimed_and_then_appears_whole(void **state)
{
    (void)state;
    struct file_machine file = NEW(FILE_EXCLUSIVE);
    GIVES(CREATE, CLAIM);
    GIVES(SET_TIME, NOTHING);
    GIVES(WRITE, NOTHING);
    GIVES(LINGER, NOTHING);
    GIVES(CLOSE, COMMIT);
    file = NEW(FILE_EXCLUSIVE | FILE_SEQUENTIAL);
    GIVES(CREATE, NOTHING);
    GIVES(LINGER, NOTHING);
    GIVES(OVERDUE, NOTHING);
}

static void only_a_name_that_rivals_are_refused_appears_when_it_is_overdue(void **state)
{
    (void)state;
    struct file_machine file = NEW(FILE_EPHEMERAL);
    GIVES(WRITE, RESERVE);
    GIVES(OVERDUE, EARLY_BIRTH);
    file = NEW(FILE_EXCLUSIVE | FILE_SEQUENTIAL | FILE_OF_SHELL);
    GIVES(WRITE, DRAFT);
    GIVES(OVERDUE, NOTHING);
}

static void an_early_file_goes_with_its_killed_writer_unless_it_is_a_lock(void **state)
{
    (void)state;
    struct file_machine file = NEW(FILE_EXCLUSIVE | FILE_OF_SHELL);
    GIVES(CREATE, CLAIM);
    GIVES(WRITE, DRAFT);
    GIVES(OVERDUE, EARLY_BIRTH);
    assert_int_equal(file.draft, FILE_DRAFTED);
    GIVES(WRITER_KILLED, RETRACT);
    file = NEW(0);
    GIVES(LINGER, EARLY_BIRTH);
    GIVES(WRITER_KILLED, NOTHING);
    GIVES(LOCK, NOTHING);
    GIVES(WRITE, NOTHING);
    GIVES(WRITER_KILLED, NOTHING);
}

static void a_commands_early_output_goes_when_it_is_killed_before_it_writes(void **state)
{
    (void)state;
    struct file_machine file = NEW(FILE_OF_SHELL);
    GIVES(REDIRECT, NOTHING);
    GIVES(LINGER, EARLY_BIRTH);
    const struct file_machine early = file;
    GIVES(CLOSE, NOTHING);
    GIVES(WRITER_KILLED, RETRACT);
    file = early;
    GIVES(CHILD_KILLED, NOTHING);
    GIVES(CLOSE, RETRACT);
    file = early;
    GIVES(CHILD_KILLED, NOTHING);
    GIVES(WRITE, DRAFT);
    GIVES(CLOSE, COMMIT);
}

static void a_conditional_write_loses_at_the_write(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(FILE_GUARDED);
    GIVES(WRITE, RESERVE);
    GIVES(WRITE, NOTHING);
    GIVES(SYNC, COMMIT);
    GIVES(WRITE, RESERVE);
    file = NEW(FILE_EPHEMERAL);
    GIVES(CREATE, NOTHING);
    BEGINS(WRITE, RESERVE);
    machine_fail(&file, EEXIST);
    GIVES(CLOSE, REFUSE);
    assert_int_equal(file.failure, EEXIST);
}

static void a_refused_value_is_not_renamed(void **state)
{
    (void)state;
    struct file_machine file = NEW(0);
    GIVES(WRITE, NOTHING);
    BEGINS(PUBLISH, COMMIT);
    machine_fail(&file, ENOSPC);
    GIVES(PUBLISH, REFUSE);
    assert_int_equal(file.failure, ENOSPC);
}

static void a_draft_outlives_a_commit_that_found_no_quorum(void **state)
{
    (void)state;
    struct file_machine file = EXISTING(FILE_OF_SHELL);
    GIVES(WRITE, DRAFT);
    BEGINS(CLOSE, COMMIT);
    assert_int_equal(machine_fail(&file, EHOSTDOWN), FILE_DO_RELEASE_DRAFT);
    assert_int_equal(file.failure, ETIMEDOUT);
    file = NEW(FILE_EXCLUSIVE);
    GIVES(CREATE, CLAIM);
    GIVES(WRITE, NOTHING);
    BEGINS(CLOSE, COMMIT);
    assert_int_equal(machine_fail(&file, EHOSTDOWN), FILE_DO_NOTHING);
    assert_int_equal(file.failure, EHOSTDOWN);
}

static void what_was_written_under_a_lock_is_committed_before_it_goes(void **state)
{
    (void)state;
    struct file_machine file = NEW(0);
    GIVES(LOCK, BIRTH);
    GIVES(LOCK_GRANTED, NOTHING);
    GIVES(WRITE, NOTHING);
    GIVES(UNLOCK, COMMIT);
}

static void a_fence_holds_until_a_lock_is_granted(void **state)
{
    (void)state;
    struct file_machine file = IN_PLACE(0);
    GIVES(WRITE, NOTHING);
    GIVES(FENCE, NOTHING);
    GIVES(UNLOCK, NOTHING);
    GIVES(WRITE, REFUSE);
    GIVES(LOCK, NOTHING);
    GIVES(LOCK_GRANTED, NOTHING);
    GIVES(CLOSE, NOTHING);
    GIVES(WRITE, NOTHING);
    file = NEW(FILE_FENCED);
    GIVES(LINGER, NOTHING);
    GIVES(CLOSE, REFUSE);
}

static void check_step(const struct file_machine *before, enum file_event event,
                       enum file_action action, const struct file_machine *after)
{
    bool failed = after->state == FILE_LOST || after->state == FILE_BARRED;
    assert_int_equal(failed, after->failure != 0);
    if (failed)
        assert_true(after->draft == FILE_NO_DRAFT && action < FILE_DO_CLAIM);
    if (before->failure != 0 && event != FILE_ON_LOCK_GRANTED)
        assert_true(failed);
    if (after->draft == FILE_DRAFTED)
        assert_int_equal(after->state, FILE_WRITTEN);
    if (event == FILE_ON_INHERITED_WRITE ||
        (event == FILE_ON_WRITE && (before->traits & FILE_OF_SHELL)))
        assert_true(action == FILE_DO_DRAFT || action == FILE_DO_REFUSE);
    if (event == FILE_ON_LINGER || event == FILE_ON_OVERDUE || event == FILE_ON_WRITER_KILLED)
        assert_true(action != FILE_DO_COMMIT && action != FILE_DO_APPEND);
    /* A written value never vanishes in silence. */
    if (before->state == FILE_WRITTEN && after->state != FILE_WRITTEN && !failed)
        assert_true(before->doing == FILE_DO_COMMIT && event == FILE_ON_STORED);
    if (before->state == FILE_WRITTEN && (event == FILE_ON_CLOSE || event == FILE_ON_SYNC))
        assert_int_equal(action, FILE_DO_COMMIT);
}

struct search {
    struct file_machine found[2048];
    size_t count;
};

static void reach(struct search *search, struct file_machine file)
{
    for (size_t i = 0; i < search->count; i++) {
        if (memcmp(&search->found[i], &file, sizeof file) == 0)
            return;
    }
    assert_true(search->count < COUNT_OF(search->found));
    search->found[search->count++] = file;
}

static void try_every_event(struct search *search, struct file_machine before)
{
    bool busy = before.doing != FILE_DO_NOTHING;
    for (enum file_event event = busy ? FILE_ON_STORED : FILE_ON_WRITE; event < FILE_EVENT_COUNT;
         event++) {
        if (event == FILE_ON_STORED && !busy)
            continue;
        struct file_machine after = before;
        check_step(&before, event, machine_step(&after, event), &after);
        reach(search, after);
    }
    for (int passing = 0; passing < 2; passing++) {
        struct file_machine after = before;
        enum file_action action = machine_fail(&after, passing ? EHOSTDOWN : EACCES);
        check_step(&before, FILE_EVENT_COUNT, action, &after);
        reach(search, after);
    }
}

static void the_invariants_hold_in_every_state(void **state)
{
    (void)state;
    static struct search search;
    for (unsigned traits = 0; traits < 2 * FILE_FENCED; traits++) {
        struct file_machine created = NEW(traits);
        machine_step(&created, FILE_ON_CREATE);
        search.count = 0;
        reach(&search, created);
        reach(&search, EXISTING(traits));
        reach(&search, IN_PLACE(traits));
        for (size_t i = 0; i < search.count; i++)
            try_every_event(&search, search.found[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_programs_writes_are_committed_at_its_close),
        cmocka_unit_test(a_write_whose_close_is_not_checked_is_drafted),
        cmocka_unit_test(a_killed_writer_stores_nothing),
        cmocka_unit_test(a_killed_child_takes_only_the_truncation_with_it),
        cmocka_unit_test(appends_stand_alone),
        cmocka_unit_test(an_exclusive_file_is_claimed_and_then_appears_whole),
        cmocka_unit_test(only_a_name_that_rivals_are_refused_appears_when_it_is_overdue),
        cmocka_unit_test(an_early_file_goes_with_its_killed_writer_unless_it_is_a_lock),
        cmocka_unit_test(a_commands_early_output_goes_when_it_is_killed_before_it_writes),
        cmocka_unit_test(a_conditional_write_loses_at_the_write),
        cmocka_unit_test(a_refused_value_is_not_renamed),
        cmocka_unit_test(a_draft_outlives_a_commit_that_found_no_quorum),
        cmocka_unit_test(what_was_written_under_a_lock_is_committed_before_it_goes),
        cmocka_unit_test(a_fence_holds_until_a_lock_is_granted),
        cmocka_unit_test(the_invariants_hold_in_every_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
