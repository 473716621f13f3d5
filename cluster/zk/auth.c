/* Who a client is. What its identities allow is the engine's to say. */
#include <openssl/crypto.h>

#include "cluster/zk/digest.h"
#include "cluster/zk/port.h"
#include "cluster/zk/sasl.h"
#include "cluster/zk/tls.h"

/* False if the client has too many. `superuser` is the id that the options give that power to. */
static bool add_identity(struct zk_channel *channel, const char *scheme, struct slice id,
                         const char *superuser)
{
    struct buffer *identities = &channel->identities;
    struct slice rest = buffer_slice(identities);
    for (struct acl_entry entry; acl_next(&rest, &entry);)
        if (slice_is(entry.scheme, scheme) && slice_equal(entry.id, id))
            return true;
    size_t before = identities->length;
    acl_put(identities, (struct acl_entry){.scheme = slice_text(scheme), .id = id});
    if (identities->length > LIMIT_ACL_BYTES) {
        identities->length = before;
        return false;
    }
    if (superuser != NULL && strlen(superuser) == id.length &&
        CRYPTO_memcmp(superuser, id.data, id.length) == 0)
        channel->superuser = true;
    return true;
}

bool zk_auth_has_scheme(const struct zk_channel *channel, const char *scheme)
{
    struct slice rest = buffer_slice(&channel->identities);
    for (struct acl_entry entry; acl_next(&rest, &entry);)
        if (slice_is(entry.scheme, scheme))
            return true;
    return false;
}

void zk_auth_connection(struct zk_channel *channel)
{
    add_identity(channel, "ip", slice_text(channel->address->host), NULL);
    struct buffer subject = {0};
    if (channel->connection.tls != NULL && zk_tls_subject(channel->connection.tls, &subject))
        add_identity(channel, "x509", buffer_slice(&subject),
                     channel->server->options->x509_superuser);
    buffer_free(&subject);
}

/* Any "user:password" is accepted: a wrong one gives an identity that no ACL names. */
static bool add_digest(struct zk_channel *channel, struct slice credentials)
{
    struct buffer id = {0};
    bool added =
        zk_digest_put_id(&id, credentials) &&
        add_identity(channel, "digest", buffer_slice(&id), channel->server->options->super_digest);
    buffer_free(&id);
    return added;
}

/* These replies have no zxid: a client that took one before it set its watches again would miss
 * events. */
static void answer(struct zk_channel *channel, const struct zk_message *request,
                   struct zk_message reply)
{
    reply.type = request->type;
    reply.xid = request->xid;
    zk_channel_send(channel, &reply);
    if (reply.code != ZK_OK) {
        channel->server->failed_logins++;
        zk_server_complain(channel->server, channel->address->host, "it failed to authenticate");
        connection_finish(&channel->connection);
    }
}

void zk_auth_request(struct zk_channel *channel, const struct zk_message *request)
{
    struct slice scheme = request->path;
    bool accepted = slice_is(scheme, "ip");
    if (slice_is(scheme, "digest"))
        accepted = !request->null_data && add_digest(channel, request->data);
    else if (slice_is(scheme, "x509"))
        accepted = zk_auth_has_scheme(channel, "x509");
    answer(channel, request, (struct zk_message){.code = accepted ? ZK_OK : ZK_AUTH_FAILED});
}

static bool add_sasl_user(struct zk_channel *channel, const char *user)
{
    bool superuser = zk_options_is_sasl_superuser(channel->server->options, user);
    return add_identity(channel, "sasl", slice_text(user), superuser ? user : NULL);
}

void zk_auth_sasl(struct zk_channel *channel, const struct zk_message *request)
{
    struct zk_server *server = channel->server;
    /* No token tells the client that there is no SASL here, and it may go on without. */
    struct zk_message reply = {.null_data = server->sasl == NULL};
    const char *user = NULL;
    if (server->sasl != NULL && (!zk_sasl_step(&channel->sasl, request->data, &reply.data, &user) ||
                                 (user != NULL && !add_sasl_user(channel, user))))
        reply.code = server->options->sasl_required ? ZK_SASL_REQUIRED : ZK_AUTH_FAILED;
    answer(channel, request, reply);
}

struct zk_list zk_auth_list(const struct zk_channel *channel, struct buffer *storage)
{
    struct slice rest = buffer_slice(&channel->identities);
    uint32_t count = 0;
    storage->length = 0;
    for (struct acl_entry entry; acl_next(&rest, &entry); count++) {
        zk_put_string(storage, entry.scheme);
        zk_put_string(storage,
                      slice_is(entry.scheme, "digest") ? slice_cut(&entry.id, ':') : entry.id);
    }
    if (channel->superuser) {
        zk_put_string(storage, slice_text("super"));
        zk_put_string(storage, slice_text(""));
        count++;
    }
    return (struct zk_list){count, buffer_slice(storage)};
}
