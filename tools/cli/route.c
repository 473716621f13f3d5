#include "tools/cli/route.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define MOST_LINKS 40 /* as in the kernel */

static void cut_to(struct buffer *path, size_t length)
{
    path->length = length;
    *buffer_reserve(path, 1) = '\0';
}

static void go_up(struct buffer *path)
{
    const char *slash = memrchr(path->data, '/', path->length);
    cut_to(path, slash != NULL ? (size_t)(slash - path->data) : 0);
}

static int walk(struct route *route, struct slice rest, bool follows_last, int *links);

/* If `route->end` is a link, goes on to its target. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_LINKS bounds it */
static int follow(struct route *route, int *links)
{
    char target[PATH_MAX];
    ssize_t length = readlink(route->end.data, target, sizeof target);
    if (length <= 0) {
        bool away = errno == ENOTCONN || errno == ECONNABORTED || errno == EHOSTDOWN;
        return away ? errno : 0;
    }
    if (++*links > MOST_LINKS)
        return ELOOP;
    buffer_put(&route->links, slice_of(route->end.data, route->end.length + 1));
    go_up(&route->end);
    if (target[0] == '/')
        cut_to(&route->end, 0);
    return walk(route, slice_of(target, (size_t)length), true, links);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int walk(struct route *route, struct slice rest, bool follows_last, int *links)
{
    int error = 0;
    while (rest.length > 0 && error == 0) {
        size_t length = rest.length;
        struct slice name = slice_cut(&rest, '/');
        if (slice_is(name, "..")) {
            go_up(&route->end);
        } else if (name.length > 0 && !slice_is(name, ".")) {
            buffer_printf(&route->end, "/%.*s", SLICE_FORMAT(name));
            error = follows_last || name.length < length ? follow(route, links) : 0;
        }
    }
    return error;
}

int route_find(struct route *route, const char *path, bool follows_last)
{
    int links = 0;
    *route = (struct route){0};
    cut_to(&route->end, 0);
    int error = walk(route, slice_text(path), follows_last, &links);
    if (route->end.length == 0)
        buffer_printf(&route->end, "/");
    return error;
}

bool route_equal(const struct route *a, const struct route *b)
{
    return slice_equal(buffer_slice(&a->end), buffer_slice(&b->end)) &&
           slice_equal(buffer_slice(&a->links), buffer_slice(&b->links));
}

void route_free(struct route *route)
{
    buffer_free(&route->end);
    buffer_free(&route->links);
}
