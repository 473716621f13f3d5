/* An ACL seen as owner, group and other: its mode bits, and what it lets a caller do. */
#include "engine/acl.h"

#include <sys/stat.h>

#include "engine/acl/scheme.h"

/* A class is also the number of its octal digit in a mode, from the right. */
enum user_class {
    CLASS_OTHER,
    CLASS_GROUP,
    CLASS_OWNER,
    CLASS_NONE
};

#define MODE_READ 4U
#define MODE_WRITE 2U
#define MODE_SEARCH 1U
#define PERMIT_CHANGE (PERMIT_WRITE | PERMIT_CREATE | PERMIT_DELETE)

struct classes {
    uint32_t permissions[CLASS_NONE];
    uint32_t id[CLASS_NONE];
};

#define NO_CLASSES ((struct classes){.id = {ACL_NOBODY, ACL_NOBODY, ACL_NOBODY}})

/* Adds the next entry to `classes`, and returns the class that it belongs to. */
static enum user_class classify(struct classes *classes, struct acl_entry entry)
{
    enum user_class who = slice_is(entry.scheme, "world") ? CLASS_OTHER
                          : slice_is(entry.scheme, "uid") ? CLASS_OWNER
                          : slice_is(entry.scheme, "gid") ? CLASS_GROUP
                                                          : CLASS_NONE;
    if (who == CLASS_NONE)
        return who;
    if (who != CLASS_OTHER) {
        uint32_t id;
        if (!scheme_number(entry.id, &id) ||
            (classes->id[who] != ACL_NOBODY && classes->id[who] != id))
            return CLASS_NONE;
        classes->id[who] = id;
    }
    classes->permissions[who] |= entry.permissions;
    return who;
}

static struct classes classes_of(struct slice entries)
{
    struct classes classes = NO_CLASSES;
    struct acl_entry entry;
    while (acl_next(&entries, &entry))
        classify(&classes, entry);
    if (classes.id[CLASS_OWNER] == ACL_NOBODY)
        classes.permissions[CLASS_OWNER] = PERMIT_ALL;
    if (classes.id[CLASS_GROUP] == ACL_NOBODY)
        classes.permissions[CLASS_GROUP] = classes.permissions[CLASS_OTHER];
    return classes;
}

/* As with modes, a caller is in just one class. Entries beyond the mode add to what that gives. */
struct standing {
    enum user_class who;
    uint32_t by_class;
    uint32_t by_name;
};

static struct standing standing_of(const struct acl *acl, const struct caller *caller)
{
    struct standing standing = {.who = CLASS_OTHER};
    struct classes classes = NO_CLASSES;
    struct acl_entry entry;
    for (struct slice rest = acl->entries; acl_next(&rest, &entry);) {
        enum user_class who = classify(&classes, entry);
        if (who == CLASS_OTHER || !scheme_matches(entry, caller->identities))
            continue;
        if (who == CLASS_NONE)
            standing.by_name |= entry.permissions;
        else if (who > standing.who)
            standing.who = who;
    }
    standing.by_class = classes.permissions[standing.who];
    return standing;
}

bool acl_allows(const struct acl *acl, const struct caller *caller, uint32_t permissions)
{
    if (caller->superuser)
        return true;
    struct standing standing = standing_of(acl, caller);
    return ((standing.by_class | standing.by_name) & permissions) != 0;
}

static uint32_t hidden_from(enum user_class who)
{
    return ACL_HIDDEN(MODE_SEARCH << (3 * who));
}

bool acl_allows_search(const struct acl *acl, const struct caller *caller)
{
    if (caller->superuser || (acl->bits & ACL_HIDDEN(0111)) == 0)
        return true;
    struct standing standing = standing_of(acl, caller);
    return (acl->bits & hidden_from(standing.who)) == 0 || (standing.by_name & PERMIT_READ) != 0;
}

bool acl_is_owner(const struct acl *acl, const struct caller *caller)
{
    return caller->superuser || standing_of(acl, caller).who == CLASS_OWNER;
}

static bool shows_write(uint32_t permissions, bool directory)
{
    return (permissions & (directory ? PERMIT_CREATE | PERMIT_DELETE : PERMIT_WRITE)) != 0;
}

struct ownership acl_ownership(const struct acl *acl, bool directory)
{
    struct classes classes = classes_of(acl->entries);
    uint32_t mode = acl->bits & (directory ? 07000 : 07111);
    for (enum user_class who = CLASS_OTHER; who < CLASS_NONE; who++) {
        uint32_t digit = 0;
        if (classes.permissions[who] & PERMIT_READ)
            digit |= MODE_READ;
        if (shows_write(classes.permissions[who], directory))
            digit |= MODE_WRITE;
        if (directory && (acl->bits & hidden_from(who)) == 0)
            digit |= MODE_SEARCH;
        mode |= digit << (3 * who);
    }
    return (struct ownership){mode, classes.id[CLASS_OWNER], classes.id[CLASS_GROUP]};
}

/* A write bit that stays set keeps its finer permissions, so that chown widens nothing. */
static uint32_t permissions_for(uint32_t digit, uint32_t old, bool directory)
{
    uint32_t permissions = digit & MODE_READ ? PERMIT_READ : 0;
    if (digit & MODE_WRITE)
        permissions |=
            shows_write(old, directory) ? old & (PERMIT_CHANGE | PERMIT_ADMIN) : PERMIT_CHANGE;
    return permissions;
}

