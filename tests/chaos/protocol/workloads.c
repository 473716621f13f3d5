#include "tests/chaos/protocol/workloads.h"

#include <stdio.h>
#include <stdlib.h>

#define SEQUENCE_DIGITS 10
#define LOCK_POLL_MS 50
#define HOLD_MS 30

/* Returned by value, for paths and values. */
struct text {
    char text[128];
};

__attribute__((format(printf, 1, 2))) static struct text text_of(const char *format, ...)
{
    struct text text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

static const struct zk_message *ask(struct actor *actor, enum zk_opcode type, struct text path)
{
    return actor_call(actor, (struct zk_message){.type = type,
                                                 .path = slice_text(path.text),
                                                 .version = ZK_ANY_VERSION});
}

static const struct zk_message *set(struct actor *actor, struct text path, struct text value,
                                    int32_t version)
{
    return actor_call(actor, (struct zk_message){.type = ZK_SET_DATA,
                                                 .path = slice_text(path.text),
                                                 .data = slice_text(value.text),
                                                 .version = version});
}

/* The name that it got ends in its number, if it is sequential. */
static const struct zk_message *create(struct actor *actor, struct text path, const char *value,
                                       enum zk_create_mode mode)
{
    struct buffer acl = {0};
    zk_put_acl_entry(&acl, (struct acl_entry){.permissions = PERMIT_ALL,
                                              .scheme = slice_text("world"),
                                              .id = slice_text("anyone")});
    const struct zk_message *reply =
        actor_call(actor, (struct zk_message){.type = ZK_CREATE,
                                              .path = slice_text(path.text),
                                              .data = slice_text(text_of("%s\n", value).text),
                                              .list = {1, buffer_slice(&acl)},
                                              .mode = (int32_t)mode});
    buffer_free(&acl);
    return reply;
}

static struct text digits_of(struct slice name)
{
    size_t length = name.length < SEQUENCE_DIGITS ? name.length : SEQUENCE_DIGITS;
    return text_of("%.*s", (int)length, length > 0 ? name.data + name.length - length : "");
}

/* The lowest number among the children, or "". */
static struct text first_child(const struct zk_message *reply)
{
    struct text first = {""};
    struct slice name;
    for (struct slice names = reply->list.items; zk_next_string(&names, &name);)
        if (first.text[0] == '\0' || strcmp(digits_of(name).text, first.text) < 0)
            first = digits_of(name);
    return first;
}

static void maybe_sync(struct actor *actor)
{
    if (random() % 2 == 0)
        return;
    actor_record_call(actor, "tree/all sync");
    ask(actor, ZK_SYNC, text_of("/chaos"));
    actor_record_outcome(actor, "%s", "");
}

bool round_register(const struct round *round)
{
    struct actor *actor = round->actor;
    struct text path = text_of("/chaos/register/%u", round->object);
    maybe_sync(actor);
    actor_record_call(actor, "register/%u read", round->object);
    const struct zk_message *reply = ask(actor, ZK_GET_DATA, path);
    struct slice rest = reply->data;
    struct slice first = slice_cut(&rest, '\n');
    bool whole = slice_equal(slice_trim(rest), first);
    int32_t version = reply->stat.version;
    if (!actor_record_outcome(actor, "%.*s %s", SLICE_FORMAT(first),
                              whole ? text_of("%d", version).text : "torn"))
        return false;

    long choice = random() % 4;
    if (choice > 1)
        return true;
    if (choice == 0)
        actor_record_call(actor, "register/%u write %s", round->object, round->tag);
    else
        actor_record_call(actor, "register/%u swap %s %d", round->object, round->tag, version);
    reply = set(actor, path, text_of("%s\n%s\n", round->tag, round->tag),
                choice == 0 ? ZK_ANY_VERSION : version);
    return actor_record_outcome(actor, "%d", reply->stat.version);
}

bool round_set(const struct round *round)
{
    struct actor *actor = round->actor;
    if (random() % 2 == 0) {
        actor_record_call(actor, "set/%u add %s", round->object, round->tag);
        create(actor, text_of("/chaos/set/%u/%s", round->object, round->tag), "", ZK_PERSISTENT);
        return actor_record_outcome(actor, "%s", "");
    }
    maybe_sync(actor);
    actor_record_call(actor, "set/%u read", round->object);
    const struct zk_message *reply =
        ask(actor, ZK_GET_CHILDREN, text_of("/chaos/set/%u", round->object));
    struct buffer result = {0};
    struct slice name;
    for (struct slice names = reply->list.items; zk_next_string(&names, &name);)
        buffer_printf(&result, "%s%.*s", result.length > 0 ? " " : "", SLICE_FORMAT(name));
    bool read = actor_record_outcome(actor, "%.*s", SLICE_FORMAT(buffer_slice(&result)));
    buffer_free(&result);
    return read;
}

bool round_queue(const struct round *round)
{
    struct actor *actor = round->actor;
    if (random() % 5 < 2) {
        actor_record_call(actor, "queue/all put %s", round->tag);
        create(actor, text_of("/chaos/queue/task-"), round->tag, ZK_PERSISTENT_SEQUENTIAL);
        return actor_record_outcome(actor, "%s", "");
    }
    struct text number = first_child(ask(actor, ZK_GET_CHILDREN, text_of("/chaos/queue")));
    struct text path = text_of("/chaos/queue/task-%s", number.text);
    const struct zk_message *reply = ask(actor, ZK_GET_DATA, path);
    if (reply->code != ZK_OK)
        return false;
    actor_record_call(actor, "queue/all take %s %.*s", number.text,
                      SLICE_FORMAT(slice_trim(reply->data)));
    ask(actor, ZK_DELETE, path);
    return actor_record_outcome(actor, "%s", "");
}

bool round_ids(const struct round *round)
{
    struct actor *actor = round->actor;
    actor_record_call(actor, "ids/all next");
    struct text number =
        digits_of(create(actor, text_of("/chaos/ids/id-"), "", ZK_EPHEMERAL_SEQUENTIAL)->path);
    if (!actor_record_outcome(actor, "%s", number.text))
        return false;
    ask(actor, ZK_DELETE, text_of("/chaos/ids/id-%s", number.text));
    return true;
}

bool round_watch(const struct round *round)
{
    struct actor *actor = round->actor;
    struct text path = text_of("/chaos/watch/%s", round->tag);
    actor_record_call(actor, "watch/all write %s 1", round->tag);
    create(actor, path, "1", ZK_PERSISTENT);
    bool going = actor_record_outcome(actor, "%s", "");
    if (going && random() % 2 == 0) {
        actor_record_call(actor, "watch/all write %s 2", round->tag);
        set(actor, path, text_of("2\n"), ZK_ANY_VERSION);
        going = actor_record_outcome(actor, "%s", "");
    }
    if (going && random() % 2 == 0) {
        actor_record_call(actor, "watch/all remove %s 3", round->tag);
        ask(actor, ZK_DELETE, path);
        going = actor_record_outcome(actor, "%s", "");
    }
    return going;
}

/* Under a lock the write needs no version: it is refused once the lock's session has ended. */
static bool add_one(const struct round *round, const char *kind, bool versioned)
{
    struct actor *actor = round->actor;
    struct text path = text_of("/chaos/counter/%s/value", kind);
    actor_record_call(actor, "counter/%s read", kind);
    const struct zk_message *reply = ask(actor, ZK_GET_DATA, path);
    struct text value = text_of("%.*s", SLICE_FORMAT(slice_trim(reply->data)));
    int32_t version = versioned ? reply->stat.version : ZK_ANY_VERSION;
    if (!actor_record_outcome(actor, "%s", value.text))
        return false;
    actor_pause(actor, (uint64_t)random() % HOLD_MS);
    unsigned long next = strtoul(value.text, NULL, 10) + 1;
    actor_record_call(actor, "counter/%s write %s %lu", kind, round->tag, next);
    set(actor, path, text_of("%lu %s\n", next, round->tag), version);
    return actor_record_outcome(actor, "%s", "");
}

bool round_count_by_version(const struct round *round)
{
    return add_one(round, "version", true);
}

/* A client that is unsure whether it holds a lock leaves it to expire. */
static bool count_and_unlock(const struct round *round, const char *kind, bool locked,
                             struct text lock)
{
    struct actor *actor = round->actor;
    if (locked && add_one(round, kind, false) && ask(actor, ZK_DELETE, lock)->code == ZK_OK)
        return true;
    actor_abandon(actor);
    return false;
}

bool round_count_under_mkdir(const struct round *round)
{
    struct text lock = text_of("/chaos/counter/mkdir/lock");
    enum zk_code code = create(round->actor, lock, "", ZK_EPHEMERAL)->code;
    return code != ZK_NODE_EXISTS && count_and_unlock(round, "mkdir", code == ZK_OK, lock);
}

bool round_count_under_sequence(const struct round *round)
{
    static const char line[] = "/chaos/counter/sequence/lock";
    struct actor *actor = round->actor;
    const struct zk_message *reply =
        create(actor, text_of("%s/lock-", line), "", ZK_EPHEMERAL_SEQUENTIAL);
    struct text number = digits_of(reply->path);
    while (reply->code == ZK_OK) {
        reply = ask(actor, ZK_GET_CHILDREN, text_of("%s", line));
        if (strcmp(first_child(reply).text, number.text) == 0)
            break;
        actor_pause(actor, LOCK_POLL_MS);
    }
    return count_and_unlock(round, "sequence", reply->code == ZK_OK,
                            text_of("%s/lock-%s", line, number.text));
}
