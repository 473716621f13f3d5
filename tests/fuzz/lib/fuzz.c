#include "tests/fuzz/lib/fuzz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "engine/base/buffer.h"
#include "engine/base/check.h"

int LLVMFuzzerInitialize(int *count, char ***words);

__attribute__((weak)) void fuzz_make_seeds(void)
{
}

void fuzz_add_seed(struct slice input)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/seed-%016" PRIx64, getenv("FUZZ_CORPUS"), slice_hash(input, 0));
    FILE *file = fopen(path.data, "w");
    CHECK(file != NULL);
    CHECK(input.length == 0 || fwrite(input.data, input.length, 1, file) == 1);
    CHECK(fclose(file) == 0);
    buffer_free(&path);
}

static void discard(enum report_level level, const char *line)
{
    (void)level;
    (void)line;
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count;
    (void)words;
    report_to(discard);
    if (getenv("FUZZ_CORPUS") != NULL)
        fuzz_make_seeds();
    return 0;
}
