/* Why something could not be done, as one line for a person: the thing, the cause and the way out.
 * A function that can fail this way takes a `struct failure *` last, and returns false or NULL. */
#pragma once

#include <stdbool.h>

struct failure {
    char message[1024];
};

/* Sets the message, without the program's name or a newline. Returns false. */
bool failure_set(struct failure *failure, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
