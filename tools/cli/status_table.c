#include "tools/cli/status_table.h"

#include <stdio.h>

#include "engine/base/buffer.h"

#define COLUMN_LIMIT 8
#define SHOWN_ROWS 40

static const char *text_of(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text != NULL ? text : "";
}

static json_int_t number_of(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static bool is_set(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

/* Names come from users, so control characters must not reach the terminal. */
static void put_cell(struct buffer *text, const json_t *cell)
{
    if (json_is_integer(cell))
        buffer_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(cell));
    else if (json_string_length(cell) == 0)
        buffer_printf(text, "-");
    for (size_t i = 0; i < json_string_length(cell); i++) {
        uint8_t byte = (uint8_t)json_string_value(cell)[i];
        buffer_put_u8(text, byte < 0x20 || byte == 0x7f ? '?' : byte);
    }
}

/* Takes over `rows`, an array of arrays that starts with the headings. */
static void print_table(json_t *rows)
{
    size_t count = json_array_size(rows);
    size_t widths[COLUMN_LIMIT] = {0};
    struct buffer text = {0};
    for (int printing = 0; printing <= 1 && count > 1; printing++) {
        for (size_t row = 0; row < count && row <= SHOWN_ROWS; row++) {
            const json_t *cells = json_array_get(rows, row);
            for (size_t i = 0; i < json_array_size(cells); i++) {
                text.length = 0;
                put_cell(&text, json_array_get(cells, i));
                bool last = i + 1 == json_array_size(cells);
                if (text.length > widths[i])
                    widths[i] = text.length;
                if (printing)
                    printf("%s%-*.*s", i == 0 ? "\n" : "  ", last ? 0 : (int)widths[i],
                           SLICE_FORMAT(buffer_slice(&text)));
            }
        }
    }
    if (count > SHOWN_ROWS + 1)
        printf("\nand more; --json has a longer list");
    if (count > 1)
        printf("\n");
    buffer_free(&text);
    json_decref(rows);
}

bool status_has_quorum(const json_t *status)
{
    return is_set(status, "quorum");
}

static bool is_working_voter(const json_t *member)
{
    const char *role = text_of(member, "role");
    return is_set(member, "counts") &&
           (strcmp(role, "leader") == 0 || strcmp(role, "follower") == 0);
}

static void print_verdict(const json_t *status)
{
    const json_t *members = json_object_get(status, "members");
    size_t voters = (size_t)number_of(status, "voters");
    size_t working = 0;
    for (size_t i = 0; i < json_array_size(members); i++)
        working += is_working_voter(json_array_get(members, i));

    if (!status_has_quorum(status)) {
        printf("NO QUORUM: changes are refused. It takes %zu of %zu voters.\n", voters / 2 + 1,
               voters);
        return;
    }
    printf("Member %" JSON_INTEGER_FORMAT
           " leads. %zu of %zu voters %s up, so the cluster survives ",
           number_of(status, "leader"), working, voters, working == 1 ? "is" : "are");
    json_int_t spare = number_of(status, "survives");
    if (spare > 0)
        printf("%" JSON_INTEGER_FORMAT " more failure%s.\n", spare, spare == 1 ? "" : "s");
    else
        printf("no more failures.\n");
}

static const char *note_on(const json_t *status, const json_t *member)
{
    if (!is_set(member, "observer") && !is_set(member, "counts") && status_has_quorum(status))
        return "no vote until it has caught up";
    if (is_set(member, "observer") && strcmp(text_of(member, "role"), "observer") != 0)
        return "an observer";
    return number_of(member, "id") == number_of(status, "id") ? "this member" : NULL;
}

static void print_members(const json_t *status)
{
    json_t *rows = json_pack("[[ssss]]", "MEMBER", "ROLE", "LAG", "ADDRESS");
    const json_t *members = json_object_get(status, "members");
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member = json_array_get(members, i);
        json_array_append_new(rows,
                              json_pack("[I s O? s s*]", number_of(member, "id"),
                                        text_of(member, "role"), json_object_get(member, "lag"),
                                        text_of(member, "address"), note_on(status, member)));
    }
    print_table(rows);
}

