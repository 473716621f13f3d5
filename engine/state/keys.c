#include "engine/state/keys.h"

#include <ctype.h>

bool key_name_is_legal(struct slice name)
{
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        if (byte == 0 || byte > 0x7f || (!isalnum(byte) && strchr("._-@", byte) == NULL))
            return false;
    }
    return name.length > 0 && name.length <= LIMIT_KEY_NAME_BYTES;
}

struct client_key *keys_find(const struct tree *tree, uint64_t id)
{
    struct table_link *link = table_find(&tree->keys, id);
    return link != NULL ? CONTAINER_OF(link, struct client_key, link) : NULL;
}

struct share *shares_find(const struct tree *tree, uint64_t top)
{
    struct table_link *link = table_find(&tree->shares, top);
    return link != NULL ? CONTAINER_OF(link, struct share, link) : NULL;
}

const struct client_key *tree_key(const struct tree *tree, uint64_t id)
{
    return keys_find(tree, id);
}

const struct share *tree_share(const struct tree *tree, uint64_t top)
{
    return shares_find(tree, top);
}

const struct share *tree_next_share(const struct tree *tree, const struct share *share)
{
    struct table_link *link = table_after(&tree->shares, share != NULL ? &share->link : NULL);
    return link != NULL ? CONTAINER_OF(link, struct share, link) : NULL;
}

/* Anyone may see the digest, so the secret stays out of it. */
static void toggle_key(struct tree *tree, const struct client_key *key)
{
    const uint64_t fields[] = {key->id, key->share->top, key->read_only};
    state_toggle(tree, fields, COUNT_OF(fields), slice_text(key->name));
}

struct client_key *keys_add(struct tree *tree, uint64_t top, const struct client_key *model)
{
    struct share *share = shares_find(tree, top);
    if (share == NULL) {
        share = allocate(sizeof *share);
        share->top = top;
        share->feed.after = tree->zxid;
        list_init(&share->keys);
        table_insert(&tree->shares, &share->link, top);
    }
    struct client_key *key = allocate(sizeof *key);
    *key = *model;
    key->share = share;
    key->since = tree->zxid;
    key->added = tree->zxid;
    list_append(&share->keys, &key->in_share);
    table_insert(&tree->keys, &key->link, key->id);
    toggle_key(tree, key);
    return key;
}

void keys_remove(struct tree *tree, struct client_key *key)
{
    CHECK(key->sessions == 0);
    struct share *share = key->share;
    toggle_key(tree, key);
    list_remove(&key->in_share);
    table_remove(&tree->keys, &key->link);
    free(key);
    if (!list_is_empty(&share->keys))
        return;
    tree->feed_bytes -= share->feed.bytes.length;
    table_remove(&tree->shares, &share->link);
    buffer_free(&share->feed.bytes);
    vector_free(&share->graves);
    free(share);
}

void keys_clear(struct tree *tree)
{
    table_for_each (link, &tree->keys)
        keys_remove(tree, CONTAINER_OF(link, struct client_key, link));
    table_free(&tree->keys);
    table_free(&tree->shares);
    vector_free(&tree->lost_tops);
    buffer_free(&tree->items);
}

struct share *shares_next_above(const struct tree *tree, const struct node **at)
{
    struct share *share = NULL;
    for (; share == NULL && *at != NULL; *at = (*at)->parent)
        share = shares_find(tree, (*at)->id);
    return share;
}

void shares_bury(struct tree *tree, const struct node *node)
{
    const struct node *at = tree->shares.count > 0 ? node : NULL;
    for (struct share *share; (share = shares_next_above(tree, &at)) != NULL;) {
        if (share->top == node->id)
            vector_append(&tree->lost_tops, node->id);
        if (share->graves.count == LIMIT_GRAVES) {
            share->graves.count /= 2;
            memcpy(share->graves.items, share->graves.items + share->graves.count,
                   share->graves.count * sizeof *share->graves.items);
        }
        vector_append(&share->graves, node->id);
    }
}

bool share_has_buried(const struct share *share, uint64_t id)
{
    for (size_t i = share->graves.count; i-- > 0;)
        if (share->graves.items[i] == id)
            return true;
    return false;
}
