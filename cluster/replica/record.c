#include "cluster/replica/record.h"

#define CLOSE_BYTES 128 /* a longer record is not worth decoding to see if it is a close */

static void apply_configuration(struct tree *tree, const struct record *record)
{
    struct configuration configuration;
    if (!configuration_decode(record->body, &configuration))
        return;
    if (configuration.founding) {
        tree_end_sessions(tree, record->zxid, record->time);
        if (configuration.root != ROOT_CLOSED)
            tree_open_root(tree, configuration.root == ROOT_OPEN_STICKY);
    }
    struct buffer text = {0};
    members_format(&text, &configuration.members, record->zxid);
    tree_set_config(tree, record->zxid, record->time, buffer_slice(&text));
    buffer_free(&text);
}

const struct result *record_apply_decoded(struct tree *tree, const struct record *record)
{
    if (record->kind == RECORD_REQUEST) {
        struct reader reader = reader_of(record->body);
        struct envelope envelope;
        envelope_decode(&reader, &envelope);
        if (!reader.failed)
            return tree_apply(tree, record->zxid, record->time, &envelope, reader.rest);
    }
    if (record->kind == RECORD_CONFIGURATION)
        apply_configuration(tree, record);
    tree_advance(tree, record->zxid);
    return NULL;
}

bool record_apply(struct tree *tree, uint64_t zxid, struct slice payload)
{
    struct record record;
    if (!record_decode(zxid, payload, &record))
        return false;
    record_apply_decoded(tree, &record);
    return true;
}

size_t record_holds_ended(const struct tree *tree, uint64_t zxid, struct slice payload)
{
    struct record record;
    if (payload.length > CLOSE_BYTES || !record_decode(zxid, payload, &record) ||
        record.kind != RECORD_REQUEST)
        return 0;
    struct reader reader = reader_of(record.body);
    struct envelope envelope;
    envelope_decode(&reader, &envelope);
    struct buffer storage = {0};
    struct txn txn;
    bool closes = txn_decode(reader.rest, &txn, &storage) && txn.count == 1 &&
                  txn.ops[0].kind == OP_SESSION_CLOSE;
    buffer_free(&storage);
    const struct session *session = closes ? tree_session(tree, txn.session) : NULL;
    size_t holds = 0;
    if (session != NULL)
        list_for_each (link, &session->holds)
            holds++;
    return holds;
}
