#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "cluster/store/directory.h"
#include "engine/path.h"
#include "engine/stage.h"
#include "fs/names.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"
#include "tools/cli/push/delta.h"

#define NODES_PER_UPDATE 1000 /* of the progress line */

struct reading {
    struct pairs pairs;
    struct buffer path; /* of the local file that is being read, for messages */
    struct buffer value;
    uint64_t count;
};

static _Noreturn void refuse(const struct reading *reading, const char *why)
{
    fail("%s: %s; nothing was changed", reading->path.data, why);
}

static void require(const struct reading *reading, bool succeeded)
{
    if (!succeeded)
        refuse(reading, strerror(errno));
}

/* `follow` is 0 or O_NOFOLLOW. */
static void read_value(struct reading *reading, int directory, const char *name, int follow)
{
    int file = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC | follow);
    require(reading, file >= 0);
    errno = read_all(file, LIMIT_DATA_BYTES, &reading->value);
    if (errno == EFBIG || reading->value.length > LIMIT_DATA_BYTES)
        refuse(reading, "a file holds at most 1 MiB");
    require(reading, errno == 0);
    close(file);
}

static void read_link(struct reading *reading, int directory, const char *name)
{
    ssize_t length =
        readlinkat(directory, name, buffer_reserve(&reading->value, PATH_MAX), PATH_MAX);
    require(reading, length >= 0);
    reading->value.length = (size_t)length;
}

static struct subtree_node describe(const struct stat *status, struct slice value)
{
    struct subtree_node node = {
        .data = value,
        .acl = slice_text(""),
        .type = S_ISDIR(status->st_mode)   ? NODE_DIRECTORY
                : S_ISLNK(status->st_mode) ? NODE_LINK
                                           : NODE_FILE,
        .ownership.mode = status->st_mode & 07777,
        .modified = status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000,
    };
    /* The node will be the caller's, and setuid and setgid do not pass to another owner. */
    if (node.type == NODE_FILE && (status->st_uid != geteuid() || status->st_gid != getegid()))
        node.ownership.mode &= ~(uint32_t)(S_ISUID | S_ISGID);
    return node;
}

static void read_node(struct reading *reading, struct pair *pair, int directory, const char *name);

/* Names are spelled as on the mount, which is also how `pull` writes them. */
static void read_entry(struct reading *reading, struct pair *parent, int directory,
                       const char *spelling)
{
    struct pairs *pairs = &reading->pairs;
    struct name name;
    bool in_root = parent->parent == NULL && pairs->real.length == 1;
    if (name_parse(slice_text(spelling), in_root, &name) != 0 || name.kind != NAME_NODE ||
        name.flags.set != 0 || (name.misspelt && pairs_find(pairs, parent, name.real) == NULL))
        refuse(reading, "that name means something else on the mount; end it with @");
    if (path_check_name(name.real) != ERROR_NONE)
        refuse(reading, "names are UTF-8, without control characters or emoji");
    struct pair *pair = pairs_child(pairs, parent, name.real);
    if (pair != NULL && pair->wanted != NULL)
        refuse(reading, "another name in its directory means the same node");
    if (pair != NULL)
        read_node(reading, pair, directory, spelling);
}

static void read_directory(struct reading *reading, struct pair *pair, int directory,
                           const struct stat *status)
{
    struct buffer names = {0};
    struct stat own;
    require(reading, directory >= 0);
    errno = -directory_list(directory, ".", &names);
    require(reading, errno == 0);
    if (fstatat(directory, NAME_OF_DATA, &own, AT_SYMLINK_NOFOLLOW) == 0) {
        if (!S_ISREG(own.st_mode))
            refuse(reading, "its " NAME_OF_DATA " must be a plain file");
        read_value(reading, directory, NAME_OF_DATA, O_NOFOLLOW);
    }
    struct subtree_node node = describe(status, buffer_slice(&reading->value));
    pairs_want(&reading->pairs, pair, &node);
    size_t length = reading->path.length;
    for (struct slice rest = buffer_slice(&names); rest.length > 0;) {
        const char *name = slice_cut(&rest, '\0').data;
        reading->path.length = length;
        buffer_printf(&reading->path, "/%s", name);
        if (strcmp(name, NAME_OF_DATA) != 0)
            read_entry(reading, pair, directory, name);
    }
    buffer_free(&names);
    close(directory);
}

/* Only SOURCE itself is followed if it is a link. */
static void read_node(struct reading *reading, struct pair *pair, int directory, const char *name)
{
    struct stat status;
    int follow = pair->parent == NULL ? 0 : O_NOFOLLOW;
    require(reading, fstatat(directory, name, &status, follow ? AT_SYMLINK_NOFOLLOW : 0) == 0);
    if (++reading->count % NODES_PER_UPDATE == 0)
        progress_count_nodes("comparing", reading->count);
    if (reading->count > LIMIT_STAGED_OPS)
        refuse(reading, "there are too many files for one step");
    reading->value.length = 0;
    if (S_ISDIR(status.st_mode)) {
        read_directory(reading, pair,
                       openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | follow),
                       &status);
        return;
    }
    if (S_ISLNK(status.st_mode))
        read_link(reading, directory, name);
    else if (S_ISREG(status.st_mode))
        read_value(reading, directory, name, follow);
    else
        refuse(reading, "the tree holds only files, directories and links");
    struct subtree_node node = describe(&status, buffer_slice(&reading->value));
    pairs_want(&reading->pairs, pair, &node);
}

/* A slip of the hand must not put a file in the place of a tree, or the reverse. */
static void check_top(const struct pair *top, const char *source, const char *path)
{
    if (top->present == NULL)
        return;
    if (top->present->type == NODE_LINK)
        fail("%s is a link; name what it leads to, or remove it first", path);
    if (top->present->type != NODE_BLANK && is_directory(top->present) != is_directory(top->wanted))
        fail("only one of %s and %s is a directory; PATH is the copy itself", source, path);
}

static int run(const struct arguments *arguments)
{
    static struct reading reading;
    static struct delta delta = {.pairs = &reading.pairs};
    const char *source = arguments->operands[0];
    const char *path = arguments->operands[1];
    pairs_read_present(&reading.pairs, path);
    buffer_printf(&reading.path, "%s", source);
    read_node(&reading, &reading.pairs.top, AT_FDCWD, source);
    progress_end();
    check_top(&reading.pairs.top, source, path);
    delta.deletes = option_text(arguments, "delete") != NULL;
    delta.times = option_text(arguments, "times") != NULL;
    return delta_carry_out(&delta, option_text(arguments, "dry-run") != NULL);
}

const struct command push_command = {
    .name = "push",
    .usage = "SOURCE PATH [--delete] [--times] [-n]",
    .summary = "Make PATH hold what a local file or directory holds, in one step",
    .details = "Only what differs is written, with links, modes and times, and all at one zxid,\n"
               "which is printed. If anything fails, or someone changes those files meanwhile,\n"
               "nothing is changed. Ephemerals and locks are left alone.",
    .options =
        (const struct command_option[]){
            {"delete", 0, NULL, "also delete what SOURCE does not have"},
            {"times", 0, NULL, "also set the times of files that are otherwise the same"},
            {"dry-run", 'n', NULL, "only list what would change"},
            {0},
        },
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
