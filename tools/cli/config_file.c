#include "tools/cli/config_file.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>

#include "cluster/base/report.h"
#include "cluster/base/size.h"
#include "cluster/base/text.h"
#include "tools/cli/absolute_path.h"
#include "tools/cli/properties.h"

#define CONFIG_LIMIT (1024 * 1024)
#define MYID_LIMIT 4096
#define JAVA_PREFIX "zookeeper."

struct parse {
    struct settings *settings;
    struct config_file *file;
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

static bool add_server(struct parse *parse, const char *key, const char *value)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s=", strchr(key, '.') + 1);
    for (const char *at = value; *at != '\0'; at++) {
        if (*at != ' ' && *at != '\t')
            buffer_put_u8(&line, (uint8_t)*at);
    }
    struct member member = {0};
    struct endpoint secure;
    bool ok = member_parse(buffer_slice(&line), &member, &secure, &parse->why) &&
              members_add(&parse->settings->members, &member, &parse->why);
    buffer_free(&line);
    if (!ok)
        return false;
    parse->file->server[parse->file->servers].id = member.id;
    parse->file->server[parse->file->servers++].secure = secure;
    if (strchr(value, '|') != NULL)
        report(REPORT_WARNING, "%s has several addresses, and only %s is used", key,
               member.address);
    if (is_key(key, "server.0"))
        report(REPORT_INFO, "server.0 is member %u here", member.id);
    return true;
}

static bool set_peer_type(enum peer_type *type, const char *value, struct failure *why)
{
    *type = is_key(value, "observer") ? PEER_TYPE_OBSERVER : PEER_TYPE_PARTICIPANT;
    return text_lists("observer, participant", slice_text(value)) ||
           failure_set(why, "'%s' is neither observer nor participant", value);
}

static bool refuse_quorum_sasl(const char *value, struct failure *why)
{
    bool wanted = false;
    return text_to_flag(value, &wanted, why) &&
           (!wanted || failure_set(why, "members prove themselves with keyFile, not with SASL; "
                                        "remove the quorum.auth keys"));
}

static void note_ignored(struct settings *settings, const char *key)
{
    buffer_printf(&settings->ignored_keys, "%s%s", settings->ignored_keys.length > 0 ? ", " : "",
                  key);
}

static bool offer_to_port(struct settings *settings, const char *key, const char *value,
                          struct failure *why)
{
    /* Many guides have this key, but no ZooKeeper reads it, so its clients may have no SASL. */
    if (is_key(key, "requireClientAuthScheme"))
        report(REPORT_WARNING,
               "%s does nothing, here or in ZooKeeper; sessionRequireClientSASLAuth=true shuts out "
               "clients without SASL",
               key);
    enum zk_setting outcome = zk_options_set(&settings->zk, key, value, why);
    if (outcome == ZK_SETTING_UNKNOWN)
        note_ignored(settings, key);
    return outcome != ZK_SETTING_REFUSED;
}

/* Where a key's path goes, or NULL if it is another key. */
static char *path_of(struct parse *parse, const char *key)
{
    if (is_key(key, "dataDir"))
        return parse->settings->data_directory;
    if (is_key(key, "keyFile"))
        return parse->settings->key_file;
    return is_key(key, "dynamicConfigFile") ? parse->dynamic_file : NULL;
}

static bool set(struct parse *parse, const char *key, const char *value)
{
    struct settings *settings = parse->settings;
    struct zk_options *zk = &settings->zk;
    struct failure *why = &parse->why;
    if (path_of(parse, key) != NULL)
        return set_path(path_of(parse, key), value, why);
    if (has_prefix(key, "server."))
        return add_server(parse, key, value);
    if (has_prefix(key, "group") || has_prefix(key, "weight") || is_key(key, "oraclePath"))
        return failure_set(why, "a quorum here is always a majority of the voters; remove the "
                                "group, weight and oraclePath keys, and mark as :observer those "
                                "servers that must not vote");
    if (is_key(key, "peerType"))
        return set_peer_type(&parse->file->peer_type, value, why);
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
    if (is_key(key, "maxMemory"))
        return settings_set_max_memory(settings, value, why);
    if (is_key(key, "history")) {
        settings->host.default_history = false;
        return size_parse(value, &settings->host.replica.sizes.history_bytes, why);
    }
    if (is_key(key, "readonlymode.enabled"))
        return text_to_flag(value, &zk->stale_reads, why);
    if (is_key(key, "quorumListenOnAllIPs"))
        return text_to_flag(value, &settings->listen_everywhere, why);
    if (has_prefix(key, "quorum.auth.") && strcasestr(key, "Sasl") != NULL)
        return refuse_quorum_sasl(value, why);
    return offer_to_port(settings, key, value, why);
}

static const char *key_of(const struct properties *properties)
{
    const char *key = properties->key.data;
    return has_prefix(key, JAVA_PREFIX) ? key + strlen(JAVA_PREFIX) : key;
}

/* Java has no comments after a value. Here one is dropped where ZooKeeper could make no sense of
 * it, and refused where a wrong guess would found a new tree. */
static bool take_property(struct parse *parse, struct properties *properties)
{
    const char *key = key_of(properties);
    char *value = properties->value.data;
    if (properties->before_remark < properties->value.length && path_of(parse, key) != NULL)
        return failure_set(&parse->why, "to ZooKeeper the '#' is part of the path; put a comment "
                                        "on a line of its own, or write \\#");
    if (!zk_options_is_free_text(key))
        value[properties->before_remark] = '\0';
    return set(parse, key, value);
}

