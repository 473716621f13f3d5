/* Looking up client keys. A key lets a client mount use one subtree, its *share*. Keys are
 * replicated state but are not nodes, so nothing that reads the tree can reach a secret. */
#pragma once

#include "engine/base/vector.h"
#include "engine/feed.h"

#define CLIENT_SECRET_BYTES 32

/* A subtree that has keys. It follows its top through renames, and ends when that is deleted. */
struct share {
    uint64_t top;
    struct list keys; /* of client_key.in_share, oldest first */
    struct feed feed;
    /* The tree's own. */
    VECTOR(uint64_t) graves; /* the ids last deleted in it, which its clients may still lock */
    struct table_link link;
};

/* What a key's sessions make every member keep, and no quota counts. */
enum burden_kind {
    BURDEN_RESULT_BYTES, /* that are not acknowledged */
    BURDEN_HOLD_BYTES,   /* of locks and drafts, without the drafts' values */
    BURDEN_STAGED_BYTES,
    BURDEN_STAGED_PIECES,
    BURDEN_KIND_COUNT
};

struct burden {
    uint64_t of[BURDEN_KIND_COUNT];
};

#define BURDEN_OF_RESULT 64 /* for each operation, roughly */
#define BURDEN_OF_LOCK 512  /* likewise */
/* Far more than a draft takes, because each append to its file has to go through it. */
#define BURDEN_OF_DRAFT 16384

struct client_key {
    uint64_t id;
    struct share *share;
    bool read_only;
    char name[LIMIT_KEY_NAME_BYTES + 1];
    char secret[CLIENT_SECRET_BYTES];
    size_t sessions;
    struct burden burden;
    uint64_t since; /* its clients may read the feed beyond this zxid; 0 if all is younger */
    uint64_t added; /* the zxid; 0 after a snapshot, since feeds begin anew there */
    struct list in_share;
    struct table_link link;
};

/* Letters, digits and "._-@", so that a name is safe in any log or table. */
bool key_name_is_legal(struct slice name);

/* These return NULL for what does not exist. */
const struct client_key *tree_key(const struct tree *tree, uint64_t id);
const struct share *tree_share(const struct tree *tree, uint64_t top);

/* As feed_seek, but never to before the key was added: the feed has what has since moved out. */
static inline bool key_seek_feed(const struct client_key *key, uint64_t zxid, uint64_t *position)
{
    return zxid >= key->added && feed_seek(&key->share->feed, zxid, position);
}

/* Walks, in no particular order. Start with NULL; NULL is the end. */
const struct share *tree_next_share(const struct tree *tree, const struct share *share);

/* A client's session is an origin too (see apply.h), whose incarnation is its link's `attempt`. */
static inline uint64_t origin_of_client(uint64_t session)
{
    return session | UINT64_C(1) << 63;
}
