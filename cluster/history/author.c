#include "cluster/history/author.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "engine/keys.h"

#include "engine/closing.h"

void authorship_free(struct authorship *authorship)
{
    buffer_free(&authorship->ops);
    buffer_free(&authorship->identities);
}

/* A digest identity is "user:base64(sha1(user:password))", and the hash is enough to guess the
 * password with. Where a client sent no colon, what stands for the user is its whole secret. */
static struct slice user_of_digest(struct slice id)
{
    unsigned char hash[SHA_DIGEST_LENGTH];
    unsigned char text[2 * SHA_DIGEST_LENGTH];
    struct slice user = slice_cut(&id, ':');
    SHA1((const unsigned char *)user.data, user.length, hash);
    EVP_EncodeBlock(text, hash, sizeof hash);
    return slice_is(id, (const char *)text) ? slice_text("") : user;
}

static void take_identities(struct authorship *authorship)
{
    struct author *author = &authorship->author;
    struct slice rest = authorship->txn.caller.identities;
    authorship->identities.length = 0;
    for (struct acl_entry identity; acl_next(&rest, &identity);) {
        uint64_t uid;
        if (slice_is(identity.scheme, "digest"))
            identity.id = user_of_digest(identity.id);
        if (slice_is(identity.scheme, "ip") && author->key.length == 0) {
            author->host = identity.id; /* a session can move to another address */
        } else if (author->is_client) {
            acl_put(&authorship->identities, identity);
        } else if (slice_is(identity.scheme, "uid") && author->pid != 0 &&
                   slice_to_number(identity.id, UINT32_MAX, &uid)) {
            author->has_uid = true;
            author->uid = (uint32_t)uid;
        }
    }
    author->identities = buffer_slice(&authorship->identities);
}

static enum entry_reason reason_of(const struct op *op, const struct envelope *envelope,
                                   const struct author *author)
{
    if (op->kind == OP_KEY_REVOKE)
        return REASON_KEY_REVOKED;
    if (op->kind == OP_SESSION_OPEN || op->kind == OP_SESSION_ATTACH)
        return REASON_MOUNT_RESTARTED;
    if (op->kind != OP_SESSION_CLOSE)
        return REASON_NONE;
    if (envelope->origin == 0) /* only the leader closes a session for its owner */
        return REASON_SESSION_EXPIRED;
    return author->is_client ? REASON_SESSION_CLOSED : REASON_MOUNT_STOPPED;
}

void authorship_find(struct authorship *authorship, const struct tree *tree,
                     const struct record *record)
{
    struct txn *txn = &authorship->txn;
    struct author *author = &authorship->author;
    if (authorship->zxid == record->zxid)
        return;
    authorship->zxid = record->zxid;
    authorship->reason = REASON_NONE;
    *author = (struct author){0};

    struct reader body = reader_of(record->body);
    struct envelope envelope;
    envelope_decode(&body, &envelope);
    if (record->kind != RECORD_REQUEST || !txn_decode(body.rest, txn, &authorship->ops) ||
        txn->count == 0) {
        *txn = (struct txn){0};
        return;
    }
    const struct session *session = tree_session(tree, txn->session);
    if (session == NULL)
        session = tree_closing_session(tree, txn->session);
    if (session != NULL)
        author->host = slice_text(session->host);
    else if (txn->ops[0].kind == OP_SESSION_OPEN || txn->ops[0].kind == OP_SESSION_ATTACH)
        author->host = txn->ops[0].target.path;
    if (session != NULL && session->key != NULL)
        author->key = slice_text(session->key->name);
    author->is_client = session != NULL && !session->mount;
    author->pid = txn->requester.pid;
    author->command = txn->requester.command;
    take_identities(authorship);
    authorship->reason = reason_of(&txn->ops[0], &envelope, author);
}

enum entry_reason authorship_reason(const struct authorship *authorship, const struct node *node)
{
    if (authorship->txn.count == 0)
        return REASON_NEW_CLUSTER;
    const struct op *op = &authorship->txn.ops[0];
    if (op->kind == OP_RELEASE)
        return op->flags & OP_DISCARD ? REASON_ABANDONED : REASON_OWNER_EXITED;
    if (op->kind == OP_REAP)
        return node->life == LIFE_TTL ? REASON_TTL : REASON_CONTAINER_EMPTY;
    return authorship->reason;
}
