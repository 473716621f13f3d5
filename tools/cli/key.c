/* `key`: adding, listing and revoking the keys of client mounts. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/json.h"
#include "cluster/base/random.h"
#include "engine/keys.h"
#include "tools/cli/admin_client.h"
#include "tools/cli/client_key_file.h"
#include "tools/cli/command.h"
#include "tools/cli/mount_table.h"
#include "tools/cli/mounted_path.h"

/* The daemon to ask, and the subtree as it names that. */
struct subject {
    const char *place;
    struct mounted_path path;
};

static void find_subject(struct subject *subject, const struct arguments *arguments)
{
    const char *data = option_text(arguments, "data");
    const char *directory = arguments->operands[1];
    if (data == NULL) {
        mounted_path_find(&subject->path, directory, true);
        subject->place = subject->path.root;
        return;
    }
    if (directory[0] != '/')
        fail_usage(arguments, "with --data, DIR is a path in the tree, such as /teams/a");
    snprintf(subject->path.inside, sizeof subject->path.inside, "%s", directory);
    subject->place = data;
}

static json_t *request_about(const struct subject *subject, const char *command, const char *name)
{
    return json_pack("{ss so so}", "command", command, "path",
                     json_text(slice_text(subject->path.inside)), "name",
                     json_text(slice_text(name)));
}

static json_t *ask(const struct subject *subject, json_t *request, struct failure *failure)
{
    return admin_ask(subject->place, request, ADMIN_NO_DEADLINE, failure);
}

static void check_port(const struct subject *subject)
{
    struct failure failure;
    json_t *status = ask(subject, json_pack("{ss}", "command", "status"), &failure);
    if (status == NULL)
        fail("%s", failure.message);
    const json_t *first = json_array_get(json_object_get(status, "members"), 0);
    if (json_string_length(json_object_get(first, "address")) == 0)
        fail("this host is alone and has no port for clients; start it with --id 1 --peers "
             "1=HOST:PORT and a --key from 'quorumfs keygen'");
    json_decref(status);
}

/* The file comes first, so that the cluster never has a key that nobody was given. */
static void add(const struct subject *subject, const struct arguments *arguments)
{
    const char *name = arguments->operands[2];
    const char *file = arguments->operands[3];
    struct client_key_file key = {random_number() | 1,
                                  .read_only = option_text(arguments, "read-only") != NULL};
    struct failure failure;
    struct mount_entry mount;
    if (!key_name_is_legal(slice_text(name)))
        fail_usage(arguments,
                   "a key's name is up to %d letters, digits and ._-@, which '%s' is not",
                   LIMIT_KEY_NAME_BYTES, name);
    if (mount_table_find(file, &mount, &failure))
        fail("%s is in the tree, which is no place for a secret; name a local file", file);
    check_port(subject);
    snprintf(key.name, sizeof key.name, "%s", name);
    random_fill(&key.secret, sizeof key.secret);
    if (!client_key_file_create(file, &key, &failure))
        fail("%s", failure.message);
    json_t *request = request_about(subject, "key-add", name);
    json_object_set_new(request, "id", json_sprintf("%" PRIx64, key.id));
    json_object_set_new(request, "secret", json_string(client_key_digits(&key).text));
    json_object_set_new(request, "read_only", json_boolean(key.read_only));
    json_t *reply = ask(subject, request, &failure);
    if (reply == NULL) {
        unlink(file);
        fail("%s: %s", arguments->operands[1], failure.message);
    }
    json_decref(reply);
}

static int compare_keys(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left;
    const json_t *b = *(json_t *const *)right;
    return strcmp(json_string_value(json_object_get(a, "path")),
                  json_string_value(json_object_get(b, "path")))
               ?: strcmp(json_string_value(json_object_get(a, "name")),
                         json_string_value(json_object_get(b, "name")));
}

static void print_keys(const json_t *keys, bool as_json)
{
    VECTOR(json_t *) sorted = {0};
    for (size_t i = 0; i < json_array_size(keys); i++)
        vector_append(&sorted, json_array_get(keys, i));
    if (sorted.count > 0)
        qsort((void *)sorted.items, sorted.count, sizeof(json_t *), compare_keys);
    if (!as_json && sorted.count > 0)
        printf("%-20s  %-10s  %-7s  %s\n", "NAME", "ACCESS", "CLIENTS", "DIRECTORY");
    for (size_t i = 0; i < sorted.count; i++) {
        const json_t *key = sorted.items[i];
        if (as_json) {
            json_dumpf(key, stdout, JSON_COMPACT);
            putchar('\n');
            continue;
        }
        printf("%-20s  %-10s  %-7" JSON_INTEGER_FORMAT "  %s\n",
               json_string_value(json_object_get(key, "name")),
               json_is_true(json_object_get(key, "read_only")) ? "read-only" : "read-write",
               json_integer_value(json_object_get(key, "clients")),
               json_string_value(json_object_get(key, "path")));
    }
    vector_free(&sorted);
    flush_output();
}

static int run(const struct arguments *arguments)
{
    struct slice action = slice_text(arguments->operands[0]);
    bool adding = slice_is(action, "add");
    bool listing = slice_is(action, "list");
    if (!adding && !listing && !slice_is(action, "revoke"))
        fail_usage(arguments, "'%s' is not add, list or revoke", action.data);
    if (arguments->operand_count != (adding ? 4 : listing ? 2 : 3))
        fail_usage(arguments, "key %s takes %s", action.data,
                   adding    ? "DIR NAME FILE"
                   : listing ? "DIR"
                             : "DIR NAME");
    if (!adding && option_text(arguments, "read-only") != NULL)
        fail_usage(arguments, "--read-only is for key add");
    struct subject subject;
    find_subject(&subject, arguments);
    if (adding) {
        add(&subject, arguments);
        return EXIT_SUCCESS;
    }
    struct failure failure;
    json_t *reply = ask(&subject,
                        listing ? request_about(&subject, "key-list", "")
                                : request_about(&subject, "key-revoke", arguments->operands[2]),
                        &failure);
    if (reply == NULL)
        fail("%s: %s", arguments->operands[1], failure.message);
    if (listing)
        print_keys(json_object_get(reply, "keys"), option_text(arguments, "json") != NULL);
    json_decref(reply);
    return EXIT_SUCCESS;
}

const struct command key_command = {
    .name = "key",
    .usage = "(add DIR NAME FILE [--read-only] | list DIR [--json] | revoke DIR NAME)",
    .summary = "Give hosts a key to a subtree, or take it away",
    .details = "DIR is a directory on a member's mount. Copy FILE to each host, and there run\n"
               "'quorumfs mount MOUNT --connect MEMBER:PORT,... --key FILE'.\n"
               "list shows the keys at and below DIR. revoke ends the key's sessions at once.",
    .options =
        (const struct command_option[]){
            {"read-only", 0, NULL, "its clients may change and lock nothing"},
            {"json", 0, NULL, "print a line of JSON for each key"},
            {"data", 0, "DATA", "ask the 'quorumfs serve' there; DIR is then a path in the tree"},
            {0},
        },
    .least_operands = 2,
    .most_operands = 4,
    .run = run,
};
