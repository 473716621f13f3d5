/* Paths from the command line, which need not exist. */
#pragma once

#include <limits.h>

#include "engine/base/failure.h"

/* Makes `path` absolute, with symbolic links resolved as far as it exists. */
bool path_make_absolute(const char *path, char absolute[PATH_MAX], struct failure *failure);
