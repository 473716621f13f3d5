#include <stdlib.h>

#include "cluster/base/report.h"
#include "tools/cli/admin_client.h"
#include "tools/cli/command.h"

static json_t *request_for(const struct arguments *arguments)
{
    struct slice action = slice_text(arguments->operands[0]);
    const char *subject = arguments->operand_count > 2 ? arguments->operands[2] : NULL;
    if (slice_is(action, "step-down")) {
        if (subject != NULL)
            fail_usage(arguments, "unexpected argument '%s'", subject);
        return json_pack("{ss}", "command", "step-down");
    }
    bool adding = slice_is(action, "add");
    if (!adding && !slice_is(action, "remove"))
        fail_usage(arguments, "'%s' is not add, remove or step-down", action.data);
    json_t *request =
        json_pack("{ss ss}", "command", "members", adding ? "joining" : "leaving", subject);
    if (request == NULL || subject[strspn(subject, ", \t\r\n")] == '\0')
        fail_usage(arguments, "member %s needs %s after DIR", action.data,
                   adding ? "ID=HOST:PORT" : "an ID");
    return request;
}

static int run(const struct arguments *arguments)
{
    struct failure failure;
    const char *place = arguments->operands[1];
    json_t *reply = admin_ask(place, request_for(arguments), ADMIN_NO_DEADLINE, &failure);
    if (reply == NULL)
        fail("%s", failure.message);
    const json_t *warning = json_object_get(reply, "warning");
    if (json_string_length(warning) > 0)
        report(REPORT_WARNING, "%s", json_string_value(warning));
    json_decref(reply);
    return EXIT_SUCCESS;
}

const struct command member_command = {
    .name = "member",
    .usage = "(add DIR ID=HOST:PORT[:observer] | remove DIR ID | step-down DIR)",
    .summary = "Add or remove a member, or move the leadership",
    .details = "DIR is any member's mount, or the data directory of 'quorumfs serve'.\n"
               "Start a new voter before adding it: it gets its vote once it has caught up.\n"
               "Adding an id again changes its address, or makes it a voter or an observer.",
    .least_operands = 2,
    .most_operands = 3,
    .run = run,
};