static void print_keys(const json_t *status)
{
    const json_t *keys = json_object_get(status, "keys");
    const json_t *members = json_object_get(status, "members");
    json_t *rows = json_pack("[[ss]]", "CLUSTER_KEY", "LINKS_TO");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        json_t *key = json_array_get(keys, i);
        struct buffer links = {0};
        for (size_t j = 0; j < json_array_size(members); j++) {
            const json_t *member = json_array_get(members, j);
            if (json_equal(key, json_object_get(member, "link_key")))
                buffer_printf(&links, "%s%" JSON_INTEGER_FORMAT, links.length > 0 ? "," : "",
                              number_of(member, "id"));
        }
        json_array_append_new(rows, json_pack("[Os?]", key, links.data));
        buffer_free(&links);
    }
    print_table(rows);
}

static void print_sessions(const json_t *sessions)
{
    json_t *rows =
        json_pack("[[ssssss]]", "SESSION", "KIND", "MEMBER", "TIMEOUT_MS", "HOST", "KEY");
    json_t *holds = json_pack("[[sssss]]", "HOLD", "SESSION", "HOST", "PID", "PATH");
    json_t *ephemerals = json_array();
    for (size_t i = 0; i < json_array_size(sessions); i++) {
        const json_t *session = json_array_get(sessions, i);
        const char *id = text_of(session, "id");
        const char *host = text_of(session, "host");
        json_array_append_new(
            rows, json_pack("[ssIIss]", id, is_set(session, "mount") ? "mount" : "client",
                            number_of(session, "member"), number_of(session, "timeout_ms"), host,
                            text_of(session, "key")));
        const json_t *held = json_object_get(session, "holds");
        for (size_t j = 0; j < json_array_size(held); j++) {
            const json_t *hold = json_array_get(held, j);
            const char *kind = text_of(hold, "kind");
            json_t *pid = number_of(hold, "pid") != 0 ? json_object_get(hold, "pid") : NULL;
            json_array_append_new(
                strcmp(kind, "ephemeral") == 0 ? ephemerals : holds,
                json_pack("[sssO?s]", kind, id, host, pid, text_of(hold, "path")));
        }
    }
    json_array_extend(holds, ephemerals);
    json_decref(ephemerals);
    print_table(rows);
    print_table(holds);
}

static void print_client(const json_t *status)
{
    bool keyed = json_object_get(status, "key") != NULL;
    if (status_has_quorum(status))
        printf("A client of %s.\n", text_of(status, "server"));
    else if (keyed)
        printf("NOT CONNECTED: no member serves this client. The last try: %s.\n",
               text_of(status, "why"));
    else
        printf("NOT CONNECTED: changes are refused until a server of the ensemble answers.\n");
    print_table(json_pack("[[sssss] [ssIsI]]", keyed ? "KEY" : "ROOT", "SESSION", "TIMEOUT_MS",
                          "ZXID", "NODES", text_of(status, keyed ? "key" : "root"),
                          text_of(status, "session"), number_of(status, "timeout_ms"),
                          text_of(status, "zxid"), number_of(status, "nodes")));
}

static void print_fences(const json_t *fences)
{
    json_t *rows = json_pack("[[sssss]]", "FENCED_PID", "COMMAND", "SINCE", "SESSION", "LOST");
    for (size_t i = 0; i < json_array_size(fences); i++) {
        const json_t *fence = json_array_get(fences, i);
        json_array_append_new(rows, json_pack("[Issss]", number_of(fence, "pid"),
                                              text_of(fence, "command"), text_of(fence, "since"),
                                              text_of(fence, "session"), text_of(fence, "lost")));
    }
    print_table(rows);
    if (json_array_size(fences) > 0)
        printf("These lost a lock with that session, so they and their descendants may change "
               "nothing.\nEnd each, or lift its fence: echo pid=PID > DIR/.quorumfs/unfence\n");
}

void status_print(const json_t *status)
{
    if (json_object_get(status, "servers") != NULL) {
        print_client(status);
        print_fences(json_object_get(status, "fences"));
        return;
    }
    print_verdict(status);
    print_members(status);
    static const char *const fields[][2] = {
        {"CLUSTER", "cluster"}, {"EPOCH", "epoch"}, {"ZXID", "zxid"},
        {"DIGEST", "digest"},   {"NODES", "nodes"}, {"SESSIONS", "sessions"},
    };
    json_t *rows = json_pack("[[][]]");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_t *value = json_object_get(status, fields[i][1]);
        json_array_append_new(json_array_get(rows, 0), json_string(fields[i][0]));
        json_array_append(json_array_get(rows, 1), value != NULL ? value : json_null());
    }
    print_table(rows);
    print_keys(status);
    print_sessions(json_object_get(status, "session_list"));
    print_fences(json_object_get(status, "fences"));
}
