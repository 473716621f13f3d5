/* one_filesystem A B DIR WORKERS ROUNDS [PORT-ADDRESS]
 * Makes a change below the mount A, and at once a call below the mount B whose outcome depends on
 * that change. Each case has WORKERS processes, which run ROUNDS rounds each in a new directory
 * below DIR. With PORT-ADDRESS the changes go through that ZooKeeper port, and the cases that
 * ZooKeeper has no call for are left out. Exits 1, naming the step, if any answer was wrong. */
#define THREADED
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#include "engine/base/check.h"

#define NOBODY 65534
#define SESSION_TIMEOUT_MS 30000
#define TEXT_BYTES 256
#define WRONG EBADMSG /* the call worked, and gave another answer than the step names */

/* Steps are "VERB PATH [ARGUMENT]", joined by semicolons. One that must fail ends in "!ERRNO". */
static const struct {
    const char *before; /* on A */
    const char *looks;  /* on B, so that its kernel knows the old state */
    const char *change; /* on A, or through the port */
    const char *call;   /* on B */
    const char *result; /* on B, and then on A */
} cases[] = {
#define SWAP "mv d old; mv new d"
    {"write f aaaa", "holds f aaaa", "write f bbbb", "patch f X", "holds f Xbbb"},
    {"mkdir old; mkdir new; ln d old; ln e new", "absent d/f", "mv e d", "write d/f x",
     "holds new/f x; absent old/f"},
    {"mkdir d; mkdir new", "absent d/f", SWAP, "write d/f x", "holds d/f x; absent old/f"},
    {"mkdir d; mkdir new; write d/f a; write new/f b", "holds d/f a", SWAP, "rm d/f",
     "absent d/f; holds old/f a"},
    {"mkdir d; mkdir new; mkdir new/L", "absent d/L", SWAP, "mkdir d/L !EEXIST", "absent old/L"},
    {"mkdir d", "absent d/f", "rmdir d; mkdir d", "write d/f x", "holds d/f x"},
    {"mkdir d", "absent d/f", "mv d e", "write d/f x !ENOENT", "absent e/f"},
    {"mkdir L", "lists L 0", "rmdir L", "mkdir L", "lists L 0"},
    {"mkdir L@ephemeral", "lists L 0", "rmdir L", "mkdir L@ephemeral", "lists L 0"},
    {"write L a", "holds L a", "rm L", "exclusive L b", "holds L b"},
    {"", "absent f", "write f a", "rm f", "absent f"},
    {"", "absent d", "mkdir d", "rmdir d", "absent d"},
    {"", "absent f", "write f a", "mv f g", "absent f; holds g a"},
    {"", "absent f", "write f a", "chmod f 600", "mode f 600"},
    {"", "absent d", "mkdir d", "write d/f x", "holds d/f x"},
    {"", "absent f", "create f a", "write f@version=0 b", "holds f b"},
    {"write f a; write g b", "holds f a", "mv g f", "chmod f 600", "mode f 600; holds f b"},
    {"write f a", "holds f a", "rm f; mkdir f", "write f/g x", "holds f/g x"},

    {"", "absent f", "write f a", "exclusive f b !EEXIST", "holds f a"},
    {"create f", "holds f", "write f b", "write f@version=1 c", "holds f c"},
    {"create f", "holds f", "write f b", "write f@version=0 c !EBUSY", "holds f b"},
    {"", "absent f", "write f a", "append f b", "holds f ab"},
    {"write f a", "holds f a", "mv f g; write f b", "append f c", "holds f bc; holds g a"},
    {"write f a", "holds f a", "mv f g", "write f b", "holds f b; holds g a"},
    {"write f a", "holds f a", "write f bbbb", "truncate f 2", "holds f bb"},
    {"write f", "holds f", "write f bbbb", "write f", "holds f"},
    {"write f a", "holds f a", "write f bbbb", "write f", "holds f"},
    {"write f a", "mode f 666", "chown f 7", "chmod f 600", "mode f 600; owner f 7"},

    /* Reads, and calls on a descriptor, which come with no lookup. */
    {"write f a", "holds f a", "write f bb", "holds f bb", ""},
    {"create f", "version f 0", "write f bb", "version f 1", ""},
    {"ln d old; ln e new", "target d old", "mv e d", "target d new", ""},
    {"write f a", "open f", "write f bb", "fstat f 2", ""},
    {"write f a", "open f; pread f a", "write f bb", "pread f bb", ""},
    {"create f", "open f", "write f bb", "fgetxattr f 1", ""},
    {"write f aaaa", "open f", "write f bbbb", "pwrite f X", "holds f Xbbb"},
    {"mkdir d", "open d", "write d/f a", "getdents d 1", ""},
    {"mkdir d; write d/f a", "open d; enter f", "chmod d 700", "enter f !EACCES", ""},
};

