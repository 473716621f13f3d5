#include "cluster/store/mark.h"

#include "cluster/store/files.h"
#include "engine/base/reader.h"

void mark_put(struct buffer *bytes, struct mark mark)
{
    uint64_t fields[] = {htobe64(mark.segment), htobe64(mark.offset)};
    frame_put_file(bytes, KIND_MARK, slice_of(fields, sizeof fields));
}

struct flaw mark_read(struct disk *disk, struct mark *mark)
{
    struct buffer fields = {0};
    struct flaw flaw = frame_read_first(disk, FILE_MARK, KIND_MARK, &fields);
    struct reader reader = reader_of(buffer_slice(&fields));
    mark->segment = reader_u64(&reader);
    mark->offset = reader_u64(&reader);
    if (!reader_finished(&reader)) {
        *mark = (struct mark){0};
        flaw.kind = flaw.kind == FLAW_NONE ? FLAW_MALFORMED : flaw.kind;
    }
    buffer_free(&fields);
    return flaw;
}
