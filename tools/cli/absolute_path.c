#include "tools/cli/absolute_path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool path_make_absolute(const char *path, char absolute[PATH_MAX], struct failure *failure)
{
    if (path[0] == '\0')
        return failure_set(failure, "a path cannot be empty");
    char head[PATH_MAX];
    if ((size_t)snprintf(head, sizeof head, "%s%s", path[0] == '/' ? "" : "./", path) >=
        sizeof head)
        return failure_set(failure, "%s: %s", path, strerror(ENAMETOOLONG));

    size_t length = strlen(head);
    char *tail = head + length;
    while (realpath(head[0] != '\0' ? head : "/", absolute) == NULL) {
        tail = strrchr(head, '/');
        if (tail == NULL)
            return failure_set(failure, "cannot find the current directory: %s", strerror(errno));
        *tail = '\0';
    }
    size_t used = strcmp(absolute, "/") == 0 && tail < head + length ? 0 : strlen(absolute);
    for (const char *name = tail + 1; name < head + length; name += strlen(name) + 1) {
        if (name[0] != '\0' && strcmp(name, ".") != 0)
            used += (size_t)snprintf(absolute + used, PATH_MAX - used, "/%s", name);
        if (used >= PATH_MAX)
            return failure_set(failure, "%s: %s", path, strerror(ENAMETOOLONG));
    }
    return true;
}
