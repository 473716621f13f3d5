#include "tests/zookeeper/differential/script.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/check.h"

#define PICK(script, array) ((array)[script_pick(script, COUNT_OF(array))])
#define DAY_MS (24 * 3600 * 1000)

void script_begin(struct script *script, unsigned seed)
{
    *script = (struct script){.random = {1, (unsigned short)seed, (unsigned short)(seed >> 16)}};
    snprintf(script->root, sizeof script->root, "/seed%u", seed);
}

void script_end(struct script *script)
{
    buffer_free(&script->path);
    buffer_free(&script->acl);
    buffer_free(&script->operations);
    for (size_t i = 0; i < ZK_LIST_COUNT; i++)
        buffer_free(&script->watches[i]);
}

unsigned script_pick(struct script *script, size_t count)
{
    return (unsigned)((size_t)nrand48(script->random) % count);
}

static bool one_in(struct script *script, size_t count)
{
    return script_pick(script, count) == 0;
}

static struct slice path_below_root(struct script *script, unsigned depth)
{
    static const char *const names[] = {"a", "a", "a", "b", "b", "é ü", "a0000000001"};
    script->path.length = 0;
    buffer_printf(&script->path, "%s", script->root);
    while (depth-- > 0)
        buffer_printf(&script->path, "/%s", PICK(script, names));
    return buffer_slice(&script->path);
}

static struct slice legal_path(struct script *script)
{
    static const unsigned depths[] = {1, 1, 1, 2, 2, 3};
    return path_below_root(script, PICK(script, depths));
}

static struct slice path_or_container(struct script *script)
{
    legal_path(script);
    if (one_in(script, 30))
        buffer_printf(&script->path, "/box");
    return buffer_slice(&script->path);
}

static struct slice spoil_path(struct script *script)
{
    static const char *const endings[] = {"/", "/.", "/..", "/\1", "/\uf8ff", "/\U0001f600"};
    buffer_printf(&script->path, "%s", PICK(script, endings));
    if (one_in(script, 10))
        buffer_put_u8(&script->path, '\0');
    return one_in(script, 10) ? slice_text("relative") : buffer_slice(&script->path);
}

static struct slice any_path(struct script *script)
{
    struct slice path = path_or_container(script);
    return one_in(script, 20) ? spoil_path(script) : path;
}

/* The root is read and watched, but never changed. */
static struct slice readable_path(struct script *script)
{
    return one_in(script, 8) ? path_below_root(script, 0) : any_path(script);
}

static struct zk_list acl_of(struct script *script, unsigned count, bool open)
{
    static const char *const ids[][2] = {
        {"world", "anyone"},
        {"world", "anyone"},
        {"world", "anyone"},
        {"auth", ""},
        {"digest", "one:lj6jV0CklO+B740yxtWS4XOn7ag="},
        {"ip", "127.0.0.0/8"},
        {"ip", "127.0.0.0/8"},
        {"ip", "192.0.2.1"},
        {"ip", "no address"},
        {"digest", "no colon"},
        {"world", "someone"},
        {"unknown", "x"},
    };
    script->acl.length = 0;
    for (unsigned i = 0; i < count; i++) {
        const char *const *id = open ? ids[0] : PICK(script, ids);
        uint32_t permissions = open ? PERMIT_ALL : script_pick(script, PERMIT_ALL + 1);
        zk_put_acl_entry(&script->acl,
                         (struct acl_entry){permissions, slice_text(id[0]), slice_text(id[1])});
    }
    return (struct zk_list){count, buffer_slice(&script->acl)};
}

static struct zk_list any_acl(struct script *script)
{
    return one_in(script, 3) ? acl_of(script, script_pick(script, 4), false)
                             : acl_of(script, 1, true);
}

static void choose_create_mode(struct script *script, struct zk_message *request, bool in_multi)
{
    static const int32_t modes[] = {
        ZK_PERSISTENT, ZK_PERSISTENT, ZK_PERSISTENT,           ZK_PERSISTENT,
        ZK_EPHEMERAL,  ZK_EPHEMERAL,  ZK_EPHEMERAL_SEQUENTIAL, ZK_PERSISTENT_SEQUENTIAL};
    request->mode = !in_multi && one_in(script, 50) ? 9 : PICK(script, modes);
    if (request->type == ZK_CREATE_TTL) {
        request->mode = one_in(script, 4) ? ZK_TTL_SEQUENTIAL : ZK_TTL;
        request->number = !in_multi && one_in(script, 5) ? 0 : DAY_MS;
    } else if (request->type == ZK_CREATE_CONTAINER) {
        /* No other path leads through this name, so no server ever has cause to reap it. */
        request->mode = ZK_CONTAINER;
        path_below_root(script, script_pick(script, 2));
        buffer_printf(&script->path, "/box");
        request->path = buffer_slice(&script->path);
    }
}

static struct zk_message write_of(struct script *script, enum zk_opcode type, bool in_multi)
{
    static const char *const values[] = {"", "x", "a longer value"};
    struct zk_message request = {.type = type};
    bool parent_first = type != ZK_SET_DATA && type != ZK_SET_ACL && type != ZK_CHECK;
    request.path = parent_first ? path_or_container(script) : any_path(script);
    request.null_data = one_in(script, 4);
    request.data = slice_text(PICK(script, values));
    request.version = one_in(script, 3) ? (int32_t)script_pick(script, 3) : ZK_ANY_VERSION;
    request.list = any_acl(script);
    /* In a create or a delete, ZooKeeper looks at the parent before it sees that a path is illegal.
     * That is a known difference, so here nothing else is wrong. */
    if (type == ZK_CREATE && one_in(script, 15)) {
        path_below_root(script, 0);
        request.path = spoil_path(script);
        request.list = acl_of(script, 1, true);
    }
    choose_create_mode(script, &request, in_multi);
    return request;
}

