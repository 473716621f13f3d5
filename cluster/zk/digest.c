#include "cluster/zk/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#define BASE64_BYTES(bytes) (((bytes) + 2) / 3 * 4)

bool zk_digest_put_id(struct buffer *id, struct slice credentials)
{
    unsigned char hash[SHA_DIGEST_LENGTH];
    unsigned char text[BASE64_BYTES(SHA_DIGEST_LENGTH) + 1];
    if (SHA1((const unsigned char *)credentials.data, credentials.length, hash) == NULL)
        return false;
    EVP_EncodeBlock(text, hash, sizeof hash);
    buffer_put(id, slice_cut(&credentials, ':'));
    buffer_printf(id, ":%s", text);
    return true;
}
