/* The symbolic links in a watched path. The watching process resolves them itself, since a target
 * may be absolute. So the mount only has to tell it when one of those links changes. */
#pragma once

#include "engine/change.h"
#include "engine/tree.h"

struct links {
    struct buffer paths; /* the tree's, each followed by a newline */
    uint64_t digest;     /* of the first link on each, as last seen */
};

/* `lines` has a path on each, as the mount spells it. Returns 0 or an errno. */
int links_parse(struct links *links, struct slice lines);

/* Has one come, gone or changed since the last call? `change` may be NULL. */
bool links_have_changed(struct links *links, const struct tree *tree, const struct caller *caller,
                        const struct change *change);

/* Roughly how long links_have_changed will take, in bytes of paths to follow. */
size_t links_effort(const struct links *links, const struct change *change);