static struct zk_message multi_of(struct script *script, enum zk_opcode type)
{
    static const enum zk_opcode writes[] = {ZK_CREATE,     ZK_CREATE,   ZK_CREATE,
                                            ZK_DELETE,     ZK_SET_DATA, ZK_CHECK,
                                            ZK_CREATE_TTL, ZK_SET_DATA, ZK_CREATE_CONTAINER};
    unsigned count = script_pick(script, 4);
    script->operations.length = 0;
    for (unsigned i = 0; i < count; i++) {
        struct zk_message operation = {.type = one_in(script, 2) ? ZK_GET_DATA : ZK_GET_CHILDREN};
        operation.path = readable_path(script);
        if (type == ZK_MULTI)
            operation = write_of(script, PICK(script, writes), true);
        zk_put_operation(&script->operations, &operation);
    }
    return (struct zk_message){.type = type, .list = {count, buffer_slice(&script->operations)}};
}

/* A path's length decides its kind of lasting watch. */
static int32_t lasting_mode(struct slice path)
{
    return path.length % 3 == 0 ? ZK_ADD_PERSISTENT : ZK_ADD_RECURSIVE;
}

static struct zk_message read_of(struct script *script, enum zk_opcode type, unsigned client)
{
    struct zk_message request = {.type = type};
    request.path = type == ZK_SYNC ? legal_path(script) : readable_path(script);
    request.watch = client != LASTING_CLIENT && one_in(script, 2);
    if (type == ZK_ADD_WATCH && client != LASTING_CLIENT)
        request.type = ZK_EXISTS;
    else if (type == ZK_ADD_WATCH)
        request.mode = lasting_mode(request.path);
    else if (type == ZK_REMOVE_WATCHES && client == LASTING_CLIENT)
        request.mode = ZK_WATCHER_ANY;
    else if (type == ZK_REMOVE_WATCHES)
        request.mode = ZK_WATCHER_CHILDREN + (int32_t)script_pick(script, 3);
    return request;
}

struct zk_message script_request(struct script *script, unsigned client)
{
    static const enum zk_opcode writes[] = {
        ZK_CREATE,     ZK_CREATE,   ZK_CREATE2,  ZK_CREATE2, ZK_CREATE_CONTAINER,
        ZK_CREATE_TTL, ZK_DELETE,   ZK_DELETE,   ZK_DELETE,  ZK_DELETE,
        ZK_SET_DATA,   ZK_SET_DATA, ZK_SET_DATA, ZK_SET_ACL, ZK_SET_ACL};
    static const enum zk_opcode reads[] = {ZK_EXISTS,         ZK_EXISTS,
                                           ZK_GET_DATA,       ZK_GET_DATA,
                                           ZK_GET_ACL,        ZK_GET_CHILDREN,
                                           ZK_GET_CHILDREN2,  ZK_SYNC,
                                           ZK_GET_EPHEMERALS, ZK_WHO_AM_I,
                                           ZK_ADD_WATCH,      ZK_ADD_WATCH,
                                           ZK_REMOVE_WATCHES, ZK_GET_ALL_CHILDREN_NUMBER};
    if (one_in(script, 7))
        return multi_of(script, one_in(script, 4) ? ZK_MULTI_READ : ZK_MULTI);
    if (one_in(script, 2))
        return write_of(script, PICK(script, writes), false);
    return read_of(script, PICK(script, reads), client);
}

struct zk_message script_create_root(struct script *script)
{
    return (struct zk_message){
        .type = ZK_CREATE, .path = slice_text(script->root), .list = acl_of(script, 1, true)};
}

struct zk_message script_auth(struct script *script)
{
    static const char *const credentials[] = {"one:1", "one:1", "one:wrong", "two:2", "super:test"};
    return (struct zk_message){.type = ZK_AUTH,
                               .path = slice_text("digest"),
                               .data = slice_text(PICK(script, credentials))};
}

struct zk_message script_set_watches(struct script *script, unsigned client, uint64_t since)
{
    struct zk_message request = {.number = (int64_t)since};
    request.type = client == LASTING_CLIENT || one_in(script, 2) ? ZK_SET_WATCHES2 : ZK_SET_WATCHES;
    for (size_t list = 0; list < ZK_LIST_COUNT; list++)
        script->watches[list].length = 0;
    for (unsigned count = script_pick(script, 8); count > 0; count--) {
        struct slice path = legal_path(script);
        size_t list = script_pick(script, ZK_LIST_CHILDREN + 1);
        if (client == LASTING_CLIENT)
            list = lasting_mode(path) == ZK_ADD_RECURSIVE ? ZK_LIST_RECURSIVE : ZK_LIST_PERSISTENT;
        zk_put_string(&script->watches[list], path);
        request.watches[list].count++;
        request.watches[list].items = buffer_slice(&script->watches[list]);
    }
    return request;
}
