/* The input is a counted snapshot, then counted log records. The snapshot is tried as a whole file,
 * and as the engine's items with true checksums and a true digest around them. A tree that loads
 * must take any records, and must then come back the same from a snapshot of its own. */
#include "engine/snapshot.h"
#include "cluster/replica/record.h"
#include "cluster/store/files.h"
#include "cluster/store/image.h"
#include "tests/fuzz/lib/fuzz.h"
#include "tests/fuzz/lib/sample.h"
#include "tests/sim/disk.h"

static struct tree *load(struct disk *disk)
{
    struct store_image image = {0};
    image_load(disk, FILE_SNAPSHOT, 1, &image);
    buffer_free(&image.meta);
    return image.tree;
}

static void use(struct disk *disk, struct slice file, struct reader records)
{
    CHECK(file_replace(disk, FILE_SNAPSHOT, file) == 0);
    struct tree *tree = load(disk);
    if (tree == NULL)
        return;
    while (records.rest.length > 0 && tree_zxid(tree) < INT64_MAX)
        record_apply(tree, tree_zxid(tree) + 1, reader_counted(&records));
    CHECK(image_write(disk, FILE_SNAPSHOT, tree, slice_of("", 0)) == 0);
    struct tree *again = load(disk);
    CHECK(again != NULL && tree_digest(again) == tree_digest(tree));
    tree_destroy(again);
    tree_destroy(tree);
}

/* The loader keeps its tree as its first field. No product code has a reason to look. */
static const struct tree *tree_so_far(const struct snapshot_loader *loader)
{
    return *(struct tree *const *)loader;
}

/* `items` lack only their very last field, the digest. A first try shows what it has to be. */
static void put_file(struct buffer *file, struct slice items)
{
    struct snapshot_loader *loader = snapshot_load_begin(1);
    snapshot_load_piece(loader, items);
    struct buffer head = {0};
    struct buffer piece = {0};
    buffer_put_u64(&head, tree_zxid(tree_so_far(loader)));
    buffer_put_counted(&head, slice_text("meta"));
    buffer_put(&piece, items);
    buffer_put_varint(&piece, tree_digest(tree_so_far(loader)));
    struct tree *tree = snapshot_load_end(loader);
    if (tree != NULL)
        tree_destroy(tree);

    uint64_t chain = frame_put(file, frame_put_preamble(file, KIND_SNAPSHOT), buffer_slice(&head));
    frame_put(file, frame_put(file, chain, buffer_slice(&piece)), slice_of("", 0));
    buffer_free(&head);
    buffer_free(&piece);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct disk *disk = sim_disk_create(1);
    struct reader input = reader_of(slice_of(data, size));
    struct slice snapshot = reader_counted(&input);
    struct buffer file = {0};
    put_file(&file, snapshot);
    use(disk, snapshot, input);
    use(disk, buffer_slice(&file), input);
    buffer_free(&file);
    sim_disk_destroy(disk);
    return 0;
}

static bool keep_piece(void *context, struct slice piece)
{
    buffer_put(context, piece);
    return true;
}

static void add_seed(struct slice snapshot, uint64_t next_zxid)
{
    struct buffer seed = {0};
    struct buffer payload = {0};
    buffer_put_counted(&seed, snapshot);
    for (; sample_record(&payload, next_zxid++); payload.length = 0)
        buffer_put_counted(&seed, buffer_slice(&payload));
    fuzz_add_seed(buffer_slice(&seed));
    buffer_free(&seed);
    buffer_free(&payload);
}

void fuzz_make_seeds(void)
{
    struct tree *tree = tree_create(1);
    struct buffer bytes = {0};
    for (uint64_t zxid = 1; sample_record(&bytes, zxid); zxid++) {
        struct buffer items = {0};
        CHECK(record_apply(tree, zxid, buffer_slice(&bytes)));
        snapshot_encode(tree, keep_piece, &items);
        bytes.length = 0;
        buffer_put_varint(&bytes, tree_digest(tree));
        items.length -= bytes.length;
        add_seed(buffer_slice(&items), zxid + 1);
        bytes.length = 0;
        put_file(&bytes, buffer_slice(&items));
        add_seed(buffer_slice(&bytes), zxid + 1);
        bytes.length = 0;
        buffer_free(&items);
    }
    buffer_free(&bytes);
    tree_destroy(tree);
}
