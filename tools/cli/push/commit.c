/* Sends the operations of delta.h through .quorumfs/stage, commits them, and reports the
 * outcome. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "engine/stage.h"
#include "fs/control/protocol.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"
#include "tools/cli/push/delta.h"

struct outcome {
    uint64_t error_number;
    uint64_t error; /* the engine's, if it has one */
    uint64_t step;
    uint64_t zxid;
};

static void list_changes(const struct delta *delta)
{
    static const char *const words[OP_TYPE_COUNT] = {
        [OP_CREATE] = "create",          [OP_DELETE] = "delete",        [OP_SET_DATA] = "write",
        [OP_SET_ACL] = "access",         [OP_SET_OWNERSHIP] = "access", [OP_SET_MTIME] = "touch",
        [OP_RAISE_SEQUENCE] = "counter",
    };
    for (size_t i = 0; i < delta->steps.count; i++) {
        const struct delta_op *step = &delta->steps.items[i];
        bool finishes_new = step->pair->present == NULL && step->kind != OP_CREATE;
        if (words[step->kind] != NULL && !finishes_new)
            printf("%-7s %s\n", words[step->kind], pairs_show(delta->pairs, step->pair));
    }
}

/* NULL if the step is not at fault. */
static const char *blame(const struct delta *delta, const struct delta_op *step, enum error error)
{
    bool top = step->pair->parent == NULL;
    switch (error) {
    case ERROR_NO_NODE:
    case ERROR_NOT_DIRECTORY:
        if (top && step->pair->present == NULL)
            return "the directory above it is missing, so make that first";
        /* fall through */
    case ERROR_NODE_EXISTS:
    case ERROR_NOT_EMPTY:
    case ERROR_BAD_VERSION:
        return delta->exact ? "someone changed it during the revert"
                            : "someone changed it during the push";
    case ERROR_UNSUPPORTED:
        return "ZooKeeper has no links, and cannot change a mode or make a directory with a value "
               "along with other changes";
    case ERROR_TOO_BIG:
    case ERROR_NONE:
    case ERROR_SESSION_EXPIRED:
    case ERROR_SESSION_MOVED:
    case ERROR_NO_SPACE:
    case ERROR_NO_QUORUM:
    case ERROR_TIMED_OUT:
        return NULL;
    default:
        return error_text(error);
    }
}

static _Noreturn void explain(const struct delta *delta, struct outcome outcome, bool last)
{
    const char *root = delta->pairs->path.root;
    int number = (int)outcome.error_number;
    const char *why = NULL;
    if (last && outcome.step < delta->steps.count && outcome.error < ERROR_COUNT)
        why = blame(delta, &delta->steps.items[outcome.step], (enum error)outcome.error);
    if (why != NULL)
        fail("%s: %s; nothing was changed",
             pairs_show(delta->pairs, delta->steps.items[outcome.step].pair), why);
    if (last && (number == ETIMEDOUT || number == ENOTCONN || number == ECONNABORTED))
        fail("%s: the cluster did not answer, so all or nothing was changed; run this again", root);
    if (outcome.error == ERROR_UNSUPPORTED)
        why = "ZooKeeper takes only about 1 MB in one step";
    else if (outcome.error == ERROR_TOO_BIG)
        why = "this is too much for one step, or too much else is being staged now";
    else if (outcome.error == ERROR_SESSION_EXPIRED)
        why = "the mount's session has ended";
    else if (number == ETIMEDOUT)
        why = "the quorum did not answer";
    fail("%s: %s; nothing was changed", root, why != NULL ? why : mount_error_text(number));
}

/* Returns the zxid. */
static uint64_t send_piece(const struct delta *delta, int file, struct slice piece, bool last)
{
    int error = write_all(file, slice_of(&(char){last ? STAGE_LAST : STAGE_MORE}, 1));
    if (error == 0)
        error = write_all(file, piece);
    if (error != 0)
        explain(delta, (struct outcome){.error_number = (uint64_t)error}, false);
    char text[STAGE_ANSWER_BYTES];
    ssize_t length = read(file, text, sizeof text);
    if (length < 0)
        explain(delta, (struct outcome){.error_number = (uint64_t)errno}, last);
    struct slice line = slice_of(text, (size_t)length);
    struct outcome outcome = {0};
    if (!slice_to_number(slice_cut(&line, ' '), INT_MAX, &outcome.error_number) ||
        !slice_to_number(slice_cut(&line, ' '), INT_MAX, &outcome.error) ||
        !slice_to_number(slice_cut(&line, ' '), UINT64_MAX, &outcome.step) ||
        !slice_to_number(slice_cut(&line, '\n'), UINT64_MAX, &outcome.zxid))
        fail("%s: the daemon's answer makes no sense", delta->pairs->path.root);
    if (outcome.error_number != 0)
        explain(delta, outcome, last);
    return outcome.zxid;
}

static uint64_t send_delta(const struct delta *delta, int file)
{
    const struct delta_op *steps = delta->steps.items;
    uint64_t zxid = 0;
    struct buffer piece = {0};
    progress_begin("sending", delta->bytes.length);
    for (size_t next = 0; next < delta->steps.count;) {
        size_t first = next;
        piece.length = 0;
        do {
            buffer_put(&piece, slice_of(delta->bytes.data + steps[next].start, steps[next].length));
        } while (++next < delta->steps.count && next - first < STAGE_PIECE_OPS &&
                 piece.length + steps[next].length <= LIMIT_DATA_BYTES);
        zxid = send_piece(delta, file, buffer_slice(&piece), next == delta->steps.count);
        progress_add(piece.length);
    }
    buffer_free(&piece);
    progress_end();
    return zxid;
}

int delta_carry_out(struct delta *delta, bool only_list)
{
    struct stat status;
    int file =
        control_open_or_fail(&delta->pairs->path, CONTROL_STAGE, only_list ? O_PATH : O_RDWR);
    delta->superuser = geteuid() == 0 || (fstat(file, &status) == 0 && status.st_uid == geteuid());
    delta_make(delta);
    if (only_list)
        list_changes(delta);
    else
        printf("0x%" PRIx64 "\n",
               delta->changes > 0 ? send_delta(delta, file) : delta->pairs->zxid);
    close(file);
    if (delta->adopted > 0)
        report(REPORT_WARNING, "%zu nodes come back as yours: only the superuser gives nodes away",
               delta->adopted);
    return EXIT_SUCCESS;
}
