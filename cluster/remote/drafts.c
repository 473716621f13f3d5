/* A shell does not hear of an error from close, so what its write returns from must be stored. With
 * nowhere to keep that unseen, it becomes the file's value. What is remembered here lets the next
 * part go to the same node, at the version that the last one left. */
#include <stdlib.h>
#include <sys/param.h>

#include "cluster/remote/internal.h"

struct written_draft {
    struct table_link link;
    struct buffer value;
    struct op_result result;
};

static struct written_draft *find_draft(const struct remote *remote, uint64_t key)
{
    struct table_link *link = table_find(&remote->drafts, key);
    return link != NULL ? CONTAINER_OF(link, struct written_draft, link) : NULL;
}

/* A value that is too long is cut just past the limit, where the engine will refuse it. */
static void add_part(struct buffer *value, const struct op *op)
{
    size_t offset = MIN(op->offset, LIMIT_DATA_BYTES + 1);
    if (op->flags & OP_RESTART)
        value->length = 0;
    buffer_resize(value, MAX(value->length, offset + op->data.length));
    slice_copy(value->data + offset, op->data);
    if (op->flags & OP_RESIZE)
        buffer_resize(value, MIN(op->number, LIMIT_DATA_BYTES + 1));
}

/* An empty draft only makes a claim, and to write it would show a bare truncation. But O_EXCL and
 * an ephemeral must have one winner, which only making the node can decide, and a version can at
 * least be checked. False if there is nothing to do. */
static bool rewrite_claim(struct op *op)
{
    if (op->kind == OP_SET_DATA && (op->flags & OP_VERSIONED)) {
        op->kind = OP_CHECK;
        return true;
    }
    if (op->life == LIFE_EPHEMERAL && (op->flags & OP_OVERWRITE))
        op->flags ^= OP_OVERWRITE | OP_KEEP;
    return op->kind == OP_CREATE && !(op->flags & OP_OVERWRITE);
}

bool draft_rewrite(const struct remote *remote, struct op *op, struct buffer *value,
                   struct op_result *result)
{
    const struct written_draft *draft = find_draft(remote, op->draft);
    if (draft == NULL && (op->flags & OP_DRAFT) && op->data.length == 0 && !rewrite_claim(op))
        return false;
    if (op->flags & OP_DRAFT) {
        if (draft != NULL)
            buffer_put(value, buffer_slice(&draft->value));
        add_part(value, op);
        op->data = buffer_slice(value);
    }
    op->flags &= ~(uint32_t)(OP_DRAFT | OP_APPEND | OP_RESIZE | OP_RESERVE | OP_RESTART);
    op->draft = 0;
    if (draft == NULL)
        return true;
    *result = draft->result;
    bool makes_anew = (op->flags & OP_SEQUENTIAL) || !(op->flags & OP_OVERWRITE);
    if (op->kind == OP_CREATE && makes_anew && result->id != 0)
        *op = (struct op){OP_SET_DATA, op->flags & (OP_VERSIONED | OP_BY_MZXID),
                          .target.base = result->id, .data = op->data};
    op->version = op_version_of(op, result->stat.version, result->stat.mzxid);
    return !slice_equal(op->data, buffer_slice(&draft->value));
}

void draft_note(struct remote *remote, const struct op *op, struct op_result *result)
{
    struct written_draft *draft = find_draft(remote, op->draft);
    if (draft != NULL && result != NULL && draft->result.created) {
        result->created = true;
        result->sequence = draft->result.sequence;
    }
    if (result == NULL || !(op->flags & OP_DRAFT)) {
        draft_forget(remote, op->draft);
        return;
    }
    if (draft == NULL && op->data.length == 0)
        return;
    if (draft == NULL) {
        draft = allocate(sizeof *draft);
        table_insert(&remote->drafts, &draft->link, op->draft);
    }
    add_part(&draft->value, op);
    draft->result = *result;
}

bool draft_forget(struct remote *remote, uint64_t key)
{
    struct written_draft *draft = find_draft(remote, key);
    if (draft == NULL)
        return false;
    table_remove(&remote->drafts, &draft->link);
    buffer_free(&draft->value);
    free(draft);
    return true;
}

void drafts_free(struct remote *remote)
{
    table_for_each (link, &remote->drafts)
        draft_forget(remote, link->key);
    table_free(&remote->drafts);
    remote->drafts = (struct table){0};
}
