#include "fs/names.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#include "engine/base/check.h"
#include "engine/limits.h"
#include "fs/control/file.h"

#define LIFE_FLAGS (NAME_EPHEMERAL | NAME_TTL | NAME_CONTAINER)
#define NO_SLIPS (-1) /* too many honest names are close to a short word */
#define LONGEST_SLIP 12

static const struct flag_word {
    const char *word;
    enum name_flag flag;
    bool bare;   /* may stand without a value */
    bool valued; /* may have "=VALUE" */
    int slips;   /* a word within this many typing mistakes of it is taken for a misspelling */
} flag_words[] = {
    {"ephemeral", NAME_EPHEMERAL, true, true, 3},  {"seq", NAME_SEQ, true, false, NO_SLIPS},
    {"last", NAME_LAST, true, false, NO_SLIPS},    {"version", NAME_VERSION, false, true, 1},
    {"mzxid", NAME_VERSION, false, true, 1},       {"ttl", NAME_TTL, false, true, NO_SLIPS},
    {"container", NAME_CONTAINER, true, false, 1}, {"dir", NAME_DIR, true, false, NO_SLIPS},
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

/* As user.zk.mzxid shows it, in hex after "0x", or else in decimal. */
static bool read_zxid(struct slice text, uint64_t *zxid)
{
    if (!slice_starts_with(text, slice_text("0x")))
        return slice_to_number(text, INT64_MAX, zxid);
    for (size_t i = 2; i < text.length; i++) {
        int digit = tolower((uint8_t)text.data[i]);
        if (!isxdigit(digit) || *zxid > INT64_MAX / 16)
            return false;
        *zxid = *zxid * 16 + (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return text.length > 2;
}

static bool read_value(const struct suffix *suffix, struct name_flags *flags)
{
    uint64_t number = 0;
    if (suffix->word->flag == NAME_VERSION) {
        flags->by_mzxid = strcmp(suffix->word->word, "mzxid") == 0;
        bool valid = flags->by_mzxid ? read_zxid(suffix->value, &number)
                                     : slice_to_number(suffix->value, LIMIT_VERSION, &number);
        flags->version = (int64_t)number;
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
    return in_root && slice_is(text, CONTROL_DIRECTORY) ? NAME_CONTROL : NAME_NODE;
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

/* How many letters were added, dropped, changed or swapped with the next. Case does not count. */
static int count_slips(struct slice typed, struct slice word)
{
    int slips[LONGEST_SLIP + 1][LONGEST_SLIP + 1]; /* between the beginnings of those lengths */
    char lower[LONGEST_SLIP];
    for (size_t i = 0; i < typed.length; i++)
        lower[i] = (char)tolower((uint8_t)typed.data[i]);
    for (size_t i = 0; i <= typed.length; i++) {
        for (size_t j = 0; j <= word.length; j++) {
            int least = (int)(i + j);
            if (i > 0 && j > 0)
                least = MIN(MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
                            slips[i - 1][j - 1] + (lower[i - 1] != word.data[j - 1]));
            if (i > 1 && j > 1 && lower[i - 1] == word.data[j - 2] &&
                lower[i - 2] == word.data[j - 1])
                least = MIN(least, slips[i - 2][j - 2] + 1);
            slips[i][j] = least;
        }
    }
    return slips[typed.length][word.length];
}

static bool nearly_is_flag(struct slice typed)
{
    /* As in root@container1 and root@containerd, which name hosts. */
    struct slice host = slice_text("container");
    if (typed.length > LONGEST_SLIP ||
        (typed.length > host.length && slice_starts_with(typed, host) &&
         isalnum((uint8_t)typed.data[host.length])))
        return false;
    for (size_t i = 0; i < COUNT_OF(flag_words); i++) {
        if (count_slips(typed, slice_text(flag_words[i].word)) <= flag_words[i].slips)
            return true;
    }
    return false;
}

/* `job@ephemral` would be a lock that never ends. `text` is a spelling without its flags. */
static bool is_misspelt(struct slice text)
{
    if (ends_in_at(text))
        return false;
    for (slice_cut(&text, '@'); text.length > 0;) {
        struct slice part = slice_cut(&text, '@');
        bool plain_word = slice_is(part, "version"); /* as in package@version */
        if (!plain_word && nearly_is_flag(slice_cut(&part, '=')))
            return true;
    }
    return false;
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
    name->misspelt = is_misspelt(name->real);
    if (ends_in_at(name->real) && needs_quoting(name->real, in_root))
        name->real.length--;
    else if (!(name->flags.set & (NAME_SEQ | NAME_LAST)))
        name->kind = kind_of(name->real, in_root);
    return flags_agree(name) ? 0 : EINVAL;
}

void name_guard_op(const struct name_flags *flags, struct op *op)
{
    if (!(flags->set & NAME_VERSION))
        return;
    op->flags |= OP_VERSIONED | (flags->by_mzxid ? OP_BY_MZXID : 0);
    op->version = flags->version;
}

void name_show(struct buffer *spelling, struct slice real, bool in_root)
{
    buffer_put(spelling, real);
    if (needs_quoting(real, in_root))
        buffer_put_u8(spelling, '@');
    *buffer_reserve(spelling, 1) = '\0';
}
