#include "fs/owners/shell_text.h"

#define DEEPEST_NESTING 32

static bool has(struct slice text, char letter)
{
    return memchr(text.data, letter, text.length) != NULL;
}

static bool is_one_of(char letter, const char *letters)
{
    return has(slice_text(letters), letter);
}

bool shell_text_find(struct slice arguments, struct slice *text)
{
    bool given = false;
    while (arguments.length > 0 && is_one_of(arguments.data[0], "-+")) {
        struct slice option = slice_cut(&arguments, '\0');
        if (slice_starts_with(option, slice_text("--")))
            continue;
        given |= has(option, 'c');
        if (has(option, 'o') || has(option, 'O'))
            slice_cut(&arguments, '\0'); /* as in -o pipefail */
    }
    *text = slice_cut(&arguments, '\0');
    return given;
}

/* What closes the quote or substitution that opens at `at`, or 0. `within` closes the one around.
 */
static char closer_of(struct slice word, size_t at, char within)
{
    char letter = word.data[at];
    bool after_dollar = at > 0 && word.data[at - 1] == '$';
    if (letter == '(' && (after_dollar || within == ')'))
        return ')';
    if (letter == '{' && after_dollar)
        return '}';
    if (letter == '"' || letter == '`' || (letter == '\'' && within != '"'))
        return letter;
    return 0;
}

/* The & and | of `2>&1` and `>|` belong to a word. */
static bool ends_word(struct slice word, size_t at)
{
    bool redirects = at > 0 && is_one_of(word.data[at - 1], "<>");
    return is_one_of(word.data[at], redirects ? " \t\n;()" : " \t\n;()&|");
}

static size_t word_length(struct slice text)
{
    char closers[DEEPEST_NESTING + 1] = {0};
    size_t depth = 0;
    for (size_t at = 0; at < text.length; at++) {
        char within = closers[depth];
        if (depth > 0 && text.data[at] == within)
            depth--;
        else if (within == '\'')
            continue;
        else if (text.data[at] == '\\')
            at++;
        else if (closer_of(text, at, within) != 0 && depth < DEEPEST_NESTING)
            closers[++depth] = closer_of(text, at, within);
        else if (depth == 0 && ends_word(text, at))
            return at;
    }
    return text.length;
}

bool shell_text_is_simple(struct slice text, struct slice *name)
{
    bool begun = false;
    bool ended = false;
    *name = slice_text("");
    while (text.length > 0) {
        size_t length = word_length(text);
        if (text.data[0] == '#') {
            slice_cut(&text, '\n');
            ended = begun;
            continue;
        }
        if (length == 0 ? is_one_of(text.data[0], "()&|") : ended)
            return false;
        ended |= begun && is_one_of(text.data[0], ";\n");
        begun |= length > 0;
        if (name->length == 0 && !has(slice_of(text.data, length), '='))
            *name = slice_of(text.data, length);
        length += length == 0;
        text = slice_of(text.data + length, text.length - length);
    }
    return true;
}
