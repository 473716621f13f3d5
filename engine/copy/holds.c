/* A copy's holds and sessions. It keeps the client's own session, and any other for as long as that
 * holds something in the subtree. */
#include "engine/copy/copy.h"

struct copied_hold {
    struct table_link link;
    struct hold *hold;
};

static struct copied_hold *find_copied(const struct copy *copy, uint64_t serial)
{
    struct table_link *link = table_find(&copy->holds, serial);
    return link != NULL ? CONTAINER_OF(link, struct copied_hold, link) : NULL;
}

static struct session *need_session(struct tree *tree, uint64_t id, struct slice host)
{
    struct session model = {.id = id};
    slice_copy(model.host, host);
    return sessions_find(tree, id) ?: sessions_add(tree, &model);
}

static void tidy_session(struct copy *copy, struct session *session)
{
    if (session != NULL && session->id != copy->session && list_is_empty(&session->holds))
        sessions_remove(copy->tree, session);
}

void copy_keep_session(struct copy *copy, uint64_t session, struct slice host)
{
    struct session *old = sessions_find(copy->tree, copy->session);
    copy->session = session;
    need_session(copy->tree, session, host);
    tidy_session(copy, old);
}

static void end_hold(struct copy *copy, struct copied_hold *copied)
{
    struct session *session = copied->hold->session;
    holds_remove(copy->tree, copied->hold);
    table_remove(&copy->holds, &copied->link);
    free(copied);
    tidy_session(copy, session);
}

void copy_drop_holds(struct copy *copy, uint64_t node)
{
    const struct node_holds *holds = holds_on(copy->tree, node);
    if (holds == NULL)
        return;
    VECTOR(const struct hold *) all = {0};
    if (holds->ephemeral != NULL)
        vector_append(&all, holds->ephemeral);
    const struct list *lines[] = {&holds->granted, &holds->waiting, &holds->drafts};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        list_for_each (link, lines[i])
            vector_append(&all, hold_of(link));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->session->id != copy->session)
            end_hold(copy, find_copied(copy, all.items[i]->serial));
    vector_free(&all);
}

static void add_hold(struct copy *copy, struct hold model)
{
    struct copied_hold *copied = allocate(sizeof *copied);
    copy->tree->last_serial = model.serial - 1;
    copied->hold = holds_add(copy->tree, &model);
    table_insert(&copy->holds, &copied->link, model.serial);
}

bool copy_take_hold(struct copy *copy, uint64_t serial, struct reader *reader)
{
    struct tree *tree = copy->tree;
    struct hold model = {.serial = serial, .node = reader_varint(reader)};
    model.kind = reader_bounded(reader, HOLD_DRAFT);
    uint64_t session = reader_varint(reader);
    model.key = reader_varint(reader);
    hold_read_standing(reader, &model);
    struct slice host = reader_take(reader, reader_bounded(reader, LIMIT_HOST_BYTES));
    bool superseded = model.kind == HOLD_DRAFT && reader_bounded(reader, 1);
    struct op op = {0};
    if (model.kind == HOLD_DRAFT)
        op_decode(reader, &op);

    const struct copied_hold *copied = find_copied(copy, serial);
    struct hold *hold = copied != NULL ? copied->hold : NULL;
    const struct node_holds *others = holds_on(tree, model.node);
    if (reader->failed || (hold != NULL && hold->kind != model.kind) ||
        (model.kind == HOLD_EPHEMERAL && others != NULL && others->ephemeral != NULL &&
         others->ephemeral != hold))
        return false;
    if (hold != NULL)
        holds_open(tree, hold);
    if (model.kind == HOLD_DRAFT) {
        model.draft = hold != NULL ? hold->draft : allocate(sizeof *model.draft);
        model.draft->superseded = superseded;
        draft_set_op(model.draft, &op);
    }
    if (hold == NULL) {
        model.session = need_session(tree, session, host);
        add_hold(copy, model);
        return true;
    }
    hold->node = model.node;
    hold->zxid = model.zxid;
    hold->held = model.held;
    hold->wanted = model.wanted;
    /* A draft learns its holder late. No table goes by that, as it does for a hold with no key. */
    if (hold->key != 0)
        hold->holder = model.holder;
    holds_close(tree, hold);
    return true;
}

/* A feed serves all the clients of a share, so it also tells of what this copy never had. */
void copy_take_news(struct copy *copy, enum feed_tag tag, uint64_t number)
{
    struct copied_hold *copied = find_copied(copy, number);
    if (tag == FEED_GRANTED && copied != NULL)
        state_tell(copy->tree, (struct change){CHANGE_GRANTED, .hold = copied->hold});
    if (tag == FEED_HOLD_ENDED && copied != NULL)
        end_hold(copy, copied);
    if (tag == FEED_SESSION_ENDING && number == copy->session && number != 0) {
        struct session *session = sessions_find(copy->tree, number);
        state_tell(copy->tree, (struct change){CHANGE_SESSION_ENDING, .session = session});
        copy->session = 0;
        tidy_session(copy, session);
    }
}
