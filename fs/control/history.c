/* .quorumfs/history: passes one question to the service's historian, and its answer back. */
#include <errno.h>
#include <stdlib.h>

#include "cluster/history/historian.h"
#include "fs/control/files.h"
#include "fs/control/protocol.h"

#define QUESTION_BYTES (LIMIT_PATH_BYTES + 1024)

/* The handle's state is the query. */
static void answer_reader(void *context)
{
    struct control_handle *handle = context;
    struct query *query = handle->state;
    if (handle->reader == NULL)
        return;
    char *bytes = reallocate(NULL, handle->reader_size);
    ssize_t count = query->historian->read(query, bytes, handle->reader_size);
    if (count >= 0)
        call_reply_data(control_take_reader(handle), slice_of(bytes, (size_t)count));
    free(bytes);
}

static void read_answer(struct control_handle *handle, struct call *call, size_t size)
{
    if (control_await(handle, call, size))
        answer_reader(handle);
}

static void write_question(struct control_handle *handle, struct call *call, struct slice data)
{
    if (handle->state != NULL || data.length > QUESTION_BYTES) {
        call_reply(call, handle->state != NULL ? EBUSY : ENAMETOOLONG);
        return;
    }
    struct historian *historian = handle->service->historian;
    struct query *query = handle->state =
        historian->ask(historian, &(struct inquirer){.caller = call_caller(call)}, data);
    query->readable = answer_reader;
    query->context = handle;
    call_reply_written(call, data.length);
}

static void end_query(struct control_handle *handle)
{
    struct query *query = handle->state;
    if (query != NULL)
        query->historian->end(query);
}

const struct control_file history_file = {
    .name = CONTROL_HISTORY,
    .mode = 0666,
    .read = read_answer,
    .write = write_question,
    .release = end_query,
};