struct step {
    const char *verb;
    const char *name;
    const char *argument;
    char path[PATH_MAX];
};

static const char *mount_a;
static const char *mount_b;
static zhandle_t *port;
static char directory[TEXT_BYTES]; /* of this round, from the root of the tree */
static int kept = -1;              /* by the step `open` */

static int compare(const char *expected, char *found, ssize_t length)
{
    if (length < 0)
        return errno;
    found[length] = '\0';
    if (strcmp(expected, found) == 0)
        return 0;
    fprintf(stderr, "found '%s' in ", found);
    return WRONG;
}

static int compare_number(const char *expected, const char *format_letter, long number)
{
    char found[TEXT_BYTES];
    return compare(expected, found,
                   *format_letter == 'o' ? snprintf(found, sizeof found, "%lo", number)
                                         : snprintf(found, sizeof found, "%ld", number));
}

static int outcome(long status)
{
    return status < 0 ? errno : 0;
}

/* Writes the text, and closes the file. */
static int write_to(int file, const char *text)
{
    if (file < 0)
        return errno;
    int error = outcome(pwrite(file, text, strlen(text), 0));
    return close(file) != 0 && error == 0 ? errno : error;
}

static int read_from(int file, const char *expected)
{
    char found[TEXT_BYTES];
    return file < 0 ? errno : compare(expected, found, pread(file, found, sizeof found - 1, 0));
}

/* Closes the file. */
static int count_entries(int file, const char *expected)
{
    DIR *listing = file >= 0 ? fdopendir(file) : NULL;
    if (listing == NULL)
        return errno;
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return compare_number(expected, "d", count);
}

static bool is(const struct step *step, const char *verb)
{
    return strcmp(step->verb, verb) == 0;
}

static int call_on_descriptor(const struct step *step)
{
    char found[TEXT_BYTES];
    struct stat facts;
    if (is(step, "fstat"))
        return fstat(kept, &facts) ? errno : compare_number(step->argument, "d", facts.st_size);
    if (is(step, "pread"))
        return read_from(kept, step->argument);
    if (is(step, "pwrite"))
        return write_to(dup(kept), step->argument);
    if (is(step, "getdents"))
        return count_entries(dup(kept), step->argument);
    if (is(step, "fgetxattr"))
        return compare(step->argument, found,
                       fgetxattr(kept, "user.zk.version", found, sizeof found - 1));
    CHECK(is(step, "enter"));
    setfsuid(NOBODY);
    int error = outcome(fstatat(kept, step->name, &facts, 0));
    setfsuid(0);
    return error;
}

static int look(const struct step *step)
{
    const char *path = step->path;
    const char *expected = step->argument;
    char found[TEXT_BYTES];
    struct stat facts;
    if (is(step, "absent"))
        return lstat(path, &facts) == 0 ? WRONG : errno == ENOENT ? 0 : errno;
    if (is(step, "mode"))
        return stat(path, &facts) ? errno : compare_number(expected, "o", facts.st_mode & 07777);
    if (is(step, "owner"))
        return stat(path, &facts) ? errno : compare_number(expected, "d", facts.st_uid);
    if (is(step, "target"))
        return compare(expected, found, readlink(path, found, sizeof found - 1));
    if (is(step, "version"))
        return compare(expected, found, getxattr(path, "user.zk.version", found, sizeof found - 1));
    if (is(step, "lists"))
        return count_entries(open(path, O_RDONLY), expected);
    if (is(step, "open"))
        return outcome(kept = open(path, *step->name == 'd' ? O_RDONLY : O_RDWR));
    if (!is(step, "holds"))
        return call_on_descriptor(step);
    int file = open(path, O_RDONLY);
    int error = read_from(file, expected);
    if (file >= 0)
        close(file);
    return error;
}

static int call(const struct step *step, const char *mount)
{
    const char *path = step->path;
    const char *argument = step->argument;
    char other[PATH_MAX];
    snprintf(other, sizeof other, "%s%s/%s", mount, directory, argument);
    if (is(step, "write"))
        return write_to(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666), argument);
    /* For the cases that count versions. A busy machine can put 100 ms between an open and its
     * write, and the file then appears empty first. Only the port gives it a value. */
    if (is(step, "create"))
        return outcome(mknod(path, S_IFREG | 0666, 0));
    if (is(step, "exclusive"))
        return write_to(open(path, O_WRONLY | O_CREAT | O_EXCL, 0666), argument);
    if (is(step, "append"))
        return write_to(open(path, O_WRONLY | O_CREAT | O_APPEND, 0666), argument);
    if (is(step, "patch"))
        return write_to(open(path, O_WRONLY), argument);
    if (is(step, "truncate"))
        return outcome(truncate(path, strtol(argument, NULL, 10)));
    if (is(step, "mkdir"))
        return outcome(mkdir(path, 0777));
    if (is(step, "rmdir"))
        return outcome(rmdir(path));
    if (is(step, "rm"))
        return outcome(unlink(path));
    if (is(step, "mv"))
        return outcome(rename(path, other));
    if (is(step, "ln"))
        return outcome(symlink(argument, path));
    if (is(step, "chmod"))
        return outcome(chmod(path, (mode_t)strtol(argument, NULL, 8)));
    if (is(step, "chown"))
        return outcome(chown(path, (uid_t)strtol(argument, NULL, 10), (gid_t)-1));
    return look(step);
}

