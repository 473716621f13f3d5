#include "engine/base/failure.h"

#include <stdarg.h>
#include <stdio.h>

bool failure_set(struct failure *failure, const char *format, ...)
{
    /* Through a copy, so that the old message may be one of the arguments. */
    struct failure next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *failure = next;
    return false;
}
