#include <stdlib.h>

#include "tools/cli/command.h"
#include "tools/cli/key_file.h"

static int run(const struct arguments *arguments)
{
    struct failure failure;
    if (!key_file_create(arguments->operands[0], &failure))
        fail("%s", failure.message);
    return EXIT_SUCCESS;
}

const struct command keygen_command = {
    .name = "keygen",
    .usage = "FILE",
    .summary = "Make the secret that a cluster's members share",
    .details = "Copy FILE to every member, and name it there with --key.\n"
               "Whoever has it can read and change the whole tree.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
