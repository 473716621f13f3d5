#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fs/control/file.h"
#include "fs/control/serve.h"
#include "fs/dispatch/questions.h"
#include "fs/dispatch/route.h"
#include "fs/files/files.h"
#include "fs/kernel/versions.h"
#include "fs/state.h"

enum barrier {
    BARRIER_PASSED, /* or not needed */
    BARRIER_PENDING,
    BARRIER_FAILED,
};

/* It is freed once it has left the list and its barrier is not pending. */
struct waiting_request {
    struct fs *fs;
    struct list link;
    enum server server;
    enum barrier barrier;
    struct request sync;
    struct errand *errand;   /* while the inquiry is being made */
    struct inquiry *inquiry; /* its answers, or NULL */
    struct charge charge;
    uint64_t since;
    size_t length;
    uint64_t words[]; /* for their alignment */
};

static bool opens_to_write(const struct fuse_in_header *header)
{
    const struct fuse_open_in *open = (const void *)(header + 1);
    return header->opcode == FUSE_CREATE ||
           (header->opcode == FUSE_OPEN && open_writes((int)open->flags));
}

/* The others are judged by the engine when they are applied, or use only an open file's memory. */
static bool reads_tree(const struct fuse_in_header *header)
{
    switch (header->opcode) {
    case FUSE_LOOKUP:
    case FUSE_GETATTR:
    case FUSE_ACCESS:
    case FUSE_READLINK:
    case FUSE_OPEN:
    case FUSE_CREATE:
    case FUSE_READ:
    case FUSE_OPENDIR:
    case FUSE_READDIR:
    case FUSE_LISTXATTR:
    case FUSE_GETLK:
        return true;
    case FUSE_GETXATTR: /* the kernel asks for security.capability before each write */
        return strncmp((const char *)(header + 1) + sizeof(struct fuse_getxattr_in), "user.",
                       strlen("user.")) == 0;
    case FUSE_WRITE:
        return files_write_reads_tree((const void *)(header + 1));
    default:
        return false;
    }
}

/* The kernel checks the root's mode on the way to the control files, which must work without a
 * quorum. So the root is then shown as it was last known. */
static bool may_skip_barrier(const struct fuse_in_header *header)
{
    return header->nodeid == FUSE_ROOT_ID &&
           (header->opcode == FUSE_GETATTR || header->opcode == FUSE_ACCESS);
}

static bool skips_barrier(const struct fs *fs, const struct fuse_in_header *header, uint64_t waited)
{
    return may_skip_barrier(header) &&
           (fs->service->role == ROLE_LOOKING || waited >= QUORUM_PATIENCE_MS);
}

/* With default_permissions the kernel asks for a directory's mode before it looks up or creates a
 * name there, and for a node's mode before it opens it. No attribute is cached, so that GETATTR has
 * passed a barrier within the same system call, unless it was the root's and skipped it. */
static bool follows_barrier(const struct fs *fs, const struct fuse_in_header *header)
{
    bool passed = header->nodeid != FUSE_ROOT_ID ||
                  (header->pid != 0 && (pid_t)header->pid == fs->waiting.root_passed_by);
    return fs->shared && !fs->options.stale_reads && passed &&
           (header->opcode == FUSE_LOOKUP || header->opcode == FUSE_CREATE ||
            header->opcode == FUSE_OPEN || header->opcode == FUSE_OPENDIR);
}

/* With default_permissions, may_open() asks for the mode of a file that the same open has just
 * made. If that failed for want of a quorum, the caller would hear EHOSTDOWN and yet leave a file.
 */
static bool ends_create(struct fs *fs, const struct fuse_in_header *header)
{
    if (!fs->shared || header->opcode != FUSE_GETATTR)
        return false;
    struct inode *inode = inode_from(fs, header->nodeid);
    if (inode->creator == 0 || inode->creator != (pid_t)header->pid)
        return false;
    inode->creator = 0;
    return true;
}

static bool needs_barrier(struct fs *fs, enum server server, const struct fuse_in_header *header)
{
    if (server == SERVER_TREE && ends_create(fs, header))
        return false;
    bool reads = server == SERVER_TREE ? reads_tree(header) && !follows_barrier(fs, header)
                                       : server == SERVER_CONTROL && control_reads_tree(header);
    if (!reads || skips_barrier(fs, header, 0))
        return false;
    if (fs->options.stale_reads && fs->service->readable && !opens_to_write(header))
        return false;
    return !service_is_current(fs->service);
}

