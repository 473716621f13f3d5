#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "tools/cli/command.h"
#include "tools/cli/mounted_path.h"
#include "tools/cli/txn_text.h"

#define INPUT_BYTES (8 * CONTROL_TXN_BYTES) /* quoting may take six bytes for one */

struct transaction {
    struct mounted_path directory;
    struct buffer input;
    struct txn_step step;
    struct buffer request;
    struct buffer answer;
};

static void put_path(struct transaction *transaction, const struct buffer *path)
{
    const char *directory = transaction->directory.inside;
    buffer_put_varint(&transaction->request, strlen(directory) + 1 + path->length);
    buffer_printf(&transaction->request, "%s/%s", directory, path->data);
}

static void put_file(struct buffer *request, const struct txn_step *step)
{
    struct buffer value = {0};
    int fd = open(step->argument.data, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? errno : read_all(fd, LIMIT_DATA_BYTES, &value);
    if (error != 0 || value.length > LIMIT_DATA_BYTES)
        fail("line %zu: cannot load %s: %s", step->line, step->argument.data,
             strerror(error != 0 ? error : EFBIG));
    close(fd);
    buffer_put_counted(request, buffer_slice(&value));
    buffer_free(&value);
}

static void encode(struct transaction *transaction)
{
    struct buffer *request = &transaction->request;
    struct txn_step *step = &transaction->step;
    buffer_put_u8(request, TXN_FORMAT);
    buffer_put_varint(request, umask(0));

    struct failure failure;
    struct slice rest = buffer_slice(&transaction->input);
    size_t count = 0;
    for (enum txn_reading read; (read = txn_text_next(&rest, step, &failure)) != TXN_END;) {
        if (read == TXN_MALFORMED)
            fail("%s", failure.message);
        buffer_put_u8(request, (uint8_t)step->verb);
        put_path(transaction, &step->path);
        if (step->verb == VERB_MV)
            put_path(transaction, &step->argument);
        else if (step->from_file)
            put_file(request, step);
        else
            buffer_put_counted(request, buffer_slice(&step->argument));
        if (++count > LIMIT_TXN_OPS || request->length > CONTROL_TXN_BYTES)
            fail("line %zu: a transaction holds at most %d steps and %d bytes", step->line,
                 LIMIT_TXN_OPS, CONTROL_TXN_BYTES);
    }
    /* Most likely what was to write the steps has failed. */
    if (count == 0)
        fail("there are no steps on standard input; see 'quorumfs txn --help'");
}

static _Noreturn void fail_at_step(struct transaction *transaction, uint64_t number, int error)
{
    struct failure unused;
    struct txn_step *step = &transaction->step;
    struct slice rest = buffer_slice(&transaction->input);
    for (step->line = 0; number > 0; number--)
        txn_text_next(&rest, step, &unused);
    const char *why = error == EBUSY   ? "the version is different"
                      : error == E2BIG ? "one transaction has too many ephemerals or owners"
                                       : mount_error_text(error);
    fail("line %zu, '%.*s': %s; nothing was changed", step->line, SLICE_FORMAT(step->text), why);
}

static void commit(struct transaction *transaction)
{
    const char *root = transaction->directory.root;
    int fd = control_open_or_fail(&transaction->directory, CONTROL_TXN, O_RDWR);
    int error = write_all(fd, buffer_slice(&transaction->request));
    if (error != 0)
        fail("%s: %s", root, mount_error_text(error));
    error = read_all(fd, SIZE_MAX, &transaction->answer);
    close(fd);

    struct slice names = buffer_slice(&transaction->answer);
    uint64_t refusal = 0;
    uint64_t step = 0;
    if (!slice_to_number(slice_cut(&names, ' '), INT_MAX, &refusal) ||
        !slice_to_number(slice_cut(&names, '\n'), LIMIT_TXN_OPS, &step))
        fail("the outcome is unknown: %s: %s", root, mount_error_text(error));
    if (step != 0)
        fail_at_step(transaction, step, (int)refusal);
    if (refusal != 0)
        fail("%s: %s", root, mount_error_text((int)refusal));
    signal(SIGPIPE, SIG_IGN);
    error = write_all(STDOUT_FILENO, names);
    if (error != 0)
        fail("the changes were made, but the new names cannot be printed: %s", strerror(error));
}

static int run(const struct arguments *arguments)
{
    static struct transaction transaction; /* it lasts until the process ends, however that comes */
    struct failure failure;
    mounted_path_find(&transaction.directory, arguments->operands[0], true);
    if (!text_read(NULL, INPUT_BYTES, &transaction.input, &failure))
        fail("%s", failure.message);
    encode(&transaction);
    commit(&transaction);
    return EXIT_SUCCESS;
}

const struct command txn_command = {
    .name = "txn",
    .usage = "DIR",
    .summary = "Make the checks and changes on standard input, all or none",
    .details = "One step a line. Paths are relative to DIR and take flags, such as @version=N.\n\n"
               "  check PATH           absent PATH          mkdir PATH\n"
               "  create PATH VALUE    write PATH VALUE     append PATH VALUE\n"
               "  load PATH FILE       mv FROM TO           link PATH TARGET\n"
               "  rm PATH              rmdir PATH           rmtree PATH\n\n"
               "VALUE is the rest of the line and a newline, or exactly a \"JSON string\".\n"
               "The names of new @seq nodes are printed.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
