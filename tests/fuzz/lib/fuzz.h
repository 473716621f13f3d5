/* A fuzzer is a file tests/fuzz/NAME.c that defines LLVMFuzzerTestOneInput. It is linked with the
 * whole product, and the daemon's log is silenced. It starts from the files in
 * tests/fuzz/seeds/NAME/ and from what its fuzz_make_seeds makes. Both are optional. */
#pragma once

#include "engine/base/slice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For binary formats: make seeds with the product's own encoder, and pass each to fuzz_add_seed. */
void fuzz_make_seeds(void);
void fuzz_add_seed(struct slice input);
