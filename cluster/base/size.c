#include "cluster/base/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/base/slice.h"

#define MOST_BYTES 0x1p62

bool size_parse(const char *text, uint64_t *bytes, struct failure *failure)
{
    static const char prefixes[] = "KMGT";
    const char *digits = slice_trim(slice_text(text)).data;
    char *end;
    double number = strtod(digits, &end);
    bool decimal = end > digits && end == digits + strspn(digits, "0123456789.");
    struct slice unit = slice_trim(slice_text(end));
    const char *prefix = unit.length > 0 ? strchr(prefixes, toupper(unit.data[0])) : NULL;
    if (prefix != NULL) {
        number *= (double)((uint64_t)1 << 10 * (prefix - prefixes + 1));
        unit = slice_of(unit.data + 1, unit.length - 1);
    }
    const char *ending = prefix != NULL && unit.length == 2 ? "iB" : "B";
    if (!decimal || number > MOST_BYTES ||
        (unit.length > 0 && strncasecmp(unit.data, ending, unit.length) != 0))
        return failure_set(failure, "'%s' is not a size such as 500M or 2G", text);
    *bytes = (uint64_t)number;
    return true;
}