static void fold_key(const struct properties *properties, struct buffer *folded)
{
    folded->length = 0;
    for (const char *at = key_of(properties); *at != '\0'; at++)
        buffer_put_u8(folded, (uint8_t)tolower((unsigned char)*at));
    buffer_put_u8(folded, 0);
}

/* A new object, from each folded key to the last line that sets it. */
static json_t *find_last_lines(struct slice text)
{
    json_t *lines = json_object();
    struct properties properties = {.rest = text};
    struct buffer key = {0};
    struct failure unused;
    while (properties_next(&properties, &unused) == PROPERTIES_NEXT) {
        fold_key(&properties, &key);
        json_object_set_new_nocheck(lines, key.data, json_integer(properties.line));
    }
    buffer_free(&key);
    properties_free(&properties);
    return lines;
}

/* As in Java, only the last line of a key counts. */
static bool take_properties(struct parse *parse, struct slice text, const char *path,
                            struct failure *failure)
{
    json_t *last_lines = find_last_lines(text);
    struct properties properties = {.rest = text};
    struct buffer key = {0};
    enum properties_step step = PROPERTIES_END;
    bool ok = true;
    while (ok && (step = properties_next(&properties, &parse->why)) == PROPERTIES_NEXT) {
        fold_key(&properties, &key);
        if (json_integer_value(json_object_get(last_lines, key.data)) != properties.line) {
            note_ignored(parse->settings, key_of(&properties));
            buffer_printf(&parse->settings->ignored_keys, " on line %u (it is set again later)",
                          properties.line);
        } else if (!take_property(parse, &properties)) {
            ok = failure_set(failure, "%s:%u: %s: %s", path, properties.line, properties.key.data,
                             parse->why.message);
        }
    }
    if (step == PROPERTIES_BROKEN)
        ok = failure_set(failure, "%s:%u: %s", path, properties.line, parse->why.message);
    buffer_free(&key);
    properties_free(&properties);
    json_decref(last_lines);
    return ok;
}

static bool read_file(const char *path, struct parse *parse, struct failure *failure)
{
    struct buffer text = {0};
    bool ok = text_read(path, CONFIG_LIMIT, &text, failure);
    if (ok && strlen(text.data) != text.length)
        ok = failure_set(failure, "%s is not text: it holds a NUL byte", path);
    ok = ok && take_properties(parse, buffer_slice(&text), path, failure);
    buffer_free(&text);
    return ok;
}

bool config_file_read(struct config_file *file, const char *path, struct settings *settings,
                      struct failure *failure)
{
    struct parse fixed = {.settings = settings, .file = file};
    struct parse dynamic = fixed;
    return read_file(path, &fixed, failure) &&
           (fixed.dynamic_file[0] == '\0' || read_file(fixed.dynamic_file, &dynamic, failure));
}

static bool read_myid(const char *directory, uint32_t *id, struct failure *failure)
{
    struct buffer path = {0};
    struct buffer text = {0};
    struct failure cause;
    buffer_printf(&path, "%s/myid", directory);
    if (!text_read(path.data, MYID_LIMIT, &text, &cause))
        failure_set(failure, "%s; put this member's id in it, or pass --id", cause.message);
    else if (!members_parse_id(buffer_slice(&text), id, &cause))
        failure_set(failure, "%s holds '%.40s', not this member's id, a number from 1 up",
                    path.data, text.data);
    buffer_free(&text);
    buffer_free(&path);
    return *id != 0;
}

/* Java opens 0.0.0.0 for IPv6 too. */
static void widen(struct endpoint *endpoint)
{
    if (strcmp(endpoint->host, "0.0.0.0") == 0)
        snprintf(endpoint->host, sizeof endpoint->host, ENDPOINT_ANY_HOST);
}

/* Joins the port that `key` has set with the one in this member's own line. */
static bool settle_port(struct endpoint *port, struct endpoint listed, const char *key, uint32_t id,
                        struct failure *failure)
{
    widen(port);
    widen(&listed);
    if (listed.port == 0)
        return true;
    if (port->port != 0 && port->port != listed.port)
        return failure_set(failure, "%s is %u but server.%u says %u; keep one of them", key,
                           port->port, id, listed.port);
    /* Of two addresses, the key's is the one that was put there to narrow it. */
    if (port->host[0] == '\0' || strcmp(port->host, ENDPOINT_ANY_HOST) == 0)
        *port = listed;
    port->port = listed.port;
    return true;
}

bool config_file_identify(const struct config_file *file, struct settings *settings,
                          struct failure *failure)
{
    uint32_t *id = &settings->host.replica.id;
    if (*id == 0 && settings->members.count == 1)
        *id = settings->members.list[0].id;
    if (*id == 0 && settings->members.count > 1 &&
        !read_myid(settings->data_directory, id, failure))
        return false;
    const struct member *self = members_find(&settings->members, *id);
    bool observer = self != NULL && self->observer;
    if (file->peer_type == (observer ? PEER_TYPE_PARTICIPANT : PEER_TYPE_OBSERVER))
        return failure_set(failure,
                           "peerType says that this member is %s, but the server lines do not; "
                           "correct them on every host, or remove peerType",
                           observer ? "a participant" : "an observer");

    struct endpoint plain = {0};
    struct endpoint secure = {0};
    if (self != NULL && self->client_address[0] != '\0' &&
        !endpoint_parse(slice_text(self->client_address), NULL, &plain, failure))
        return false;
    for (size_t i = 0; i < file->servers; i++)
        if (file->server[i].id == *id)
            secure = file->server[i].secure;
    return settle_port(&settings->zk.plain, plain, "clientPort", *id, failure) &&
           settle_port(&settings->zk.secure, secure, "secureClientPort", *id, failure);
}
