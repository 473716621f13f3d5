#include "tools/cli/config_file.h"

#include <ini.h>
#include <strings.h>

#include "cluster/base/text.h"
#include "tools/cli/absolute_path.h"

#define CONFIG_LIMIT (1024 * 1024)
#define LINE_LIMIT 8192
#define MYID_LIMIT 4096
#define JAVA_PREFIX "zookeeper."

struct parse {
    struct settings *settings;
    struct slice rest;
    unsigned line;
    bool failed;
    struct failure why;
    char dynamic_file[PATH_MAX];
};

/* Case does not count: to pass over "Server.1" would leave each host with its own tree. */
static bool is_key(const char *key, const char *name)
{
    return strcasecmp(key, name) == 0;
}

static bool has_prefix(const char *key, const char *prefix)
{
    return strncasecmp(key, prefix, strlen(prefix)) == 0;
}

static bool set_path(char path[PATH_MAX], const char *value, struct failure *why)
{
    if (value[0] == '"' || value[0] == '\'' || value[0] == '~')
        return failure_set(why, "write %s in full, without quotes or '~'", value);
    return path_make_absolute(value, path, why);
}

/* As in ZooKeeper, a port without an address is open on all of them. */
static bool set_port(struct endpoint *endpoint, const char *value, struct failure *why)
{
    uint32_t port = 0;
    if (!text_to_number(value, 1, UINT16_MAX, &port, why))
        return false;
    endpoint->port = (uint16_t)port;
    if (endpoint->host[0] == '\0')
        snprintf(endpoint->host, sizeof endpoint->host, ENDPOINT_ANY_HOST);
    return true;
}

static bool set_host(struct endpoint *endpoint, const char *value, struct failure *why)
{
    struct slice host = slice_text(value);
    if (host.length > 2 && value[0] == '[' && value[host.length - 1] == ']')
        host = slice_of(value + 1, host.length - 2);
    if (host.length == 0 || host.length > LIMIT_HOST_BYTES)
        return failure_set(why, "'%s' is not a host", value);
    *slice_copy(endpoint->host, host) = '\0';
    return true;
}

static bool add_server(struct members *members, const char *key, const char *value,
                       struct failure *why)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s=", strchr(key, '.') + 1);
    for (; *value != '\0'; value++) {
        if (*value != ' ' && *value != '\t')
            buffer_put_u8(&line, (uint8_t)*value);
    }
    bool ok = members_parse(members, buffer_slice(&line), why);
    buffer_free(&line);
    return ok;
}

static bool refuse_quorum_sasl(const char *value, struct failure *why)
{
    bool wanted = false;
    return text_to_flag(value, &wanted, why) &&
           (!wanted || failure_set(why, "members prove themselves with keyFile, not with SASL; "
                                        "remove the quorum.auth keys"));
}

static bool offer_to_port(struct settings *settings, const char *key, const char *value,
                          struct failure *why)
{
    enum zk_setting outcome = zk_options_set(&settings->zk, key, value, why);
    if (outcome == ZK_SETTING_UNKNOWN)
        buffer_printf(&settings->ignored_keys, "%s%s",
                      settings->ignored_keys.length > 0 ? ", " : "", key);
    return outcome != ZK_SETTING_REFUSED;
}

static bool set(struct parse *parse, const char *key, const char *value)
{
    struct settings *settings = parse->settings;
    struct zk_options *zk = &settings->zk;
    struct failure *why = &parse->why;
    if (has_prefix(key, JAVA_PREFIX))
        key += strlen(JAVA_PREFIX);
    if (has_prefix(key, "server."))
        return add_server(&settings->members, key, value, why);
    if (is_key(key, "dataDir"))
        return set_path(settings->data_directory, value, why);
    if (is_key(key, "keyFile"))
        return set_path(settings->key_file, value, why);
    if (is_key(key, "dynamicConfigFile"))
        return set_path(parse->dynamic_file, value, why);
    if (is_key(key, "clientPort"))
        return set_port(&zk->plain, value, why);
    if (is_key(key, "clientPortAddress"))
        return set_host(&zk->plain, value, why);
    if (is_key(key, "secureClientPort"))
        return set_port(&zk->secure, value, why);
    if (is_key(key, "secureClientPortAddress"))
        return set_host(&zk->secure, value, why);
    if (is_key(key, "sessionTimeout"))
        return text_to_number(value, LEAST_SESSION_TIMEOUT_MS, MOST_SESSION_TIMEOUT_MS,
                              &settings->host.replica.session_timeout_ms, why);
    if (is_key(key, "readonlymode.enabled"))
        return text_to_flag(value, &zk->stale_reads, why);
    if (is_key(key, "quorumListenOnAllIPs"))
        return text_to_flag(value, &settings->listen_everywhere, why);
    if (has_prefix(key, "quorum.auth.") && strcasestr(key, "Sasl") != NULL)
        return refuse_quorum_sasl(value, why);
    return offer_to_port(settings, key, value, why);
}

