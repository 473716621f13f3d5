/* A snapshot file, which is also a backup: a frame with the zxid and the meta, a frame for each of
 * the engine's pieces, and an empty frame. */
#pragma once

#include "cluster/store/frame.h"
#include "cluster/store/store.h"

/* Writes and syncs the file. Returns 0 or a negative errno. */
int image_write(struct disk *disk, const char *name, const struct tree *tree, struct slice meta);

/* At least the size of the file, unless the tree has many distinct ACLs or results. */
uint64_t image_estimate(const struct tree *tree);

/* Goes through a file frame by frame. */
struct image_reader {
    struct frame_reader frames;
    uint64_t zxid; /* known after the first step, as is `meta` */
    struct buffer meta;
    bool ended;
    struct snapshot_loader *loader;
};

/* Close the reader whether or not this succeeds. */
bool image_open(struct image_reader *reader, struct disk *disk, const char *name);
void image_close(struct image_reader *reader);

/* Before the first step: build the tree on the way, and not only check the frames. */
void image_build(struct image_reader *reader, uint64_t seed);

/* Reads one frame. False sets `frames.flaw`. */
bool image_step(struct image_reader *reader);

/* Hands over what was built. False, setting `frames.flaw`, unless it is a whole tree. */
bool image_take(struct image_reader *reader, struct store_image *image);

/* All of the above. `image` is set only if there is no flaw. */
struct flaw image_load(struct disk *disk, const char *name, uint64_t seed,
                       struct store_image *image);
