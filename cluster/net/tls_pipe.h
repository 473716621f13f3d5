/* TLS between two pieces of memory. With OpenSSL's own socket layer each record of 16 KiB would
 * cost a system call or two; this way one call carries a whole batch. */
#pragma once

#include <openssl/ssl.h>

#include "engine/base/buffer.h"

struct tls_pipe {
    struct slice incoming;  /* ciphertext for TLS to take */
    struct buffer outgoing; /* ciphertext that TLS made */
};

/* The pipe must outlive `tls`. */
void tls_pipe_attach(struct tls_pipe *pipe, SSL *tls);

/* Each returns NULL, or a phrase that says why the session is over. */

/* Takes all of `incoming`, moves the handshake on, and appends what was decrypted to `plain`. */
const char *tls_pipe_decrypt(SSL *tls, struct buffer *plain);

/* Only after the handshake. */
const char *tls_pipe_encrypt(SSL *tls, struct slice plain);
