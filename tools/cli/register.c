#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "cluster/base/report.h"
#include "cluster/base/text.h"
#include "engine/base/check.h"
#include "fs/names.h"
#include "tools/cli/change_stream.h"
#include "tools/cli/child.h"
#include "tools/cli/command.h"

struct registration {
    struct change_stream stream;
    struct buffer spelling; /* with the flag that makes it this process's */
    struct buffer value;
    pthread_mutex_t creating;
};

/* Returns 0 or an errno. */
static int create(const struct registration *registration)
{
    int fd = open(registration->spelling.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    int error = write_all(fd, buffer_slice(&registration->value));
    return close(fd) < 0 && error == 0 ? errno : error;
}

static void *keep_registered(void *context)
{
    struct registration *registration = context;
    const struct mounted_path *path = &registration->stream.path;
    for (int last_error = 0;;) {
        if (change_stream_next(&registration->stream).version >= 0)
            continue;
        pthread_mutex_lock(&registration->creating);
        int error = create(registration);
        pthread_mutex_unlock(&registration->creating);
        if (error != 0 && error != last_error)
            report(REPORT_WARNING, "cannot register %s%s again yet: %s", path->root, path->inside,
                   mount_error_text(error));
        last_error = error;
        change_stream_close(&registration->stream);
        pause_for_mount();
    }
    return NULL;
}

/* It would go a moment after this process anyway, but the next command may want the name. */
static void withdraw(struct registration *registration)
{
    pthread_mutex_lock(&registration->creating);
    unlink(registration->spelling.data); /* with its flag, this removes only our own */
}

static int run(const struct arguments *arguments)
{
    /* The thread uses it until the process has gone. */
    static struct registration registration = {.creating = PTHREAD_MUTEX_INITIALIZER};
    const char *given = arguments->operands[0];
    const char *data = arguments->operands[1];
    change_stream_open(&registration.stream, given, SCOPE_NODE);
    change_stream_pin(&registration.stream);
    const struct mounted_path *path = &registration.stream.path;
    if (strcmp(path->inside, "/") == 0)
        fail_usage(arguments, "%s is the mount point; name a file below it", given);
    struct name name;
    if (name_parse(slice_text(strrchr(path->inside, '/') + 1), false, &name) != 0 ||
        name.flags.set != 0)
        fail_usage(arguments, "give %s without flags: register keeps one fixed name", given);
    buffer_printf(&registration.spelling, "%s%s@ephemeral=%d", path->root, path->inside, getpid());
    if (data[0] != '\0')
        buffer_printf(&registration.value, "%s\n", data);

    int error = create(&registration);
    if (error != 0)
        fail("cannot register %s: %s", given, mount_error_text(error));
    pid_t child = child_start(arguments->child, NULL, NULL);
    pthread_t keeper;
    CHECK(pthread_create(&keeper, NULL, keep_registered, &registration) == 0);
    pthread_detach(keeper);
    int status = child_wait(child, 0);
    withdraw(&registration);
    exit_like(status);
}

const struct command register_command = {
    .name = "register",
    .usage = "PATH DATA -- CMD...",
    .summary = "Keep an ephemeral file for as long as a command runs",
    .details = "The file holds DATA and a newline. If the name is taken, CMD is not run.\n"
               "If the file goes, as when the session expires, CMD runs on and it is made again.",
    .least_operands = 2,
    .most_operands = 2,
    .ends_with_text = true,
    .child = CHILD_REQUIRED,
    .run = run,
};
