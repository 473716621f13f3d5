#include "cluster/peer/hello.h"

#include <inttypes.h>

#include "engine/base/reader.h"

void hello_encode(struct buffer *bytes, const struct hello *hello)
{
    buffer_put_u32(bytes, hello->version);
    buffer_put_u32(bytes, hello->id);
    buffer_put_u32(bytes, hello->wanted);
    buffer_put_u64(bytes, hello->cluster);
    buffer_put_u64(bytes, hello->process);
}

bool hello_decode(struct slice bytes, struct hello *hello)
{
    struct reader reader = reader_of(bytes);
    *hello = (struct hello){.version = reader_u32(&reader)};
    if (hello->version != PEER_FORMAT_VERSION)
        return !reader.failed;
    hello->id = reader_u32(&reader);
    hello->wanted = reader_u32(&reader);
    hello->cluster = reader_u64(&reader);
    hello->process = reader_u64(&reader);
    return reader_finished(&reader) && hello->id != 0;
}

bool hello_is_welcome(const struct hello *own, const struct hello *remote,
                      const struct hello *linked, struct failure *why)
{
    const struct hello *caller = own->wanted != 0 ? own : remote;
    const struct hello *called = own->wanted != 0 ? remote : own;
    if (remote->version != own->version)
        return failure_set(why, "the peer protocols %u and %u differ; run the same release on both",
                           own->version, remote->version);
    if (remote->cluster != 0 && own->cluster != 0 && remote->cluster != own->cluster)
        return failure_set(why,
                           "member %u is of another cluster than member %u (%016" PRIx64
                           ", not %016" PRIx64 "); check --peers and --data",
                           caller->id, called->id, caller->cluster, called->cluster);
    if (caller->wanted != called->id)
        return failure_set(why, "member %u answers at member %u's address; check --id and --peers",
                           called->id, caller->wanted);
    if (remote->id == own->id || (linked != NULL && linked->process != remote->process))
        return failure_set(
            why, "duplicate id: another process is member %u; give each its own --id", remote->id);
    return true;
}
