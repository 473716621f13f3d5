#include "cluster/replica/record.h"

#include "engine/effort.h"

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

uint64_t record_effort(const struct tree *tree, uint64_t zxid, struct slice payload)
{
    struct record record;
    if (!record_decode(zxid, payload, &record) || record.kind != RECORD_REQUEST)
        return 0;
    struct reader reader = reader_of(record.body);
    struct envelope envelope;
    envelope_decode(&reader, &envelope);
    return txn_effort(tree, reader.rest);
}

bool record_apply(struct tree *tree, uint64_t zxid, struct slice payload)
{
    struct record record;
    if (!record_decode(zxid, payload, &record))
        return false;
    record_apply_decoded(tree, &record);
    return true;
}
