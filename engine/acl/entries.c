/* Entries: their encoding, which are valid, and their text form. */
#include "engine/acl.h"

#include "engine/acl/scheme.h"
#include "engine/base/check.h"
#include "engine/base/reader.h"
#include "engine/limits.h"

void acl_put(struct buffer *entries, struct acl_entry entry)
{
    buffer_put_varint(entries, entry.permissions);
    buffer_put_counted(entries, entry.scheme);
    buffer_put_counted(entries, entry.id);
}

void acl_put_number(struct buffer *entries, const char *scheme, uint32_t id, uint32_t permissions)
{
    char digits[10];
    size_t start = sizeof digits;
    for (; id > 0 || start == sizeof digits; id /= 10)
        digits[--start] = (char)('0' + id % 10);
    acl_put(entries, (struct acl_entry){permissions, slice_text(scheme),
                                        slice_of(digits + start, sizeof digits - start)});
}

bool acl_next(struct slice *entries, struct acl_entry *entry)
{
    struct reader reader = reader_of(*entries);
    entry->permissions = reader_bounded(&reader, UINT32_MAX);
    entry->scheme = reader_counted(&reader);
    entry->id = reader_counted(&reader);
    if (!reader.failed)
        *entries = reader.rest;
    return !reader.failed;
}

/* Appends `entry` unless it is already among those from `start` on. */
static void put_once(struct buffer *entries, size_t start, struct acl_entry entry)
{
    if (entries->length > start) {
        struct acl_entry old;
        struct slice rest = slice_of(entries->data + start, entries->length - start);
        while (acl_next(&rest, &old))
            if (old.permissions == entry.permissions && slice_equal(old.scheme, entry.scheme) &&
                slice_equal(old.id, entry.id))
                return;
    }
    acl_put(entries, entry);
}

bool acl_resolve(struct buffer *entries, struct slice asked, const struct caller *caller)
{
    size_t start = entries->length;
    size_t count = 0;
    struct acl_entry entry;
    while (acl_next(&asked, &entry)) {
        size_t before = count;
        if (slice_is(entry.scheme, "auth")) {
            struct acl_entry identity;
            for (struct slice rest = caller->identities; acl_next(&rest, &identity);) {
                identity.permissions = entry.permissions;
                if (scheme_authenticates(identity.scheme) && ++count <= LIMIT_ACL_ENTRIES)
                    put_once(entries, start, identity);
            }
        } else if (scheme_is_valid(entry)) {
            count++;
            put_once(entries, start, entry);
        }
        if (count == before || count > LIMIT_ACL_ENTRIES)
            return false;
    }
    return asked.length == 0 && count > 0 && entries->length - start <= LIMIT_ACL_BYTES;
}

bool acl_names_clients(struct slice entries)
{
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        if (scheme_is_for_clients(entry.scheme))
            return true;
    return false;
}

static void put_selected(struct buffer *to, struct slice entries, bool for_clients)
{
    for (struct acl_entry entry; acl_next(&entries, &entry);)
        if (scheme_is_for_clients(entry.scheme) == for_clients)
            acl_put(to, entry);
}

void acl_put_for_clients(struct buffer *to, struct slice entries)
{
    put_selected(to, entries, true);
}

void acl_put_without_clients(struct buffer *to, struct slice entries)
{
    put_selected(to, entries, false);
}

static const struct {
    char letter;
    uint32_t permission;
} letters[] = {{'c', PERMIT_CREATE},
               {'d', PERMIT_DELETE},
               {'r', PERMIT_READ},
               {'w', PERMIT_WRITE},
               {'a', PERMIT_ADMIN}};

void acl_format(struct buffer *text, struct slice entries)
{
    struct acl_entry entry;
    for (const char *comma = ""; acl_next(&entries, &entry); comma = ",") {
        buffer_printf(text, "%s%.*s:%.*s:", comma, SLICE_FORMAT(entry.scheme),
                      SLICE_FORMAT(entry.id));
        for (size_t i = 0; i < COUNT_OF(letters); i++)
            if (entry.permissions & letters[i].permission)
                buffer_printf(text, "%c", letters[i].letter);
    }
}

static bool parse_entry(struct buffer *entries, struct slice text, struct failure *failure)
{
    struct slice rest = text;
    struct acl_entry entry = {.scheme = slice_cut(&rest, ':')};
    const char *colon = rest.length > 0 ? memrchr(rest.data, ':', rest.length) : NULL;
    if (colon == NULL)
        return failure_set(failure, "\"%.*s\" is not scheme:id:permissions", SLICE_FORMAT(text));
    entry.id = slice_of(rest.data, (size_t)(colon - rest.data));
    for (const char *at = colon + 1; at < rest.data + rest.length; at++) {
        size_t i = 0;
        while (i < COUNT_OF(letters) && letters[i].letter != *at)
            i++;
        if (i == COUNT_OF(letters))
            return failure_set(failure, "\"%.*s\" has a permission that is not one of cdrwa",
                               SLICE_FORMAT(text));
        entry.permissions |= letters[i].permission;
    }
    if (!scheme_is_valid(entry))
        return failure_set(failure, "\"%.*s\" has an unknown scheme, or an id that does not fit it",
                           SLICE_FORMAT(text));
    acl_put(entries, entry);
    return true;
}

bool acl_parse(struct buffer *entries, struct slice text, struct failure *failure)
{
    if (text.length > LIMIT_ACL_BYTES)
        return failure_set(failure, "the ACL is longer than %d bytes", LIMIT_ACL_BYTES);
    size_t start = entries->length;
    while (text.length > 0) {
        struct slice entry = slice_trim(slice_cut(&text, ','));
        if (entry.length > 0 && !parse_entry(entries, entry, failure))
            return false;
    }
    return entries->length > start ||
           failure_set(failure, "the ACL is empty; it needs at least one scheme:id:permissions");
}