static bool port_can(const char *steps)
{
    return strstr(steps, "mv ") == NULL && strstr(steps, "ch") == NULL;
}

static int call_port(const struct step *step)
{
    const char *data = is(step, "write") || is(step, "create") ? step->argument : NULL;
    int length = data != NULL ? (int)strlen(data) : -1;
    int code = data != NULL        ? zoo_set(port, step->path, data, length, -1)
               : is(step, "mkdir") ? ZNONODE
                                   : zoo_delete(port, step->path, -1);
    if (code == ZNONODE)
        code = zoo_create(port, step->path, data, length, &ZOO_OPEN_ACL_UNSAFE, 0, NULL, 0);
    if (code != ZOK)
        fprintf(stderr, "%s in ", zerror(code));
    return code == ZOK ? 0 : WRONG;
}

/* With no `mount`, the steps go through the port. */
static bool run(const char *mount, const char *steps)
{
    char copy[TEXT_BYTES];
    snprintf(copy, sizeof copy, "%s", steps);
    char *rest = *copy != '\0' ? copy : NULL;
    for (char *words; (words = strsep(&rest, ";")) != NULL;) {
        char *expected = words;
        words = strsep(&expected, "!") + strspn(words, " ");
        struct step step = {.verb = strsep(&words, " ")};
        step.name = strsep(&words, " ");
        step.argument = words != NULL ? strsep(&words, " ") : "";
        snprintf(step.path, sizeof step.path, "%s%s/%s", mount ? mount : "", directory, step.name);
        int error = mount != NULL ? call(&step, mount) : call_port(&step);
        const char *got = error != 0 ? strerrorname_np(error) : "success";
        if (strcmp(got, expected != NULL ? expected : "success") != 0) {
            fprintf(stderr, "%s %s of \"%s\": %s\n", step.verb, step.path, steps, got);
            return false;
        }
    }
    return true;
}

static bool run_round(size_t index, const char *home, long round)
{
    char first[TEXT_BYTES];
    snprintf(directory, sizeof directory, "%s", home);
    snprintf(first, sizeof first, "mkdir %ld", round);
    bool made = run(mount_a, first);
    CHECK(snprintf(directory, sizeof directory, "%s/%ld", home, round) < (int)sizeof directory);
    bool right = made && run(mount_a, cases[index].before) && run(mount_b, cases[index].looks) &&
                 run(port != NULL ? NULL : mount_a, cases[index].change) &&
                 run(mount_b, cases[index].call);
    if (kept >= 0)
        close(kept);
    kept = -1;
    return right && run(mount_b, cases[index].result) && run(mount_a, cases[index].result);
}

static int work(size_t index, const char *home, long rounds, const char *address)
{
    if (address != NULL) {
        zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
        port = zookeeper_init(address, NULL, SESSION_TIMEOUT_MS, NULL, NULL, 0);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", mount_a, home);
    CHECK(mkdir(path, 0777) == 0);
    long wrong = 0;
    for (long round = 0; round < rounds; round++)
        wrong += !run_round(index, home, round);
    if (port != NULL)
        zookeeper_close(port);
    return wrong > 0;
}

int main(int count, char **arguments)
{
    CHECK(count == 6 || count == 7);
    mount_a = arguments[1];
    mount_b = arguments[2];
    long workers = strtol(arguments[4], NULL, 10);
    long rounds = strtol(arguments[5], NULL, 10);
    const char *address = arguments[6];
    umask(0);
    size_t tried = 0;
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        bool needs_root = strstr(cases[index].call, "enter") != NULL;
        if ((address != NULL && !port_can(cases[index].change)) || (needs_root && geteuid() != 0))
            continue;
        tried++;
        for (long worker = 0; worker < workers; worker++) {
            char home[TEXT_BYTES];
            snprintf(home, sizeof home, "/%s/%zu.%ld", arguments[3], index, worker);
            pid_t child = fork();
            CHECK(child >= 0);
            if (child == 0)
                return work(index, home, rounds, address);
        }
    }
    int failed = 0;
    for (int status = 0; wait(&status) > 0;)
        failed += status != 0;
    printf("%zu cases, %ld times each: %d workers got a wrong answer\n", tried, workers * rounds,
           failed);
    return failed > 0;
}
