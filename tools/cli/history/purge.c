#include <stdlib.h>

#include "tools/cli/admin_client.h"
#include "tools/cli/change_stream.h"
#include "tools/cli/command.h"

/* Returns whether the member is still at it. */
static bool ask(const char *place, const char *command)
{
    struct failure failure;
    json_t *reply =
        admin_ask(place, json_pack("{ss}", "command", command), ADMIN_NO_DEADLINE, &failure);
    if (reply == NULL)
        fail("%s", failure.message);
    bool purging = json_is_true(json_object_get(reply, "purging"));
    json_decref(reply);
    return purging;
}

static int run(const struct arguments *arguments)
{
    const char *place = arguments->operands[0];
    for (bool purging = ask(place, "purge"); purging; purging = ask(place, "purging"))
        pause_for_mount();
    return EXIT_SUCCESS;
}

const struct command purge_command = {
    .name = "purge",
    .usage = "DIR",
    .summary = "Delete this member's history; the tree stays as it is",
    .details =
        "DIR is a mount or a running member's data directory. It returns once no file of the\n"
        "member holds an earlier value. Each member has its own history, so run it on each.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
