#include "fs/names.h"

#include <errno.h>

#include "engine/base/check.h"
#include "engine/limits.h"
#include "fs/virtual.h"

#define LIFE_FLAGS (NAME_EPHEMERAL | NAME_TTL | NAME_CONTAINER)

static const struct flag_word {
    const char *word;
    enum name_flag flag;
    bool bare;   /* may stand without a value */
    bool valued; /* may have "=VALUE" */
} flag_words[] = {
    {"ephemeral", NAME_EPHEMERAL, true, true},
    {"seq", NAME_SEQ, true, false},
    {"last", NAME_LAST, true, false},
    {"version", NAME_VERSION, false, true},
    {"ttl", NAME_TTL, false, true},
    {"container", NAME_CONTAINER, true, false},
    {"dir", NAME_DIR, true, false},
};

struct suffix {
    const struct flag_word *word;
    bool valued;
    struct slice value;
    struct slice before;
};

/* Does `text` end in a flag? Its value may still be bad. */
static bool find_suffix(struct slice text, struct suffix *suffix)
{
    const char *at = text.length > 0 ? memrchr(text.data, '@', text.length) : NULL;
    if (at == NULL)
        return false;
    suffix->before = slice_of(text.data, (size_t)(at - text.data));
    size_t length = text.length - suffix->before.length - 1;
    suffix->value = slice_of(at + 1, length);
    struct slice word = slice_cut(&suffix->value, '=');
    suffix->valued = word.length < length;
    for (size_t i = 0; i < COUNT_OF(flag_words); i++) {
        suffix->word = &flag_words[i];
        if (slice_is(word, suffix->word->word))
            return suffix->valued ? suffix->word->valued : suffix->word->bare;
    }
    return false;
}

static bool read_value(const struct suffix *suffix, struct name_flags *flags)
{
    uint64_t number = 0;
    if (suffix->word->flag == NAME_VERSION) {
        bool valid = slice_to_number(suffix->value, LIMIT_VERSION, &number);
        flags->version = (int32_t)number;
        return valid;
    }
    if (suffix->word->flag == NAME_TTL) {
        bool valid = slice_to_number(suffix->value, LIMIT_TTL_MS / 1000, &number);
        flags->ttl_ms = number * 1000;
        return valid && number > 0;
    }
    if (slice_is(suffix->value, "mount")) {
        flags->owner = NAME_OWNER_MOUNT;
        return true;
    }
    bool valid = slice_to_number(suffix->value, INT32_MAX, &number);
    flags->owner = (uint32_t)number;
    return valid && number > 0;
}

static enum name_kind kind_of(struct slice text, bool in_root)
{
    if (slice_is(text, NAME_OF_DATA))
        return NAME_DATA;
    return in_root && slice_is(text, VIRTUAL_DIRECTORY) ? NAME_VIRTUAL : NAME_NODE;
}

static bool ends_in_at(struct slice text)
{
    return text.length > 0 && text.data[text.length - 1] == '@';
}

/* "a@seq" is quoted as "a@seq@", so that one needs quoting in turn. "a@" is a name like any other.
 */
static bool needs_quoting(struct slice real, bool in_root)
{
    while (ends_in_at(real))
        real.length--;
    struct suffix suffix;
    return kind_of(real, in_root) != NAME_NODE || find_suffix(real, &suffix);
}

static bool flags_agree(const struct name *name)
{
    uint32_t set = name->flags.set;
    if (__builtin_popcount(set & LIFE_FLAGS) > 1)
        return false;
    if (name->kind != NAME_NODE)
        return set == 0 || (name->kind == NAME_DATA && set == NAME_VERSION);
    if (set & NAME_LAST)
        return !(set & (NAME_SEQ | NAME_VERSION | NAME_DIR));
    if (set & NAME_SEQ)
        return !(set & (NAME_VERSION | NAME_DIR));
    return name->real.length > 0 && (!(set & NAME_DIR) || set == NAME_DIR);
}

int name_parse(struct slice spelling, bool in_root, struct name *name)
{
    *name = (struct name){.real = spelling};
    struct suffix suffix;
    while (find_suffix(name->real, &suffix)) {
        if (name->flags.set & suffix.word->flag)
            return EINVAL;
        if (suffix.valued && !read_value(&suffix, &name->flags))
            return EINVAL;
        name->flags.set |= suffix.word->flag;
        name->real = suffix.before;
    }
    if (ends_in_at(name->real) && needs_quoting(name->real, in_root))
        name->real.length--;
    else if (!(name->flags.set & (NAME_SEQ | NAME_LAST)))
        name->kind = kind_of(name->real, in_root);
    return flags_agree(name) ? 0 : EINVAL;
}

void name_show(struct buffer *spelling, struct slice real, bool in_root)
{
    buffer_put(spelling, real);
    if (needs_quoting(real, in_root))
        buffer_put_u8(spelling, '@');
    *buffer_reserve(spelling, 1) = '\0';
}
