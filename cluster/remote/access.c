/* Modes over ZooKeeper's ACLs, which know no users or groups: the owner is whoever has our
 * credentials, and "other" is world:anyone. */
#include <sys/stat.h>

#include "cluster/remote/internal.h"

/* What ZooKeeper shows for a digest to one who may not change the ACL. */
#define MASK "x"

static bool has_credentials(const struct remote *remote)
{
    const struct ensemble *ensemble = remote->options.ensemble;
    return ensemble->credentials.length > 0 || ensemble->sasl.length > 0;
}

static struct slice first_user(const struct buffer *credentials)
{
    struct slice rest = buffer_slice(credentials);
    return slice_cut(&rest, ':');
}

static bool is_our_digest(const struct remote *remote, struct acl_entry entry)
{
    return slice_is(entry.scheme, "digest") &&
           ensemble_has_user(remote->options.ensemble, slice_cut(&entry.id, ':'));
}

/* A certificate does not count, since a server need not ask for it. */
static bool is_ours(const struct remote *remote, struct acl_entry entry)
{
    const struct buffer *sasl = &remote->options.ensemble->sasl;
    if (slice_is(entry.scheme, "sasl"))
        return sasl->length > 0 && slice_equal(entry.id, first_user(sasl));
    return is_our_digest(remote, entry);
}

static bool is_masked(struct acl_entry entry)
{
    slice_cut(&entry.id, ':');
    return slice_is(entry.scheme, "digest") && slice_is(entry.id, MASK);
}

static void put_world(struct buffer *entries, uint32_t permissions)
{
    acl_put(entries, (struct acl_entry){permissions, slice_text("world"), slice_text("anyone")});
}

static void put_ours(const struct remote *remote, struct buffer *entries)
{
    const struct ensemble *ensemble = remote->options.ensemble;
    if (ensemble->credentials.length == 0) {
        acl_put(entries,
                (struct acl_entry){PERMIT_ALL, slice_text("sasl"), first_user(&ensemble->sasl)});
        return;
    }
    struct buffer id = {0};
    struct slice user = first_user(&ensemble->credentials);
    buffer_printf(&id, "%.*s:" MASK, SLICE_FORMAT(user));
    acl_put(entries, (struct acl_entry){PERMIT_ALL, slice_text("digest"), buffer_slice(&id)});
    buffer_free(&id);
}

/* As with modes, a directory that someone may not read is closed to them altogether. */
uint32_t access_bits(struct slice entries)
{
    uint32_t mode = acl_ownership(&(struct acl){.entries = entries}, true).mode;
    return ACL_HIDDEN((~mode & 0044) >> 2);
}

static void put_with_mode(const struct remote *remote, struct buffer *entries,
                          const struct acl *old, uint32_t mode, bool directory)
{
    struct ownership ownership = acl_ownership(old, directory);
    ownership.mode = mode;
    put_ours(remote, entries);
    acl_put_ownership(entries, old, ownership, directory);
}

/* A node that names an owner was made through a member's mount, and may go by its mode alone. */
static bool is_shared(const struct node *node)
{
    struct ownership ownership = acl_ownership(node->acl, true);
    return ownership.uid == ACL_NOBODY && ownership.gid == ACL_NOBODY;
}

/* What a shared directory gives world. The right to change an ACL is kept back, since a server
 * shows the hash of our password to those who have it. */
static uint32_t passed_to_world(const struct node *directory)
{
    uint32_t permissions = 0;
    struct slice entries = directory->acl->entries;
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        permissions |= slice_is(entry.scheme, "world") ? entry.permissions : 0;
    return permissions & ~(uint32_t)PERMIT_ADMIN;
}

/* The directory's entries, and ours if we have credentials. */
static void put_inherited(const struct remote *remote, struct buffer *entries,
                          const struct node *directory, bool with_world)
{
    if (has_credentials(remote))
        put_ours(remote, entries);
    struct slice inherited = directory->acl->entries;
    for (struct acl_entry entry; acl_next(&inherited, &entry);) {
        if (has_credentials(remote) && slice_is(entry.scheme, "world"))
            entry.permissions = with_world ? passed_to_world(directory) : 0;
        acl_put(entries, entry);
    }
}

/* A node is never more open than its directory. Only the superuser's can be less so, since another
 * user is not the owner, and would be shut out of its own file. */
void access_put_new(const struct remote *remote, struct buffer *entries,
                    const struct node *directory, const struct op *op, const struct caller *caller)
{
    uint32_t mode = op->ownership.mode;
    bool owned = has_credentials(remote) && caller->superuser;
    if (owned && !is_shared(directory)) {
        uint32_t most = acl_ownership(directory->acl, true).mode | 0700;
        put_with_mode(remote, entries, directory->acl, mode & most, op->type == NODE_DIRECTORY);
    } else {
        put_inherited(remote, entries, directory, !owned || (mode & S_IROTH));
    }
}

/* Copying tools make a node private, fill it, and only then give it its mode. */
static bool opens_to_directory(const struct node *node, uint32_t mode)
{
    return (mode & ~acl_ownership(node->acl, node_is_directory(node)).mode & S_IROTH) &&
           is_shared(node) && node->parent != NULL && is_shared(node->parent) &&
           (passed_to_world(node->parent) & PERMIT_READ);
}

bool access_put_mode(const struct remote *remote, struct buffer *entries, const struct node *node,
                     uint32_t mode)
{
    if (!has_credentials(remote) || access_is_masked(remote, node->acl->entries))
        return false;
    put_with_mode(remote, entries, node->acl, mode, node_is_directory(node));
    struct acl acl = {.entries = buffer_slice(entries), .bits = access_bits(buffer_slice(entries))};
    if (acl_ownership(&acl, node_is_directory(node)).mode != mode)
        return false;
    if (opens_to_directory(node, mode) && !(mode & S_IWOTH)) {
        entries->length = 0;
        put_ours(remote, entries);
        put_world(entries, passed_to_world(node->parent));
        acl_put_beyond_mode(entries, node->acl->entries);
    }
    return true;
}

/* Everyone may read it, since a server may keep quiet about a node that its watcher may not. */
void access_put_own(const struct remote *remote, struct buffer *entries)
{
    if (has_credentials(remote))
        put_ours(remote, entries);
    put_world(entries, has_credentials(remote) ? PERMIT_READ : PERMIT_READ | PERMIT_WRITE);
}

bool access_is_granted(const struct remote *remote, const struct node *node, uint32_t permissions)
{
    struct slice entries = node->acl->entries;
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        if (slice_is(entry.scheme, "world") || is_ours(remote, entry))
            permissions &= ~entry.permissions;
    return permissions == 0;
}

bool access_is_masked(const struct remote *remote, struct slice entries)
{
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        if (is_masked(entry) && (remote == NULL || !is_ours(remote, entry)))
            return true;
    return false;
}

/* The server works out our digests, since it may have been set to use another hash. */
void access_put_sendable(const struct remote *remote, struct buffer *to, struct slice entries)
{
    uint32_t ours = 0;
    struct acl_entry entry;
    for (struct slice rest = entries; acl_next(&rest, &entry);)
        ours |= is_our_digest(remote, entry) ? entry.permissions : 0;
    if (ours != 0)
        acl_put(to, (struct acl_entry){ours, slice_text("auth"), slice_of("", 0)});
    while (acl_next(&entries, &entry)) {
        bool idle = entry.permissions == 0 && slice_is(entry.scheme, "world");
        if (!is_our_digest(remote, entry) && !is_masked(entry) && !idle)
            acl_put(to, entry);
    }
}
