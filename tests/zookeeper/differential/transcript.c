#include "tests/zookeeper/differential/transcript.h"

#include <stdlib.h>
#include <time.h>

#define RECENT_S 3600

size_t labels_count(const struct labels *labels)
{
    return labels->numbers.length / sizeof(uint64_t);
}

uint64_t labels_at(const struct labels *labels, size_t index)
{
    uint64_t number;
    memcpy(&number, labels->numbers.data + index * sizeof number, sizeof number);
    return number;
}

/* From 1; 0 for the number 0, and -1 for one that was never noted. */
static long label_of(const struct labels *labels, uint64_t number)
{
    for (size_t i = labels_count(labels); i > 0; i--)
        if (labels_at(labels, i - 1) == number)
            return (long)i;
    return number == 0 ? 0 : -1;
}

void labels_note(struct labels *labels, uint64_t number)
{
    buffer_put(&labels->numbers, slice_of(&number, sizeof number));
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void transcript_sort(struct buffer *text)
{
    struct buffer lines = {0};
    struct buffer sorted = {0};
    for (struct slice rest = buffer_slice(text); rest.length > 0;) {
        struct slice line = slice_cut(&rest, '\n');
        text->data[line.data + line.length - text->data] = '\0';
        buffer_put(&lines, slice_of((const void *)&line.data, sizeof line.data));
    }
    char **starts = (char **)(void *)buffer_reserve(&lines, 0) - lines.length / sizeof(char *);
    qsort((void *)starts, lines.length / sizeof(char *), sizeof(char *), compare_lines);
    for (size_t i = 0; i < lines.length / sizeof(char *); i++)
        buffer_printf(&sorted, "%s\n", starts[i]);
    buffer_free(&lines);
    buffer_free(text);
    *text = sorted;
}

static void put_quoted(struct buffer *text, struct slice bytes)
{
    buffer_printf(text, " '");
    for (size_t i = 0; i < bytes.length; i++)
        buffer_printf(text, (unsigned char)bytes.data[i] < ' ' ? "\\%d" : "%c", bytes.data[i]);
    buffer_printf(text, "'");
}

static void put_acl(struct buffer *text, struct slice items)
{
    for (struct acl_entry entry; zk_next_acl_entry(&items, &entry);)
        buffer_printf(text, "    %.*s:%.*s:%u\n", SLICE_FORMAT(entry.scheme),
                      SLICE_FORMAT(entry.id), entry.permissions);
}

static void put_operation(struct buffer *text, const struct zk_message *request)
{
    buffer_printf(text, "request %d", request->type);
    put_quoted(text, request->path);
    buffer_printf(text, " version %d mode %d watch %d\n", request->version, request->mode,
                  request->watch);
    if (request->type != ZK_MULTI && request->type != ZK_MULTI_READ)
        put_acl(text, request->list.items);
}

void transcript_request(struct buffer *text, const struct zk_message *request)
{
    put_operation(text, request);
    struct slice items = request->list.items;
    struct zk_message operation;
    while ((request->type == ZK_MULTI || request->type == ZK_MULTI_READ) &&
           zk_next_operation(&items, &operation)) {
        buffer_printf(text, "  ");
        put_operation(text, &operation);
    }
}

static const char *describe_time(int64_t ms)
{
    return llabs(ms / 1000 - time(NULL)) < RECENT_S ? "recent" : "wrong";
}

static void put_stat(const struct transcript *transcript, struct buffer *text,
                     const struct node_stat *stat)
{
    buffer_printf(text, " c %ld m %ld p %ld times %s %s versions %d %ld %d owner %ld size %u %u",
                  label_of(&transcript->zxids, stat->czxid),
                  label_of(&transcript->zxids, stat->mzxid),
                  label_of(&transcript->zxids, stat->pzxid), describe_time(stat->ctime),
                  describe_time(stat->mtime), stat->version, (long)stat->cversion, stat->aversion,
                  label_of(&transcript->sessions, stat->ephemeral_owner), stat->data_length,
                  stat->num_children);
}

/* ZooKeeper keeps names and identities in hash sets, and expands `auth` in an ACL from one. */
static void put_list(struct buffer *text, const struct zk_message *reply)
{
    struct buffer lines = {0};
    struct slice items = reply->list.items;
    if (reply->type == ZK_GET_ACL)
        put_acl(&lines, items);
    for (struct slice name; reply->type != ZK_GET_ACL && zk_next_string(&items, &name);)
        buffer_printf(&lines, "    %.*s\n", SLICE_FORMAT(name));
    transcript_sort(&lines);
    buffer_put(text, buffer_slice(&lines));
    buffer_free(&lines);
}

static void put_result(const struct transcript *transcript, struct buffer *text,
                       const struct zk_message *reply)
{
    buffer_printf(text, "%s %d code %d", reply->type == ZK_EVENT ? "event" : "reply",
                  reply->type == ZK_EVENT ? reply->mode : reply->type, reply->code);
    put_quoted(text, reply->path);
    put_quoted(text, reply->null_data ? slice_text("(null)") : reply->data);
    if (reply->type == ZK_GET_ALL_CHILDREN_NUMBER)
        buffer_printf(text, " count %d", reply->mode);
    if (reply->stat.czxid != 0)
        put_stat(transcript, text, &reply->stat);
    buffer_printf(text, "\n");
    if (reply->type != ZK_MULTI && reply->type != ZK_MULTI_READ)
        put_list(text, reply);
}

void transcript_reply(struct transcript *transcript, struct buffer *text,
                      const struct zk_message *reply)
{
    put_result(transcript, text, reply);
    struct slice items = reply->list.items;
    struct zk_message result;
    while ((reply->type == ZK_MULTI || reply->type == ZK_MULTI_READ) &&
           zk_next_result(&items, &result)) {
        buffer_printf(text, "  ");
        put_result(transcript, text, &result);
    }
}
