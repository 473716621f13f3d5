#include "fs/state.h"

void fs_wake(struct fs *fs)
{
    if (!list_is_empty(&fs->waiting.requests))
        loop_defer(fs->loop, &fs->waiting.retry);
}

bool fs_is_cut_off(struct fs *fs)
{
    struct service *service = fs->service;
    uint64_t now = clock_monotonic_ms();
    if (service->readable && service->operations->session_lease_ms(service) > 0)
        fs->lapsed_at = 0;
    else if (fs->lapsed_at == 0)
        fs->lapsed_at = now;
    return fs->lapsed_at != 0 && now - fs->lapsed_at >= QUORUM_PATIENCE_MS;
}

void fs_tick(struct fs *fs, uv_timer_t *timer, uv_timer_cb tick, uint64_t ms)
{
    timer->data = fs;
    if (!uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, tick, ms, 0);
}
