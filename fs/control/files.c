/* The list of files, and those that are only a few lines. */
#include "fs/control/files.h"

#include <errno.h>
#include <inttypes.h>

#include "cluster/base/json.h"
#include "cluster/base/pressure.h"
#include "cluster/base/text.h"
#include "fs/control/protocol.h"
#include "fs/owners/fence.h"
#include "fs/owners/fence_report.h"
#include "fs/request.h"

static int open_state(struct control_handle *handle, struct call *call)
{
    (void)call;
    buffer_printf(&handle->content, "%s\n", service_role_name(handle->service->role));
    return 0;
}

static int open_status(struct control_handle *handle, struct call *call)
{
    json_t *status = handle->service->operations->status(handle->service);
    json_object_set_new(status, "fences", fence_report_status(call->fs, call->from.uid));
    json_put(&handle->content, status, JSON_INDENT(2));
    json_decref(status);
    return 0;
}

static int open_metrics(struct control_handle *handle, struct call *call)
{
    handle->service->operations->metrics(handle->service, &handle->content);
    fence_report_metrics(call->fs, &handle->content);
    accounts_metrics(call->fs, &handle->content);
    pressure_metrics(&handle->content);
    return 0;
}

static int open_lease(struct control_handle *handle, struct call *call)
{
    (void)call;
    struct service *service = handle->service;
    buffer_printf(&handle->content, "0x%" PRIx64 " %" PRIu64 " %" PRIu32 "\n", service->session,
                  service->operations->session_lease_ms(service), service->session_timeout_ms);
    return 0;
}

/* "pid=N" lifts that process's fence, and anything else the writer's own. */
static void write_unfence(struct control_handle *handle, struct call *call, struct slice data)
{
    (void)handle;
    struct slice text = data;
    struct slice line = text_next_line(&text);
    uint64_t pid = 0;
    int error = 0;
    if (!slice_is(slice_cut(&line, '='), "pid"))
        fence_lift(call->fs, call->from.pid, call->from.uid);
    else if (text.length == 0 && slice_to_number(line, INT32_MAX, &pid))
        error = fence_lift_from(call->fs, (pid_t)pid, call->from.pid, call->from.uid);
    else
        error = EINVAL;
    if (error != 0)
        call_reply(call, error);
    else
        call_reply_written(call, data.length);
}

const struct control_file *const control_files[] = {
    &(const struct control_file){.name = CONTROL_STATE_FILE, .mode = 0444, .open = open_state},
    &(const struct control_file){.name = CONTROL_STATUS, .mode = 0444, .open = open_status},
    &(const struct control_file){.name = "metrics", .mode = 0444, .open = open_metrics},
    &(const struct control_file){
        .name = CONTROL_LEASE, .mode = 0444, .keeps_session = true, .open = open_lease},
    &(const struct control_file){.name = "unfence", .mode = 0222, .write = write_unfence},
    &changes_file,
    &history_file,
    &stage_file,
    &txn_file,
    NULL,
};
