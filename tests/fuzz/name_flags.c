/* Any bytes as a spelling, and as a real name: every real name must be reachable, with flags too.
 */
#include "engine/base/check.h"
#include "fs/names.h"
#include "tests/fuzz/lib/fuzz.h"

static void check_spelling(struct slice spelling, bool in_root)
{
    struct name name;
    if (name_parse(spelling, in_root, &name) != 0)
        return;
    CHECK(name.real.data == spelling.data && name.real.length <= spelling.length);
    if (name.kind != NAME_NODE || name.flags.set != 0)
        return;
    /* Two plain spellings of one node would be two names for one inode. */
    struct buffer shown = {0};
    name_show(&shown, name.real, in_root);
    CHECK(slice_equal(buffer_slice(&shown), spelling));
    buffer_free(&shown);
}

static void check_real_name(struct slice real, bool in_root, const char *flags, uint32_t set)
{
    struct buffer spelling = {0};
    name_show(&spelling, real, in_root);
    buffer_put(&spelling, slice_text(flags));
    struct name name;
    CHECK(name_parse(buffer_slice(&spelling), in_root, &name) == 0);
    CHECK(name.kind == NAME_NODE && name.flags.set == set && slice_equal(name.real, real));
    buffer_free(&spelling);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = slice_of(data, size);
    for (int in_root = 0; in_root < 2 && size > 0; in_root++) {
        check_spelling(text, in_root);
        check_real_name(text, in_root, "", 0);
        check_real_name(text, in_root, "@version=7@ephemeral", NAME_VERSION | NAME_EPHEMERAL);
    }
    return 0;
}

void fuzz_make_seeds(void)
{
    const char *seeds[] = {"job@ephemeral=mount",
                           "t-@ephemeral=12@seq",
                           "t-@last",
                           "f@version=3",
                           "f@mzxid=0x1a",
                           "job@ephemral@seq",
                           "a@ttl=5@",
                           "box@container",
                           "f@dir",
                           ".data@version=0",
                           ".quorumfs@@"};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_add_seed(slice_text(seeds[i]));
}
