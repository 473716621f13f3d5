/* ACL text: whatever parses must print as text that parses to the same entries. */
#include "engine/acl.h"
#include "engine/base/check.h"
#include "tests/fuzz/lib/fuzz.h"

static void use(struct slice entries)
{
    /* The entries serve as a caller's identities too, so that they match. */
    struct caller caller = {.identities = entries};
    struct buffer resolved = {0};
    if (acl_resolve(&resolved, entries, &caller)) {
        struct acl acl = {.entries = buffer_slice(&resolved)};
        struct buffer edited = {0};
        struct ownership private = {0700, 1, 1};
        uint32_t bits = acl_put_ownership(&edited, &acl, private, true);
        acl = (struct acl){.entries = buffer_slice(&edited), .bits = bits};
        CHECK(acl_ownership(&acl, true).mode == private.mode);
        CHECK(!acl_allows(&acl, &(struct caller){0}, PERMIT_ALL));
        acl_allows_search(&acl, &caller);
        buffer_free(&edited);
    }
    buffer_free(&resolved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer entries = {0};
    struct buffer text = {0};
    struct buffer again = {0};
    struct failure failure;
    if (acl_parse(&entries, slice_of(data, size), &failure)) {
        acl_format(&text, buffer_slice(&entries));
        CHECK(acl_parse(&again, buffer_slice(&text), &failure));
        CHECK(slice_equal(buffer_slice(&entries), buffer_slice(&again)));
        use(buffer_slice(&entries));
    }
    buffer_free(&entries);
    buffer_free(&text);
    buffer_free(&again);
    return 0;
}
