/* Writing a subtree to a local filesystem, as `cp -a` would copy it from a mount. */
#pragma once

#include "cluster/history/answer.h"

/* Set the first three fields, and zero the rest. */
struct local_copy {
    int directory;               /* the one that gets the next node; the copy takes it over */
    const char *top_name;        /* which must be free in `directory` */
    bool top_is_root;            /* of the tree */
    struct open_directory *open; /* those above the next node, outermost first */
    size_t depth;
    struct buffer name;
};

/* These return 0 or an errno. Nodes must come in the order of an answer. Nobody else can look into
 * a directory until all that is below it has been written. */
int local_copy_add(struct local_copy *copy, const struct subtree_node *node);
int local_copy_finish(struct local_copy *copy);

/* Removes a file or a whole directory, whatever its modes, but nothing on another filesystem. */
int local_copy_remove(const char *path);
