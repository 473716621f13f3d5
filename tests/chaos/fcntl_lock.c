/* fcntl_lock FILE CMD...: runs CMD in a child while it holds a POSIX lock on FILE, which no
 * everyday command can do. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/check.h"

int main(int count, char **words)
{
    CHECK(count > 2);
    int fd = open(words[1], O_WRONLY | O_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0) {
        perror(words[1]);
        return 1;
    }
    pid_t child;
    int status;
    CHECK(posix_spawnp(&child, words[2], NULL, NULL, words + 2, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child);
    return status != 0;
}
