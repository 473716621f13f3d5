#include "tools/cli/client_key_file.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#include "cluster/base/text.h"
#include "engine/keys.h"
#include "tools/cli/key_file.h"

#define FORMAT "quorumfs-client-key-1"
#define FILE_LIMIT 4096

_Static_assert(sizeof(struct cluster_key) == CLIENT_SECRET_BYTES, "TLS takes both alike");

struct secret_digits client_key_digits(const struct client_key_file *key)
{
    struct secret_digits digits;
    CHECK(OPENSSL_buf2hexstr_ex(digits.text, sizeof digits.text, NULL, key->secret.bytes,
                                sizeof key->secret.bytes, '\0'));
    return digits;
}

bool client_key_file_create(const char *path, const struct client_key_file *key,
                            struct failure *failure)
{
    struct buffer line = {0};
    buffer_printf(&line, FORMAT ":%016" PRIX64 ":%s:%s:%s\n", key->id, client_key_digits(key).text,
                  key->read_only ? "ro" : "rw", key->name);
    bool written = key_file_write(path, buffer_slice(&line), failure);
    buffer_free(&line);
    return written;
}

static struct slice next_field(struct slice *text)
{
    return slice_trim(slice_cut(text, ':'));
}

static bool parse(struct slice text, struct client_key_file *key)
{
    uint64_t id = 0;
    if (!slice_is(next_field(&text), FORMAT) ||
        !key_digits_parse(next_field(&text), &id, sizeof id) ||
        !key_digits_parse(next_field(&text), &key->secret, sizeof key->secret))
        return false;
    key->id = be64toh(id);
    struct slice access = next_field(&text);
    struct slice name = slice_trim(text);
    key->read_only = slice_is(access, "ro");
    if (key->id == 0 || (!key->read_only && !slice_is(access, "rw")) || !key_name_is_legal(name))
        return false;
    *slice_copy(key->name, name) = '\0';
    return true;
}

bool client_key_file_read(const char *path, struct client_key_file *key, struct failure *failure)
{
    struct buffer text = {0};
    bool ok = text_read(path, FILE_LIMIT, &text, failure);
    if (ok && !parse(buffer_slice(&text), key))
        ok = failure_set(failure,
                         "%s is not a client key; 'quorumfs key add' makes one, and the cluster's "
                         "own key is only for members",
                         path);
    buffer_free(&text);
    return ok && text_check_private(path, failure);
}
