/* .quorumfs/history: passes one question to the service's historian, and its answer back. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/history/historian.h"
#include "fs/control/files.h"
#include "fs/control/protocol.h"

#define QUESTION_BYTES (LIMIT_PATH_BYTES + 1024)

struct exchange {
    struct query *query;
    struct call *reader;
    size_t reader_size;
};

static void answer_reader(void *context)
{
    struct exchange *exchange = context;
    struct call *call = exchange->reader;
    if (call == NULL)
        return;
    char *bytes = reallocate(NULL, exchange->reader_size);
    ssize_t count = exchange->query->historian->read(exchange->query, bytes, exchange->reader_size);
    if (count >= 0) {
        exchange->reader = NULL;
        call_reply_data(call, slice_of(bytes, (size_t)count));
    }
    free(bytes);
}

static void interrupt_reader(struct call *call, void *context)
{
    struct exchange *exchange = context;
    exchange->reader = NULL;
    call_reply(call, EINTR);
}

static void read_answer(struct control_handle *handle, struct call *call, size_t size)
{
    struct exchange *exchange = handle->state;
    if (exchange == NULL) {
        call_reply_data(call, slice_text(""));
    } else if (exchange->reader != NULL) {
        call_reply(call, EBUSY);
    } else {
        exchange->reader = call;
        exchange->reader_size = size;
        call_on_interrupt(call, interrupt_reader, exchange);
        answer_reader(exchange);
    }
}

static void write_question(struct control_handle *handle, struct call *call, struct slice data)
{
    if (handle->state != NULL || data.length > QUESTION_BYTES) {
        call_reply(call, handle->state != NULL ? EBUSY : ENAMETOOLONG);
        return;
    }
    struct historian *historian = handle->service->historian;
    struct exchange *exchange = handle->state = allocate(sizeof *exchange);
    exchange->query =
        historian->ask(historian, &(struct inquirer){.caller = call_caller(call)}, data);
    exchange->query->readable = answer_reader;
    exchange->query->context = exchange;
    call_reply_written(call, data.length);
}

static void end_exchange(struct control_handle *handle)
{
    struct exchange *exchange = handle->state;
    if (exchange != NULL)
        exchange->query->historian->end(exchange->query);
    free(exchange);
}

const struct control_file history_file = {
    .name = CONTROL_HISTORY,
    .mode = 0666,
    .read = read_answer,
    .write = write_question,
    .release = end_exchange,
};
