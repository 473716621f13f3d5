#include "engine/base/slice.h"

#include <xxhash.h>

struct slice slice_cut(struct slice *rest, char separator)
{
    struct slice head = *rest;
    if (head.length == 0)
        return head;
    const char *found = memchr(head.data, separator, head.length);
    if (found != NULL)
        head.length = (size_t)(found - head.data);
    size_t taken = head.length + (found != NULL);
    *rest = slice_of(rest->data + taken, rest->length - taken);
    return head;
}

static bool is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

struct slice slice_trim(struct slice text)
{
    while (text.length > 0 && is_space(text.data[0]))
        text = slice_of(text.data + 1, text.length - 1);
    while (text.length > 0 && is_space(text.data[text.length - 1]))
        text.length--;
    return text;
}

bool slice_to_number(struct slice text, uint64_t most, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)text.data[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (text.length == 0 || value > most)
        return false;
    *number = value;
    return true;
}

uint64_t slice_hash(struct slice slice, uint64_t seed)
{
    return XXH3_64bits_withSeed(slice.data, slice.length, seed);
}
