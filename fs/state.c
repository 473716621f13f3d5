#include "fs/state.h"

#include <errno.h>

static uint64_t lease_ms(struct fs *fs)
{
    struct service *service = fs->service;
    uint64_t left = service->readable ? service->operations->session_lease_ms(service) : 0;
    if (left > 0)
        fs->lapsed_at = 0;
    else if (fs->lapsed_at == 0)
        fs->lapsed_at = clock_monotonic_ms();
    return left;
}

uint64_t fs_readable_ms(struct fs *fs)
{
    return fs->options.stale_reads && fs->service->readable ? UINT64_MAX : lease_ms(fs);
}

int fs_check_readable(struct fs *fs)
{
    return fs_readable_ms(fs) > 0 ? 0 : EHOSTDOWN;
}

bool fs_is_cut_off(struct fs *fs)
{
    return lease_ms(fs) == 0 && clock_monotonic_ms() - fs->lapsed_at >= QUORUM_PATIENCE_MS;
}

void fs_tick(struct fs *fs, uv_timer_t *timer, uv_timer_cb tick, uint64_t ms)
{
    timer->data = fs;
    if (!uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, tick, ms, 0);
}