static bool waits_for_mount(struct fs *fs, enum server server, const struct fuse_in_header *header,
                            uint64_t waited)
{
    if (server == SERVER_CONTROL)
        return control_delays(header);
    return server == SERVER_TREE && header->nodeid != 0 &&
           (files_delay(fs, header, waited) || replay_delays(fs, header, waited));
}

static void tick(uv_timer_t *timer)
{
    struct fs *fs = timer->data;
    fs->waiting.turn++;
    fs_wake(fs);
}

/* The kernel's own requests have no pid. A RELEASE must not fall behind its caller's next call. */
static bool waits_for_turn(struct fs *fs, enum server server, const struct fuse_in_header *header,
                           const struct account *account)
{
    if (server == SERVER_REPLAY || header->pid == 0)
        return false;
    if (account->rests_until_ns != 0 && uv_hrtime() < account->rests_until_ns) {
        fs_tick(fs, &fs->waiting.timer, tick, WAIT_TICK_MS);
        return true;
    }
    bool waits = account->turn == fs->waiting.turn && account->served_ns >= USER_TURN_NS;
    if (waits)
        uv_timer_start(&fs->waiting.timer, tick, 0, 0);
    return waits;
}

static void serve(struct fs *fs, enum server server, const struct fuse_buf *request,
                  struct account *account)
{
    uint64_t began = uv_hrtime();
    route_serve(fs, server, request);
    if (account->turn != fs->waiting.turn)
        account->served_ns = 0;
    account->turn = fs->waiting.turn;
    uint64_t took = uv_hrtime() - began;
    account->served_ns += took;
    /* One system call is a dozen requests in a row, which must not each wait for such a turn. */
    account->rests_until_ns = took > USER_TURN_NS ? began + took + MIN(took, USER_REST_NS) : 0;
}

static bool write_has_no_room(enum server server, const struct fuse_write_in *write)
{
    const void *file = pointer_from_kernel(write->fh);
    const struct charge *charge = server == SERVER_TREE
                                      ? &((const struct handle *)file)->charge
                                      : &((const struct control_handle *)file)->charge;
    return server != SERVER_REPLAY && !account_has_room(charge->account, write->size);
}

/* 0, or the errno for a request that would have the mount hold more than its user may. A write is
 * left to its file, which must remember that a part is missing. */
static int ask_account(const struct account *account, const struct fuse_in_header *header,
                       const struct inquiry *inquiry)
{
    const struct fuse_lk_in *lock = (const void *)(header + 1);
    const struct fuse_setattr_in *set = (const void *)(header + 1);
    if (header->opcode == FUSE_OPEN || header->opcode == FUSE_CREATE)
        return account_ask(account, OPEN_FILE_BYTES, "user_open_files");
    if ((header->opcode == FUSE_SETLK || header->opcode == FUSE_SETLKW) && lock->lk.type != F_UNLCK)
        return account_ask(account, LOCK_BYTES, "user_locks");
    if (header->opcode == FUSE_SETATTR && (set->valid & FATTR_SIZE) && set->size > 0)
        return account_ask(account, MIN(set->size, LIMIT_DATA_BYTES), "user_unstored_writes");
    return inquiry->asked ? account_ask(account, 0, "user_owners") : 0;
}

static void finish_barrier(struct request *sync, const struct result *result)
{
    struct waiting_request *request = CONTAINER_OF(sync, struct waiting_request, sync);
    request->barrier = result->error == ERROR_NONE ? BARRIER_PASSED : BARRIER_FAILED;
    if (!list_is_linked(&request->link)) {
        free(request);
        return;
    }
    struct fs *fs = request->fs;
    const struct fuse_in_header *header = (const void *)request->words;
    if (request->barrier == BARRIER_PASSED && may_skip_barrier(header))
        fs->waiting.root_passed_by = (pid_t)header->pid;
    fs->waiting.cut_off = result->error == ERROR_NO_QUORUM && fs->service->role == ROLE_LOOKING;
    fs_wake(fs);
}

static void finish_inquiry(void *context, const void *answers)
{
    struct waiting_request *request = context;
    request->errand = NULL;
    if (answers != NULL) {
        request->inquiry = allocate(sizeof *request->inquiry);
        *request->inquiry = *(const struct inquiry *)answers;
    }
    fs_wake(request->fs);
}

