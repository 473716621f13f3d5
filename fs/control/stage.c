/* .quorumfs/stage: takes a large transaction a piece at a time (engine/stage.h). The caller writes
 * the engine's own operations, and the engine applies its access rules to them. The caller does not
 * choose who owns a new node. Closing the file drops whatever is staged and not committed. */
#include "engine/stage.h"

#include <errno.h>
#include <inttypes.h>

#include "cluster/base/pressure.h"
#include "engine/base/vector.h"
#include "fs/control/files.h"
#include "fs/control/paths.h"
#include "fs/control/protocol.h"
#include "fs/state.h"

struct staging {
    enum {
        GATHERING,
        SUBMITTED,
        ENDED
    } phase;
    struct fs *fs;
    uid_t uid;
    struct buffer request; /* the piece that is being written */
    bool last;             /* the piece that was submitted */
    uint64_t session;      /* that holds the pieces */
    struct buffer keys;    /* of the pieces, as OP_COMMIT takes them */
    uint64_t creates;      /* in the pieces */
};

static void answer(struct call *call, int error, const struct result *result, void *context)
{
    struct staging *staging = context;
    struct result outcome = result != NULL ? *result : (struct result){0};
    staging->phase = error != 0 || staging->last ? ENDED : GATHERING;
    if (staging->session == 0)
        staging->session = call->sent_in;
    if (error == 0 && staging->last)
        staging->keys.length = 0;
    if (outcome.error == ERROR_TOO_BIG)
        pressure_refused("staged_bytes", "uid %u", staging->uid);
    struct buffer line = {0};
    buffer_printf(&line, "%d %u %zu %" PRIu64 "\n", error, outcome.error, outcome.failed,
                  outcome.zxid);
    call_reply_data(call, buffer_slice(&line));
    buffer_free(&line);
}

static void commit(struct call *call, int error, const struct result *result, void *context)
{
    struct staging *staging = context;
    if (error != 0) {
        answer(call, error, result, context);
        return;
    }
    staging->last = true;
    call->session = call->sent_in;
    struct op op = {OP_COMMIT, .target.path = slice_text("/"), .data = buffer_slice(&staging->keys),
                    .number = staging->creates};
    call_submit(call, &op, 1, answer, staging);
}

static void stage(struct staging *staging, struct call *call, const struct op *ops, size_t count,
                  bool last)
{
    struct buffer piece = {0};
    for (size_t i = 0; i < count; i++) {
        op_encode(&piece, &ops[i]);
        staging->creates += ops[i].kind == OP_CREATE;
    }
    struct op op = {OP_STAGE, .data = buffer_slice(&piece), .key = fs_new_key(staging->fs),
                    .ownership.uid = call->from.uid};
    buffer_put_varint(&staging->keys, op.key);
    call->session = staging->session;
    call_submit(call, &op, 1, last ? commit : answer, staging);
    buffer_free(&piece);
}

static bool decode_op(struct call *call, struct reader *reader, struct op *op)
{
    op_decode(reader, op);
    if (reader->failed || !op_may_be_staged(op))
        return false;
    op->flags |= OP_PLAIN_PATH;
    if (op->kind == OP_CREATE && (op->flags & OP_MODE))
        op->ownership =
            call_new_ownership(call, control_nearest_node(fs_tree(call->fs), op->target.path),
                               op->ownership.mode, op->type == NODE_DIRECTORY);
    if (op->kind == OP_SET_OWNERSHIP)
        op->ownership =
            (struct ownership){op->ownership.mode & 07777, call->fs->uid, call->fs->gid};
    return true;
}

static void read_answer(struct control_handle *handle, struct call *call, size_t size)
{
    struct staging *staging = handle->state;
    if (staging->phase != GATHERING || staging->request.length == 0 || size < STAGE_ANSWER_BYTES) {
        call_reply(call, staging->phase == SUBMITTED ? EBUSY : EPROTO);
        return;
    }
    struct reader reader = reader_of(buffer_slice(&staging->request));
    uint8_t mark = reader_u8(&reader);
    bool sound = mark == STAGE_MORE || mark == STAGE_LAST;
    VECTOR(struct op) ops = {0};
    while (sound && reader.rest.length > 0) {
        struct op op;
        sound = ops.count < STAGE_PIECE_OPS && decode_op(call, &reader, &op);
        if (sound)
            vector_append(&ops, op);
    }
    staging->phase = SUBMITTED;
    /* What fits in one piece is an ordinary transaction, which an outside ensemble can take too. */
    staging->last = mark == STAGE_LAST && staging->keys.length == 0;
    if (!sound)
        answer(call, EPROTO, NULL, staging);
    else if (staging->last)
        call_submit(call, ops.items, ops.count, answer, staging);
    else
        stage(staging, call, ops.items, ops.count, mark == STAGE_LAST);
    vector_free(&ops);
    control_return(handle, staging->request.length);
    buffer_free(&staging->request);
}

static void write_piece(struct control_handle *handle, struct call *call, struct slice data)
{
    struct staging *staging = handle->state;
    if (staging->phase != GATHERING) {
        call_reply(call, EBUSY);
        return;
    }
    bool fits = data.length <= LIMIT_PIECE_BYTES - staging->request.length;
    if (fits && control_take(handle, data.length, "user_transactions") == 0) {
        buffer_put(&staging->request, data);
        call_reply_written(call, data.length);
        return;
    }
    /* The operations that did fit must never be committed without the rest. */
    staging->phase = ENDED;
    call_reply(call, fits ? ENOBUFS : EFBIG);
}

static int open_staging(struct control_handle *handle, struct call *call)
{
    struct staging *staging = handle->state = allocate(sizeof *staging);
    staging->fs = call->fs;
    staging->uid = call->from.uid;
    return 0;
}

static void release_staging(struct control_handle *handle)
{
    struct staging *staging = handle->state;
    struct reader keys = reader_of(buffer_slice(&staging->keys));
    while (staging->session != 0 && keys.rest.length > 0)
        release_hold(staging->fs, staging->session, reader_varint(&keys), OP_DISCARD);
    buffer_free(&staging->request);
    buffer_free(&staging->keys);
    free(staging);
}

const struct control_file stage_file = {
    .name = CONTROL_STAGE,
    .mode = 0666,
    .open = open_staging,
    .read = read_answer,
    .write = write_piece,
    .release = release_staging,
};