static void put_classes(struct buffer *entries, const struct classes *classes)
{
    const uint32_t *permissions = classes->permissions;
    if (classes->id[CLASS_OWNER] != ACL_NOBODY)
        acl_put_number(entries, "uid", classes->id[CLASS_OWNER],
                       permissions[CLASS_OWNER] | PERMIT_ADMIN);
    if (classes->id[CLASS_GROUP] != ACL_NOBODY)
        acl_put_number(entries, "gid", classes->id[CLASS_GROUP], permissions[CLASS_GROUP]);
    if (permissions[CLASS_OTHER] != 0 || classes->id[CLASS_OWNER] == ACL_NOBODY)
        acl_put(entries, (struct acl_entry){permissions[CLASS_OTHER], slice_text("world"),
                                            slice_text("anyone")});
}

uint32_t acl_put_ownership(struct buffer *entries, const struct acl *old,
                           struct ownership ownership, bool directory)
{
    struct slice old_entries = old != NULL ? old->entries : slice_of("", 0);
    struct classes classes = classes_of(old_entries);
    uint32_t bits = ownership.mode & (directory ? 07000 : 07111);
    for (enum user_class who = CLASS_OTHER; who < CLASS_NONE; who++) {
        uint32_t digit = ownership.mode >> (3 * who);
        classes.permissions[who] = permissions_for(digit, classes.permissions[who], directory);
        /* A file may yet become a directory, and a private one must stay private. */
        if ((digit & (directory ? MODE_SEARCH : MODE_READ)) == 0)
            bits |= hidden_from(who);
    }
    classes.id[CLASS_OWNER] = ownership.uid;
    classes.id[CLASS_GROUP] = ownership.gid;
    put_classes(entries, &classes);
    if (old != NULL)
        acl_put_beyond_mode(entries, old_entries);
    return bits;
}

uint32_t acl_put_shared(struct buffer *entries, const struct acl *by_mode, const struct acl *source)
{
    struct classes classes = classes_of(by_mode->entries);
    struct classes given = classes_of(source->entries);
    uint32_t *other = &classes.permissions[CLASS_OTHER];
    uint32_t *group = &classes.permissions[CLASS_GROUP];
    /* Others get more than the mode says because they could replace the node anyway, which in a
     * sticky directory they cannot. */
    uint32_t most = source->bits & S_ISVTX ? *other : PERMIT_ALL;
    *other = *other & PERMIT_READ ? given.permissions[CLASS_OTHER] & most : 0;
    bool named = given.id[CLASS_GROUP] == classes.id[CLASS_GROUP];
    *group = (*group & given.permissions[named ? CLASS_GROUP : CLASS_OTHER]) | *other;
    put_classes(entries, &classes);
    acl_put_beyond_mode(entries, by_mode->entries);

    uint32_t bits = by_mode->bits;
    for (enum user_class who = CLASS_OTHER; who < CLASS_OWNER; who++)
        if (classes.permissions[who] == 0)
            bits = (bits & ~(MODE_SEARCH << (3 * who))) | hidden_from(who);
    return bits;
}

bool acl_fits_mode(struct slice entries)
{
    struct classes classes = NO_CLASSES;
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        if (classify(&classes, entry) == CLASS_NONE && !scheme_is_for_clients(entry.scheme))
            return false;
    return true;
}

void acl_keep_owners(struct buffer *entries, const struct acl *old)
{
    struct classes before = classes_of(old->entries);
    struct classes after = classes_of(buffer_slice(entries));
    uint32_t uid = before.id[CLASS_OWNER];
    uint32_t gid = before.id[CLASS_GROUP];
    if (after.id[CLASS_OWNER] == ACL_NOBODY && uid != ACL_NOBODY)
        acl_put_number(entries, "uid", uid, before.permissions[CLASS_OWNER]);
    /* Without an entry, a group has what others have, and shows as root's. */
    if (after.id[CLASS_GROUP] == ACL_NOBODY && gid != ACL_NOBODY && gid != 0)
        acl_put_number(entries, "gid", gid, after.permissions[CLASS_OTHER]);
}

uint32_t acl_bits_after(const struct acl *old, struct slice entries)
{
    /* Without setuid and setgid, since the new entries may name another owner. */
    uint32_t bits = old->bits & ~06000U;
    struct classes classes = classes_of(entries);
    for (enum user_class who = CLASS_OTHER; who < CLASS_NONE; who++)
        if (classes.permissions[who] & PERMIT_READ)
            bits &= ~hidden_from(who);
    return bits;
}

void acl_put_beyond_mode(struct buffer *to, struct slice entries)
{
    struct classes classes = NO_CLASSES;
    const struct classes shown = classes_of(buffer_slice(to));
    struct acl_entry entry;
    while (acl_next(&entries, &entry)) {
        struct classes with_entry = shown;
        if (classify(&classes, entry) == CLASS_NONE && classify(&with_entry, entry) == CLASS_NONE)
            acl_put(to, entry);
    }
}
