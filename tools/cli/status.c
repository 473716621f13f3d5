#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/clock.h"
#include "cluster/base/text.h"
#include "fs/control/file.h"
#include "fs/control/protocol.h"
#include "tools/cli/admin_client.h"
#include "tools/cli/command.h"
#include "tools/cli/mount_table.h"
#include "tools/cli/status_table.h"

#define ANSWER_MS 3000
#define RETRY_US 10000
#define STATUS_LIMIT (1024 * 1024)

static json_t *read_from_mount(const struct mount_entry *mount, struct failure *failure)
{
    struct buffer path = {0};
    struct buffer text = {0};
    buffer_printf(&path, "%s/" CONTROL_DIRECTORY "/" CONTROL_STATUS, mount->root);
    json_t *status = NULL;
    if (text_read(path.data, STATUS_LIMIT, &text, failure)) {
        status = json_loadb(text.data, text.length, 0, NULL);
        if (status == NULL)
            failure_set(failure, "%s is not JSON", path.data);
    }
    buffer_free(&text);
    buffer_free(&path);
    return status;
}

/* The daemon tells its owner more than the mount shows to everyone. Only the mount has fences. */
static json_t *fetch(const char *place, struct failure *failure)
{
    json_t *status = admin_ask(place, json_pack("{ss}", "command", "status"), ANSWER_MS, failure);
    struct mount_entry mount;
    struct failure unused;
    if ((status == NULL && errno != EACCES && errno != ENOENT) ||
        !mount_table_find(place, &mount, &unused))
        return status;
    if (status == NULL)
        return read_from_mount(&mount, failure);
    json_t *of_mount = read_from_mount(&mount, &unused);
    json_object_set(status, "fences", json_object_get(of_mount, "fences"));
    json_decref(of_mount);
    return status;
}

static int run(const struct arguments *arguments)
{
    uint64_t wait_ms = (uint64_t)option_seconds_as_ms(arguments, "wait", 0);
    uint64_t deadline_ms = clock_monotonic_ms() + wait_ms;
    struct failure failure;
    json_t *status = fetch(arguments->operands[0], &failure);
    while (!status_has_quorum(status) && clock_monotonic_ms() < deadline_ms) {
        json_decref(status);
        usleep(RETRY_US);
        status = fetch(arguments->operands[0], &failure);
    }
    if (status == NULL)
        fail("%s", failure.message);
    if (option_text(arguments, "json") != NULL) {
        json_dumpf(status, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        status_print(status);
    }
    bool healthy = status_has_quorum(status);
    json_decref(status);
    return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
    .name = "status",
    .usage = "DIR [--json] [--wait SECONDS]",
    .summary = "Show who leads, who lags, who holds which lock, and who is fenced",
    .details = "DIR is a mount, or the data directory of 'quorumfs serve'.\n"
               "It exits with 0 if that member is part of a quorum, and otherwise with 1.",
    .options =
        (const struct command_option[]){
            {"json", 0, NULL, "print JSON"},
            {"wait", 'w', "SECONDS", "wait this long for a quorum"},
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
