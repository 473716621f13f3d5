#include "cluster/history/answer.h"

#include <errno.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "cluster/history/codec.h"

#define CHUNK_BYTES 65536
#define LENGTH_BYTES sizeof(uint32_t)

static void code_ownership(struct codec *codec, struct ownership *ownership)
{
    CODEC_BOUNDED(codec, ownership->mode, 07777);
    CODEC_NUMBER(codec, ownership->uid);
    CODEC_NUMBER(codec, ownership->gid);
}

static void code_stat(struct codec *codec, struct node_stat *stat)
{
    CODEC_NUMBER(codec, stat->czxid);
    CODEC_NUMBER(codec, stat->mzxid);
    CODEC_NUMBER(codec, stat->pzxid);
    CODEC_NUMBER(codec, stat->ctime);
    CODEC_NUMBER(codec, stat->mtime);
    CODEC_NUMBER(codec, stat->cversion);
    CODEC_NUMBER(codec, stat->ephemeral_owner);
    CODEC_NUMBER(codec, stat->version);
    CODEC_NUMBER(codec, stat->aversion);
    CODEC_NUMBER(codec, stat->data_length);
    CODEC_NUMBER(codec, stat->num_children);
}

static void code_node(struct codec *codec, struct subtree_node *node)
{
    CODEC_NUMBER(codec, node->depth);
    codec_bytes(codec, &node->name);
    codec_bytes(codec, &node->data);
    CODEC_NUMBER(codec, node->null_data);
    CODEC_BOUNDED(codec, node->type, NODE_LINK);
    CODEC_BOUNDED(codec, node->life, LIFE_TTL);
    codec_bytes(codec, &node->acl);
    CODEC_NUMBER(codec, node->acl_bits);
    code_ownership(codec, &node->ownership);
    code_stat(codec, &node->stat);
    CODEC_NUMBER(codec, node->modified);
    CODEC_NUMBER(codec, node->sequence);
    CODEC_NUMBER(codec, node->ttl_ms);
    CODEC_NUMBER(codec, node->locked);
}

static void code_author(struct codec *codec, struct author *author)
{
    codec_bytes(codec, &author->host);
    codec_bytes(codec, &author->key);
    CODEC_NUMBER(codec, author->is_client);
    codec_bytes(codec, &author->identities);
    CODEC_NUMBER(codec, author->has_uid);
    CODEC_NUMBER(codec, author->uid);
    CODEC_NUMBER(codec, author->pid);
    codec_bytes(codec, &author->command);
}

static void code_state(struct codec *codec, struct entry_state *state)
{
    if (!CODEC_NUMBER(codec, state->known))
        return;
    codec_bytes(codec, &state->data);
    code_ownership(codec, &state->ownership);
    codec_bytes(codec, &state->acl);
}

static void code_entry(struct codec *codec, struct entry *entry)
{
    CODEC_BOUNDED(codec, entry->kind, ENTRY_KIND_COUNT - 1);
    CODEC_NUMBER(codec, entry->zxid);
    CODEC_NUMBER(codec, entry->time);
    code_author(codec, &entry->author);
    CODEC_BOUNDED(codec, entry->reason, REASON_COUNT - 1);
    codec_bytes(codec, &entry->path);
    codec_bytes(codec, &entry->from);
    CODEC_BOUNDED(codec, entry->type, NODE_LINK);
    CODEC_BOUNDED(codec, entry->life, LIFE_TTL);
    CODEC_NUMBER(codec, entry->version);
    CODEC_NUMBER(codec, entry->owner_pid);
    CODEC_BOUNDED(codec, entry->lock, LOCK_MODE_EXCLUSIVE);
    code_state(codec, &entry->before);
    code_state(codec, &entry->after);
}

static void code_part(struct codec *codec, struct part *part)
{
    switch (CODEC_BOUNDED(codec, part->kind, PART_COPY)) {
    case PART_FAILURE:
    case PART_NOT_NOW:
    case PART_BUSY:
    case PART_WARNING:
    case PART_COPY:
        codec_bytes(codec, &part->text);
        break;
    case PART_INSTANT:
        CODEC_NUMBER(codec, part->zxid);
        break;
    case PART_NODE:
        code_node(codec, &part->node);
        break;
    case PART_ENTRY:
        code_entry(codec, &part->entry);
        break;
    case PART_END:
    case PART_RUN_ENDS:
        break;
    }
}

void part_encode(struct buffer *bytes, struct part *part)
{
    size_t start = bytes->length;
    buffer_put_u32(bytes, 0);
    code_part(&(struct codec){.out = bytes}, part);
    buffer_patch_u32(bytes, start, (uint32_t)(bytes->length - start - LENGTH_BYTES));
}

bool part_decode(struct slice *bytes, struct part *part)
{
    struct reader frame = reader_of(*bytes);
    struct codec codec = {.in = reader_of(reader_take(&frame, reader_u32(&frame)))};
    memset(part, 0, sizeof *part);
    code_part(&codec, part);
    *bytes = frame.rest;
    return reader_finished(&codec.in);
}

static void write_buffered(struct answer_writer *writer)
{
    if (writer->error == 0)
        writer->error = write_all(writer->file, buffer_slice(&writer->bytes));
    writer->bytes.length = 0;
}

void answer_put(struct answer_writer *writer, struct part *part)
{
    part_encode(&writer->bytes, part);
    if (writer->bytes.length >= CHUNK_BYTES || part->kind == PART_RUN_ENDS)
        write_buffered(writer);
}

void answer_put_text(struct answer_writer *writer, enum part_kind kind, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    answer_put(writer, &(struct part){kind, .text = buffer_slice(&text)});
    buffer_free(&text);
}

void answer_flush(struct answer_writer *writer)
{
    write_buffered(writer);
    buffer_free(&writer->bytes);
}

/* False unless `count` bytes are there, past those that were taken. */
static bool fill(struct answer_reader *reader, size_t count)
{
    struct buffer *bytes = &reader->bytes;
    while (bytes->length - reader->taken < count) {
        buffer_consume(bytes, reader->taken);
        reader->taken = 0;
        ssize_t got = read(reader->file, buffer_reserve(bytes, CHUNK_BYTES), CHUNK_BYTES);
        if (got <= 0) {
            reader->error = got < 0 ? errno : ENODATA;
            return false;
        }
        bytes->length += (size_t)got;
    }
    return true;
}

bool answer_next(struct answer_reader *reader, struct part *part)
{
    if (!fill(reader, LENGTH_BYTES))
        return false;
    struct reader head = reader_of(slice_of(reader->bytes.data + reader->taken, LENGTH_BYTES));
    size_t length = LENGTH_BYTES + reader_u32(&head);
    if (!fill(reader, length))
        return false;
    struct slice bytes = slice_of(reader->bytes.data + reader->taken, length);
    reader->taken += length;
    reader->error = part_decode(&bytes, part) ? 0 : EPROTO;
    return reader->error == 0;
}
