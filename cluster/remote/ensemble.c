#include "cluster/remote/ensemble.h"

#include <stdlib.h>

#include "cluster/base/text.h"
#include "cluster/remote/limits.h"
#include "cluster/zk/login.h"
#include "engine/base/check.h"
#include "engine/path.h"

static bool add_server(struct ensemble *ensemble, struct slice text, struct failure *failure)
{
    struct buffer whole = {0};
    bool has_port =
        text.data[text.length - 1] != ']' && memchr(text.data, ':', text.length) != NULL;
    buffer_printf(&whole, "%.*s%s", SLICE_FORMAT(text), has_port ? "" : ":" REMOTE_DEFAULT_PORT);
    ensemble->servers = reallocate(ensemble->servers, ++ensemble->count * sizeof(struct endpoint));
    bool parsed = endpoint_parse(buffer_slice(&whole), NULL,
                                 &ensemble->servers[ensemble->count - 1], failure);
    buffer_free(&whole);
    return parsed;
}

bool ensemble_parse(struct ensemble *ensemble, const char *text, struct failure *failure)
{
    struct slice servers = slice_of(text, strcspn(text, "/"));
    struct slice root = slice_trim(slice_text(text + servers.length));
    while (servers.length > 0) {
        struct slice server = slice_trim(slice_cut(&servers, ','));
        if (server.length > 0 && !add_server(ensemble, server, failure))
            return false;
    }
    if (ensemble->count == 0)
        return failure_set(failure, "'%s' names no server; write HOST:PORT,...[/CHROOT]", text);
    if (root.length > 0 && root.data[root.length - 1] == '/')
        root.length--;
    if (root.length > 0 && (root.length == 1 || path_check(root, false) != ERROR_NONE))
        return failure_set(failure, "'%.*s' is not the path of a node", SLICE_FORMAT(root));
    buffer_put(&ensemble->root, root);
    return true;
}

/* A message never quotes a line, which may be a password. */
static bool take_credentials(struct buffer *lines, struct slice text, const char *path,
                             struct failure *failure)
{
    for (size_t number = 1; text.length > 0; number++) {
        struct slice line = text_next_line(&text);
        if (line.length == 0 || line.data[0] == '#')
            continue;
        if (line.data[0] == ':' || memchr(line.data, ':', line.length) == NULL)
            return failure_set(failure, "line %zu of %s is not USER:PASSWORD", number, path);
        buffer_put(lines, line);
        buffer_put_u8(lines, '\n');
    }
    return lines->length > 0 || failure_set(failure, "%s has no USER:PASSWORD line", path);
}

static bool read_credentials(struct buffer *lines, const char *path, struct failure *failure)
{
    struct buffer text = {0};
    bool ok = text_read(path, REMOTE_CREDENTIALS_BYTES, &text, failure) &&
              take_credentials(lines, buffer_slice(&text), path, failure);
    buffer_free(&text);
    return ok && text_check_private(path, failure);
}

bool ensemble_read_credentials(struct ensemble *ensemble, const char *path, struct failure *failure)
{
    return read_credentials(&ensemble->credentials, path, failure);
}

bool ensemble_read_sasl(struct ensemble *ensemble, const char *path, struct failure *failure)
{
    struct buffer *line = &ensemble->sasl;
    if (!read_credentials(line, path, failure))
        return false;
    if (memchr(line->data, '\n', --line->length) != NULL)
        return failure_set(failure, "%s has several users, and SASL logs in as one", path);
    return zk_login_prepare(failure);
}

bool ensemble_use_tls(struct ensemble *ensemble, const struct zk_tls_files *files,
                      struct failure *failure)
{
    const char *secrets[] = {files->key != NULL ? files->key : files->certificate, files->password};
    ensemble->tls = zk_tls_client_context(files, failure);
    if (ensemble->tls == NULL)
        return false;
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i] != NULL && !text_check_private(secrets[i], failure))
            return false;
    return true;
}

void ensemble_free(struct ensemble *ensemble)
{
    SSL_CTX_free(ensemble->tls);
    buffer_free(&ensemble->sasl);
    free(ensemble->servers);
    buffer_free(&ensemble->root);
    buffer_free(&ensemble->credentials);
}

bool ensemble_has_user(const struct ensemble *ensemble, struct slice user)
{
    for (struct slice rest = buffer_slice(&ensemble->credentials); rest.length > 0;) {
        struct slice line = slice_cut(&rest, '\n');
        if (slice_equal(slice_cut(&line, ':'), user))
            return true;
    }
    return false;
}
