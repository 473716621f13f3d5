/* The whole tree as a series of pieces, and back. Framing and checksums are the store's job. */
#pragma once

#include "engine/limits.h"
#include "engine/tree.h"

/* Pieces are about SNAPSHOT_PIECE_BYTES long, and never longer than SNAPSHOT_PIECE_LIMIT. */
#define SNAPSHOT_PIECE_BYTES (256 * 1024)
#define SNAPSHOT_PIECE_LIMIT (4 * LIMIT_TXN_BYTES)

/* Calls `emit` with each piece in turn. Stops and returns false if it does. It reads no
 * directory's table of children, since the forked child that calls it lacks the large ones. */
bool snapshot_encode(const struct tree *tree, bool (*emit)(void *context, struct slice piece),
                     void *context);

struct snapshot_loader;

/* `seed` is as for tree_create. */
struct snapshot_loader *snapshot_load_begin(uint64_t seed);

/* False if the piece is malformed. Any bytes at all are safe to load. */
bool snapshot_load_piece(struct snapshot_loader *loader, struct slice piece);

/* Frees the loader. Returns the tree, or NULL unless every piece came and the digest matches. */
struct tree *snapshot_load_end(struct snapshot_loader *loader);
