/* TLS for the secure client port and for our own client, from key stores and trust stores that are
 * PEM or PKCS #12. Making a context reads files, and may be done on any thread. */
#pragma once

#include <openssl/ssl.h>

#include "cluster/zk/options.h"
#include "engine/base/buffer.h"

/* Paths, each of which may be NULL. */
struct zk_tls_files {
    const char *authorities; /* without it, the system's */
    const char *certificate; /* with its key, unless `key` has that */
    const char *key;
    const char *password; /* holds the password of the others */
};

/* The caller frees these with SSL_CTX_free. */
SSL_CTX *zk_tls_server_context(const struct zk_options *options, struct failure *failure);
SSL_CTX *zk_tls_client_context(const struct zk_tls_files *files, struct failure *failure);

/* False if the context's own certificate has expired, or is not valid yet. */
bool zk_tls_is_current(const SSL_CTX *context);

/* For one connection, which fails unless the server's certificate names `host`, a name or address.
 */
SSL *zk_tls_client(SSL_CTX *context, const char *host);

/* Fills an empty buffer with the x509 id of the client's certificate. False if it showed none. */
bool zk_tls_subject(const SSL *tls, struct buffer *subject);
