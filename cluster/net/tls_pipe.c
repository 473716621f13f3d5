#include "cluster/net/tls_pipe.h"

#include <openssl/err.h>

#include "engine/base/check.h"

static int pipe_read(BIO *bio, char *to, size_t room, size_t *count)
{
    struct tls_pipe *pipe = BIO_get_data(bio);
    *count = room < pipe->incoming.length ? room : pipe->incoming.length;
    BIO_clear_retry_flags(bio);
    if (*count == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(to, pipe->incoming.data, *count);
    pipe->incoming = slice_of(pipe->incoming.data + *count, pipe->incoming.length - *count);
    return 1;
}

static int pipe_write(BIO *bio, const char *from, size_t length, size_t *count)
{
    struct tls_pipe *pipe = BIO_get_data(bio);
    buffer_put(&pipe->outgoing, slice_of(from, length));
    *count = length;
    return 1;
}

static long pipe_control(BIO *bio, int request, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return request == BIO_CTRL_FLUSH;
}

void tls_pipe_attach(struct tls_pipe *pipe, SSL *tls)
{
    static BIO_METHOD *method;
    if (method == NULL) {
        method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quorumfs pipe");
        CHECK(method != NULL);
        BIO_meth_set_read_ex(method, pipe_read);
        BIO_meth_set_write_ex(method, pipe_write);
        BIO_meth_set_ctrl(method, pipe_control);
    }
    BIO *bio = BIO_new(method);
    CHECK(bio != NULL);
    BIO_set_data(bio, pipe);
    SSL_set_bio(tls, bio, bio);
}

static const char *explain(const SSL *tls)
{
    int error = SSL_get_error(tls, 0);
    if (error == SSL_ERROR_WANT_READ)
        return NULL;
    if (error == SSL_ERROR_ZERO_RETURN)
        return "closed by the other end";
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason != NULL ? reason : "TLS failed";
}

const char *tls_pipe_decrypt(SSL *tls, struct buffer *plain)
{
    ERR_clear_error();
    const struct tls_pipe *pipe = BIO_get_data(SSL_get_rbio(tls));
    size_t count = 0;
    while (SSL_read_ex(tls, buffer_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH),
                       SSL3_RT_MAX_PLAIN_LENGTH, &count)) {
        plain->length += count;
        if (pipe->incoming.length == 0 && !SSL_has_pending(tls))
            return NULL;
    }
    return explain(tls);
}

const char *tls_pipe_encrypt(SSL *tls, struct slice plain)
{
    size_t count = 0;
    return SSL_write_ex(tls, plain.data, plain.length, &count) ? NULL : "TLS failed";
}
