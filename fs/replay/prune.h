/* Finding out that nobody is watching. Changes are replayed for whatever the kernel knows, and it
 * forgets only when memory runs short. So while replays go on, it is asked to drop what nobody
 * uses. A watch, an open file or a working directory keeps its inode.
 *
 * Linux before 6.18 refuses the request, which costs only those replays. */
#pragma once

struct fs;

/* Offers the next few inodes, in turn. Call it while the replay process has nothing open. */
void prune_inodes(struct fs *fs);
