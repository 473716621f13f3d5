#include "cluster/base/memory.h"

#include <malloc.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <uv.h>

#include "cluster/base/clock.h"
#include "cluster/base/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP_TEXT_BYTES 65536

/* A trim walks every free block, so a fragmented heap is trimmed less often. */
#define REST_FACTOR 200
#define LEAST_REST_MS 1000
#define MOST_REST_MS 10000 /* a trim that gave much back took long too, and more may follow */
#define NS_PER_MS 1000000

static uint64_t limit_of_group(struct slice group)
{
    struct buffer path = {0};
    struct buffer text = {0};
    struct failure ignored;
    uint64_t limit;
    buffer_printf(&path, CGROUP_ROOT "%.*s/memory.max", SLICE_FORMAT(group));
    if (!text_read(path.data, CGROUP_TEXT_BYTES, &text, &ignored) ||
        !slice_to_number(slice_trim(buffer_slice(&text)), INT64_MAX, &limit))
        limit = UINT64_MAX;
    buffer_free(&path);
    buffer_free(&text);
    return limit;
}

/* libuv knows version 2 of cgroups only from 1.45 on, and looks at no group above the process's. */
static uint64_t limit_of_groups(void)
{
    struct buffer text = {0};
    struct failure ignored;
    uint64_t limit = uv_get_constrained_memory();
    if (limit == 0)
        limit = UINT64_MAX;
    text_read("/proc/self/cgroup", CGROUP_TEXT_BYTES, &text, &ignored);
    for (struct slice rest = buffer_slice(&text); rest.length > 0;) {
        struct slice group = text_next_line(&rest);
        if (!slice_is(slice_cut(&group, ':'), "0") || slice_cut(&group, ':').length > 0)
            continue;
        for (size_t end = 0; end <= group.length; end++) {
            if (end < group.length && group.data[end] != '/')
                continue;
            uint64_t own = limit_of_group(slice_of(group.data, end));
            limit = MIN(limit, own);
        }
    }
    buffer_free(&text);
    return limit;
}

uint64_t memory_allowed(void)
{
    struct rlimit data;
    struct rlimit space;
    CHECK(getrlimit(RLIMIT_DATA, &data) == 0 && getrlimit(RLIMIT_AS, &space) == 0);
    uint64_t host = uv_get_total_memory();
    uint64_t groups = limit_of_groups();
    return MIN(MIN(host, groups), MIN(data.rlim_cur, space.rlim_cur));
}

uint64_t memory_give_back(void)
{
    int64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    malloc_trim(0);
    uint64_t took_ns = (uint64_t)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
    return MIN(MOST_REST_MS, MAX(LEAST_REST_MS, took_ns * REST_FACTOR / NS_PER_MS));
}
