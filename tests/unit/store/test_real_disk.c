/* The real disk's jobs, in a temporary directory. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster/store/real_disk.h"
#include "cluster/store/unlinked.h"
#include "engine/base/check.h"
#include "tests/unit/store/rig.h"

struct bench {
    char path[64];
    uv_loop_t loop;
    struct disk *disk;
    struct disk_job job;
    int descriptors[2];
    int value;
    int result;
};

static struct bench *bench_of(struct disk_job *job)
{
    return CONTAINER_OF(job, struct bench, job);
}

static void note_result(struct disk_job *job, int result)
{
    bench_of(job)->result = result;
}

static void bench_open(struct bench *bench)
{
    struct failure failure;
    assert_int_equal(uv_loop_init(&bench->loop), 0);
    bench->disk = real_disk_open(bench->path, &bench->loop, &failure);
    assert_non_null(bench->disk);
}

static void bench_close(struct bench *bench)
{
    real_disk_close(bench->disk);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&bench->loop), 0);
}

static int set_up(void **state)
{
    struct bench *bench = *state = allocate(sizeof *bench);
    *bench = (struct bench){.path = "/tmp/quorumfs-disk.XXXXXX", .job.done = note_result};
    assert_non_null(mkdtemp(bench->path));
    bench_open(bench);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    assert_int_equal(bench->disk->operations->remove(bench->disk, "lock"), 0);
    bench_close(bench);
    assert_int_equal(rmdir(bench->path), 0);
    free(bench);
    return 0;
}

static int run_on_copy(struct bench *bench, int (*work)(struct disk_job *job))
{
    bench->job.work = work;
    bench->disk->operations->run_on_copy(bench->disk, &bench->job);
    bench->value = 0;
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    return bench->result;
}

static int look_around(struct disk_job *job)
{
    struct bench *bench = bench_of(job);
    if (fcntl(bench->descriptors[0], F_GETFD) >= 0 || fcntl(bench->descriptors[1], F_GETFD) >= 0)
        return -EEXIST;
    return bench->value;
}

static void a_copy_has_the_memory_of_that_moment_and_none_of_the_descriptors(void **state)
{
    struct bench *bench = *state;
    bench->descriptors[0] = STDOUT_FILENO;
    bench->descriptors[1] = fcntl(STDOUT_FILENO, F_DUPFD, 500);
    bench->value = -EDOM;
    assert_int_equal(run_on_copy(bench, look_around), -EDOM);
    assert_int_equal(close(bench->descriptors[1]), 0);
}

static int be_killed(struct disk_job *job)
{
    (void)job;
    return raise(SIGKILL);
}

static void a_copy_that_is_killed_has_failed(void **state)
{
    assert_int_equal(run_on_copy(*state, be_killed), -ECANCELED);
}

static int kill_parent_and_linger(struct disk_job *job)
{
    (void)job;
    kill(getppid(), SIGKILL);
    return (int)sleep(10);
}

static void a_copy_dies_with_its_parent(void **state)
{
    struct bench *bench = *state;
    bench_close(bench);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    if (fork() == 0) {
        bench_open(bench);
        _exit(run_on_copy(bench, kill_parent_and_linger));
    }
    for (int i = 0; i < 2; i++) {
        int status;
        assert_true(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    bench_open(bench);
}

/* Returns the size that is left, as seen through a descriptor that was opened with `flags`. */
static off_t size_after_closing(int flags, bool named)
{
    char path[] = "/tmp/quorumfs-huge.XXXXXX";
    struct stat status;
    int file = mkstemp(path);
    int witness = open(path, flags);
    assert_int_equal(ftruncate(file, STORE_HUGE_FILE_BYTES), 0);
    if (!named)
        unlink(path);
    unlinked_close(file);
    assert_int_equal(fstat(witness, &status), 0);
    close(witness);
    unlink(path);
    return status.st_size;
}

static void a_huge_file_is_cut_down_only_if_nobody_can_read_it(void **state)
{
    (void)state;
    assert_int_equal(size_after_closing(O_PATH, false), STORE_STEP_BYTES);
    assert_int_equal(size_after_closing(O_RDONLY, false), STORE_HUGE_FILE_BYTES);
    assert_int_equal(size_after_closing(O_PATH, true), STORE_HUGE_FILE_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_copy_has_the_memory_of_that_moment_and_none_of_the_descriptors, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_copy_that_is_killed_has_failed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_copy_dies_with_its_parent, set_up, tear_down),
        cmocka_unit_test(a_huge_file_is_cut_down_only_if_nobody_can_read_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