void waiting_admit(struct fs *fs, const struct fuse_buf *sent)
{
    enum server server = route_choose(fs, sent->mem);
    if (may_skip_barrier(sent->mem))
        fs->waiting.root_passed_by = 0;
    bool barrier = needs_barrier(fs, server, sent->mem);
    if (barrier && fs->waiting.cut_off) {
        kernel_refuse(fs->channel.session, sent->mem, EHOSTDOWN);
        return;
    }
    struct inquiry inquiry = {0};
    questions_gather(fs, server, sent->mem, &inquiry);
    const struct fuse_in_header *header = sent->mem;
    struct account *account = account_of(fs, header->uid);
    int error = server != SERVER_REPLAY ? ask_account(account, header, &inquiry) : 0;
    if (error != 0) {
        kernel_refuse(fs->channel.session, header, error);
        return;
    }
    /* Its file will refuse such a write, so no copy of it is kept unless the file is busy. */
    bool doomed =
        header->opcode == FUSE_WRITE && write_has_no_room(server, (const void *)(header + 1));
    if ((doomed || (!barrier && !inquiry.asked && !waits_for_turn(fs, server, header, account))) &&
        !waits_for_mount(fs, server, header, 0)) {
        serve(fs, server, sent, account);
        return;
    }
    struct waiting_request *request = allocate(sizeof *request + sent->size);
    request->fs = fs;
    request->server = server;
    request->charge = charge_to(account, sizeof *request + sent->size);
    request->barrier = barrier ? BARRIER_PENDING : BARRIER_PASSED;
    request->sync.done = finish_barrier;
    request->since = clock_monotonic_ms();
    request->length = sent->size;
    memcpy(request->words, sent->mem, sent->size);
    list_append(&fs->waiting.requests, &request->link);
    if (inquiry.asked)
        request->errand = inquiry_start(fs, header->uid, &inquiry, finish_inquiry, request);
    if (barrier)
        service_sync(fs->service, &request->sync);
    if ((!barrier && !inquiry.asked) || may_skip_barrier(sent->mem))
        fs_tick(fs, &fs->waiting.timer, tick, WAIT_TICK_MS);
}

static void dismiss(struct waiting_request *request)
{
    list_remove(&request->link);
    charge_set(&request->charge, 0);
    errand_cancel(request->errand);
    free(request->inquiry);
    if (request->barrier != BARRIER_PENDING)
        free(request);
}

static void retry(struct deferred *deferred)
{
    struct fs *fs = CONTAINER_OF(deferred, struct fs, waiting.retry);
    uint64_t now = clock_monotonic_ms();
    list_for_each (link, &fs->waiting.requests) {
        struct waiting_request *request = CONTAINER_OF(link, struct waiting_request, link);
        const struct fuse_in_header *header = (const void *)request->words;
        uint64_t waited = now - request->since;
        bool pending = request->barrier == BARRIER_PENDING && !skips_barrier(fs, header, waited);
        if (request->errand != NULL || (pending && !may_skip_barrier(header)))
            continue;
        if (request->barrier == BARRIER_FAILED && !may_skip_barrier(header)) {
            kernel_refuse(fs->channel.session, header, EHOSTDOWN);
        } else if (pending || waits_for_mount(fs, request->server, header, waited)) {
            fs_tick(fs, &fs->waiting.timer, tick, WAIT_TICK_MS);
            continue;
        } else if (waits_for_turn(fs, request->server, header, request->charge.account)) {
            continue;
        } else {
            charge_set(&request->charge, 0);
            fs->inquiry = request->inquiry;
            serve(fs, request->server,
                  &(struct fuse_buf){.size = request->length, .mem = request->words},
                  request->charge.account);
            fs->inquiry = NULL;
        }
        dismiss(request);
    }
}

void waiting_hear_state(struct fs *fs)
{
    fs->waiting.cut_off &= fs->service->role == ROLE_LOOKING;
    fs_wake(fs);
}

void waiting_start(struct fs *fs)
{
    list_init(&fs->waiting.requests);
    fs->waiting.retry.run = retry;
    uv_timer_init(fs->loop, &fs->waiting.timer);
    fs->waiting.timer.data = fs;
}

void waiting_stop(struct fs *fs)
{
    list_remove(&fs->waiting.retry.link);
    list_for_each (link, &fs->waiting.requests)
        dismiss(CONTAINER_OF(link, struct waiting_request, link));
}
