/* Makes the system calls that its arguments name, in order, for what a shell cannot do or would do
 * differently. It exits 1 at the first step that does not go as expected.
 *
 *   probe open FILE wct write hello sh 'test ! -e FILE' fails EFBIG truncate 2000000 close */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/check.h"
#include "engine/base/slice.h"

#define MOST_FILES 8
#define MOST_TEXT 4096

/* The steps act on the file that was opened last and is still open. */
static int files[MOST_FILES];
static size_t open_count;

static int file(void)
{
    CHECK(open_count > 0);
    return files[open_count - 1];
}

static long number(const char *text)
{
    return strtol(text, NULL, 0);
}

static int expect(bool met)
{
    errno = EBADMSG;
    return met ? 0 : -1;
}

/* r, w or b(oth), then any of c(reate), t(runcate), x(clusive), a(ppend), e (close on exec). */
static int step_open(char **words)
{
    const char *letters = words[1];
    int flags = strchr(letters, 'b') ? O_RDWR : strchr(letters, 'w') ? O_WRONLY : O_RDONLY;
    flags |= (strchr(letters, 'c') ? O_CREAT : 0) | (strchr(letters, 't') ? O_TRUNC : 0) |
             (strchr(letters, 'x') ? O_EXCL : 0) | (strchr(letters, 'a') ? O_APPEND : 0) |
             (strchr(letters, 'e') ? O_CLOEXEC : 0);
    CHECK(open_count < MOST_FILES);
    int opened = open(words[0], flags, 0666);
    if (opened >= 0)
        files[open_count++] = opened;
    return opened;
}

static int step_close(char **words)
{
    (void)words;
    int closing = file();
    open_count--;
    return close(closing);
}

static int step_dup(char **words)
{
    (void)words;
    int copy = dup(file());
    return copy < 0 ? -1 : close(copy);
}

static int step_write(char **words)
{
    return (int)write(file(), words[0], strlen(words[0]));
}

/* read COUNT EXPECTED */
static int step_read(char **words)
{
    char text[MOST_TEXT];
    CHECK(number(words[0]) <= MOST_TEXT);
    ssize_t count = read(file(), text, (size_t)number(words[0]));
    if (count >= 0 && !slice_is(slice_of(text, (size_t)count), words[1]))
        fprintf(stderr, "probe: read '%.*s'\n", (int)count, text);
    return count < 0 ? -1 : expect(slice_is(slice_of(text, (size_t)count), words[1]));
}

static int step_seek(char **words)
{
    return (int)lseek(file(), number(words[0]), SEEK_SET);
}

static int step_truncate(char **words)
{
    return ftruncate(file(), number(words[0]));
}

static int step_fsync(char **words)
{
    (void)words;
    return fsync(file());
}

static int step_size(char **words)
{
    struct stat facts;
    return fstat(file(), &facts) != 0 ? -1 : expect(facts.st_size == number(words[0]));
}

/* s(hared), x (exclusive) or u(nlock), and w to wait. */
static int step_flock(char **words)
{
    int operation = strchr(*words, 's') ? LOCK_SH : strchr(*words, 'x') ? LOCK_EX : LOCK_UN;
    return flock(file(), operation | (strchr(*words, 'w') ? 0 : LOCK_NB));
}

static short lock_type(const char *letters)
{
    return (short)(strchr(letters, 's') ? F_RDLCK : strchr(letters, 'x') ? F_WRLCK : F_UNLCK);
}

/* fcntl LETTERS START LENGTH */
static int step_fcntl(char **words)
{
    struct flock lock = {lock_type(words[0]), SEEK_SET, number(words[1]), number(words[2]), 0};
    return fcntl(file(), strchr(words[0], 'w') ? F_SETLKW : F_SETLK, &lock);
}

/* Which lock is in the way of an exclusive one? */
static int step_getlk(char **words)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(file(), F_GETLK, &lock) != 0 ? -1 : expect(lock.l_type == lock_type(words[0]));
}

static int step_mkdir(char **words)
{
    return mkdir(words[0], 0777);
}

static int step_rename(char **words)
{
    return rename(words[0], words[1]);
}

static int step_unlink(char **words)
{
    return unlink(words[0]);
}

static int step_sh(char **words)
{
    return expect(system(words[0]) == 0);
}

static int step_exec(char **words)
{
    return execlp("sh", "sh", "-c", words[0], NULL);
}

/* Makes the file, and waits to be killed. */
static int step_stay(char **words)
{
    return mknod(words[0], S_IFREG | 0666, 0) != 0 ? -1 : pause();
}

/* listen DIRECTORY READY: makes READY, and returns at the first close of a written file. */
static int step_listen(char **words)
{
    struct fanotify_event_metadata event;
    int group = fanotify_init(FAN_CLASS_NOTIF, O_RDONLY);
    if (fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_CLOSE_WRITE, AT_FDCWD, words[0]) ||
        mknod(words[1], S_IFREG | 0666, 0) != 0)
        return -1;
    return (int)read(group, &event, sizeof event);
}

/* contend LOCK COUNT: tries mkdir that often, and gives up each lock that it wins. */
static int step_contend(char **words)
{
    for (long left = number(words[1]); left > 0; left--) {
        if (mkdir(words[0], 0777) == 0 ? rmdir(words[0]) != 0 : errno != EEXIST)
            return -1;
    }
    return 0;
}

static const struct step {
    const char *name;
    int count;
    int (*run)(char **words);
} steps[] = {
    {"open", 2, step_open},     {"close", 0, step_close},       {"dup", 0, step_dup},
    {"write", 1, step_write},   {"read", 2, step_read},         {"seek", 1, step_seek},
    {"size", 1, step_size},     {"truncate", 1, step_truncate}, {"fsync", 0, step_fsync},
    {"flock", 1, step_flock},   {"fcntl", 3, step_fcntl},       {"getlk", 1, step_getlk},
    {"mkdir", 1, step_mkdir},   {"rename", 2, step_rename},     {"unlink", 1, step_unlink},
    {"sh", 1, step_sh},         {"exec", 1, step_exec},         {"stay", 1, step_stay},
    {"listen", 2, step_listen}, {"contend", 2, step_contend},
};

int main(int count, char **words)
{
    for (int at = 1; at < count;) {
        const char *expected = "success";
        if (strcmp(words[at], "fails") == 0) {
            CHECK(at + 2 < count);
            expected = words[at + 1];
            at += 2;
        }
        const struct step *step = steps;
        while (step < steps + COUNT_OF(steps) && strcmp(step->name, words[at]) != 0)
            step++;
        CHECK(step < steps + COUNT_OF(steps) && at + step->count < count);
        const char *outcome = step->run(words + at + 1) < 0 ? strerrorname_np(errno) : "success";
        if (strcmp(outcome, expected) != 0) {
            fprintf(stderr, "probe: argument %d, %s %s: expected %s, got %s\n", at, step->name,
                    step->count > 0 ? words[at + 1] : "", expected, outcome);
            return 1;
        }
        at += 1 + step->count;
    }
    return 0;
}
