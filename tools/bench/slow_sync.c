/* For LD_PRELOAD: makes each fdatasync take 2 ms longer, as it does on many real disks. */
#include <sys/syscall.h>
#include <unistd.h>

#define EXTRA_US 2000

int fdatasync(int file)
{
    usleep(EXTRA_US);
    return (int)syscall(SYS_fdatasync, file);
}
