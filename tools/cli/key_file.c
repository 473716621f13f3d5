#include "tools/cli/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "engine/base/check.h"

#define KEY_FORMAT "quorumfs-key-1"
#define KEY_DIGITS (2 * sizeof(struct cluster_key))
#define KEY_FILE_LIMIT 4096

bool key_file_create(const char *path, struct failure *failure)
{
    struct cluster_key key;
    char digits[KEY_DIGITS + 1];
    CHECK(RAND_priv_bytes(key.bytes, sizeof key.bytes) == 1);
    CHECK(OPENSSL_buf2hexstr_ex(digits, sizeof digits, NULL, key.bytes, sizeof key.bytes, '\0'));
    char line[sizeof KEY_FORMAT + sizeof digits + 1];
    snprintf(line, sizeof line, "%s:%s\n", KEY_FORMAT, digits);
    return key_file_write(path, slice_text(line), failure);
}

bool key_file_write(const char *path, struct slice text, struct failure *failure)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return failure_set(failure, "%s exists and may be in use; remove it or name another file",
                           path);
    if (fd < 0)
        return failure_set(failure, "cannot create %s: %s", path, strerror(errno));
    bool written = dprintf(fd, "%.*s", SLICE_FORMAT(text)) > 0 && fsync(fd) == 0;
    if (!written) {
        failure_set(failure, "cannot write %s: %s", path, strerror(errno));
        unlink(path);
    }
    close(fd);
    return written;
}

bool key_digits_parse(struct slice text, void *bytes, size_t length)
{
    char digits[KEY_DIGITS + 1] = "";
    if (text.length != 2 * length || text.length > KEY_DIGITS)
        return false;
    slice_copy(digits, text);
    size_t count = 0;
    return OPENSSL_hexstr2buf_ex(bytes, length, &count, digits, '\0') && count == length;
}

static bool parse_key(struct slice text, struct cluster_key *key)
{
    return slice_is(slice_trim(slice_cut(&text, ':')), KEY_FORMAT) &&
           key_digits_parse(slice_trim(text), key, sizeof *key);
}

static bool parse_ring(const char *path, struct slice text, struct key_ring *ring,
                       struct failure *failure)
{
    *ring = (struct key_ring){0};
    for (size_t number = 1; text.length > 0; number++) {
        struct slice line = text_next_line(&text);
        struct cluster_key key;
        if (line.length == 0 || line.data[0] == '#')
            continue;
        if (!parse_key(line, &key))
            return failure_set(failure, "line %zu of %s is not a key; 'quorumfs keygen' makes one",
                               number, path);
        if (key_ring_has(ring, &key))
            continue;
        if (ring->count == KEY_RING_LIMIT)
            return failure_set(failure, "%s has more than %d keys; remove the old ones", path,
                               KEY_RING_LIMIT);
        ring->keys[ring->count++] = key;
    }
    return ring->count > 0 ||
           failure_set(failure, "%s holds no key; 'quorumfs keygen' makes one", path);
}

bool key_file_read(const char *path, struct key_ring *ring, struct failure *failure)
{
    if (access(path, F_OK) != 0)
        return failure_set(failure,
                           "cannot read the key %s: %s; copy it from another member, or make a new "
                           "cluster's with 'quorumfs keygen'",
                           path, strerror(errno));
    struct buffer text = {0};
    bool ok = text_read(path, KEY_FILE_LIMIT, &text, failure) &&
              parse_ring(path, buffer_slice(&text), ring, failure);
    buffer_free(&text);
    return ok && text_check_private(path, failure);
}
