/* TLS for the secure client port, from ZooKeeper's key store and trust store, as PEM or PKCS #12.
 */
#pragma once

#include <openssl/ssl.h>

#include "cluster/zk/options.h"
#include "engine/base/buffer.h"

/* The caller frees it with SSL_CTX_free. */
SSL_CTX *zk_tls_context(const struct zk_options *options, struct failure *failure);

/* Appends the subject of the client's verified certificate, as RFC 2253 writes it. False if it
 * showed none. */
bool zk_tls_subject(const SSL *tls, struct buffer *subject);