/* Java writes a backslash before these when it saves a file of properties. */
static void put_unescaped(struct buffer *plain, const char *value)
{
    for (; *value != '\0'; value++) {
        if (value[0] == '\\' && value[1] != '\0' && strchr("\\:=#! ", value[1]) != NULL)
            value++;
        buffer_put_u8(plain, (uint8_t)*value);
    }
    buffer_put_u8(plain, 0);
}

static int on_pair(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    struct parse *parse = context;
    struct buffer plain = {0};
    put_unescaped(&plain, value);
    if (!set(parse, key, plain.data))
        parse->failed = !failure_set(&parse->why, "%s: %s", key, parse->why.message);
    buffer_free(&plain);
    return !parse->failed;
}

/* Gives inih one trimmed line. One that ends in a backslash goes on in the next, as in Java. */
static char *next_line(char *to, int room, void *context)
{
    struct parse *parse = context;
    if (parse->rest.length == 0)
        return NULL;
    char *end = to;
    for (bool goes_on = true; goes_on;) {
        struct slice line = text_next_line(&parse->rest);
        parse->line++;
        if (end == to && line.length > 0 && strchr("#!;", line.data[0]) != NULL)
            line.length = 0;
        goes_on = line.length > 0 && line.data[line.length - 1] == '\\';
        line.length -= goes_on;
        if (line.length + 2 > (size_t)(to + room - end)) {
            parse->failed = !failure_set(&parse->why, "the line is over %d bytes long", LINE_LIMIT);
            return NULL;
        }
        end = slice_copy(end, line);
    }
    *end = '\0';
    return to;
}

static bool read_pairs(const char *path, struct parse *parse, struct failure *failure)
{
    ini_max_line = LINE_LIMIT + 2;
    ini_stop_on_first_error = true;
    ini_inline_comment_prefixes = (char[]){"#"};

    struct buffer text = {0};
    bool ok = text_read(path, CONFIG_LIMIT, &text, failure);
    parse->rest = buffer_slice(&text);
    parse->line = 0;
    if (ok && strlen(text.data) != text.length)
        ok = failure_set(failure, "%s is not text: it holds a NUL byte", path);
    if (ok && (ini_parse_stream(next_line, parse, on_pair, parse) != 0 || parse->failed))
        ok = failure_set(failure, "%s:%u: %s", path, parse->line,
                         parse->failed ? parse->why.message : "the line is not KEY=VALUE");
    buffer_free(&text);
    return ok;
}

bool config_file_read(const char *path, struct settings *settings, struct failure *failure)
{
    struct parse fixed = {.settings = settings};
    struct parse dynamic = {.settings = settings};
    return read_pairs(path, &fixed, failure) &&
           (fixed.dynamic_file[0] == '\0' || read_pairs(fixed.dynamic_file, &dynamic, failure));
}

static bool read_myid(const char *directory, uint32_t *id, struct failure *failure)
{
    struct buffer path = {0};
    struct buffer text = {0};
    struct failure cause;
    uint64_t number = 0;
    buffer_printf(&path, "%s/myid", directory);
    if (!text_read(path.data, MYID_LIMIT, &text, &cause))
        failure_set(failure, "%s; put this member's id in it, or pass --id", cause.message);
    else if (!slice_to_number(slice_trim(buffer_slice(&text)), UINT32_MAX, &number) || number == 0)
        failure_set(failure, "%s holds '%.40s', not this member's id, a number from 1 up",
                    path.data, text.data);
    buffer_free(&text);
    buffer_free(&path);
    *id = (uint32_t)number;
    return number != 0;
}

bool config_file_identify(struct settings *settings, struct failure *failure)
{
    uint32_t *id = &settings->host.replica.id;
    if (*id == 0 && settings->members.count == 1)
        *id = settings->members.list[0].id;
    if (*id == 0 && settings->members.count > 1 &&
        !read_myid(settings->data_directory, id, failure))
        return false;
    const struct member *self = members_find(&settings->members, *id);
    if (self == NULL || self->client_address[0] == '\0')
        return true;

    struct endpoint listed;
    struct endpoint *port = &settings->zk.plain;
    if (!endpoint_parse(slice_text(self->client_address), ENDPOINT_ANY_HOST, &listed, failure))
        return false;
    if (port->port != 0 && port->port != listed.port)
        return failure_set(failure, "clientPort is %u but server.%u says %u; keep one of them",
                           port->port, *id, listed.port);
    /* Of two addresses, clientPortAddress is the one that was put there to narrow it. */
    if (port->host[0] == '\0' || strcmp(port->host, ENDPOINT_ANY_HOST) == 0)
        *port = listed;
    port->port = listed.port;
    return true;
}
