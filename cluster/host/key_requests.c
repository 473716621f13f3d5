#include "cluster/host/key_requests.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#include "cluster/base/json.h"
#include "engine/keys.h"

static const char *text_of(const json_t *question, const char *name)
{
    return json_string_value(json_object_get(question, name)) ?: "";
}

static bool adds(const json_t *question)
{
    return strcmp(text_of(question, "command"), "key-add") == 0;
}

void key_request_submit(struct service *service, struct request *request, const json_t *question)
{
    unsigned char secret[CLIENT_SECRET_BYTES];
    size_t length = 0;
    if (!OPENSSL_hexstr2buf_ex(secret, sizeof secret, &length, text_of(question, "secret"), '\0'))
        length = 0;
    struct op op = {
        .kind = adds(question) ? OP_KEY_ADD : OP_KEY_REVOKE,
        .target.path = slice_text(text_of(question, "path")),
        .to.path = slice_text(text_of(question, "name")),
        .data = slice_of(secret, length),
        .key = strtoull(text_of(question, "id"), NULL, 16),
        .number = json_is_true(json_object_get(question, "read_only")),
    };
    service_submit(service, request, &(struct txn){0, {.superuser = true}, .ops = &op, .count = 1});
}

const char *key_request_explain(const json_t *question, enum error error)
{
    switch (error) {
    case ERROR_NO_NODE:
        return adds(question) ? "there is no such directory; make it first"
                              : "that directory has no key of this name; see 'quorumfs key list'";
    case ERROR_NODE_EXISTS:
        return "that directory has a key of this name already; revoke it or choose another name";
    case ERROR_EPHEMERAL_PARENT:
        return "a directory that goes away by itself cannot have a key";
    case ERROR_EXHAUSTED:
        return "the cluster has as many keys as it may; revoke some";
    default:
        return error_text(error);
    }
}

json_t *key_request_list(const struct tree *tree, const json_t *question)
{
    const struct node *top;
    tree_resolve(tree, slice_text(text_of(question, "path")), &(struct caller){.superuser = true},
                 &top);
    if (top == NULL)
        return json_pack("{ss}", "error", "there is no such directory");
    json_t *keys = json_array();
    struct buffer path = {0};
    for (const struct share *share = NULL; (share = tree_next_share(tree, share)) != NULL;) {
        if (!node_is_within(tree_node(tree, share->top), top))
            continue;
        path.length = 0;
        node_path(tree_node(tree, share->top), &path);
        list_for_each (link, &share->keys) {
            const struct client_key *key = CONTAINER_OF(link, struct client_key, in_share);
            json_array_append_new(keys,
                                  json_pack("{so ss sb sI}", "path", json_text(buffer_slice(&path)),
                                            "name", key->name, "read_only", key->read_only,
                                            "clients", (json_int_t)key->sessions));
        }
    }
    buffer_free(&path);
    return json_pack("{so}", "keys", keys);
}
