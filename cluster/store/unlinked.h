/* Giving back the room of a real file that the store has done with: its pages in memory, and its
 * blocks if it has no name any more. */
#pragma once

/* Closes the descriptor. A filesystem that discards freed blocks keeps the disk from all other work
 * meanwhile, so a very large file is first cut down in steps, unless something else still has it
 * open. This blocks for long, and allocates nothing. */
void unlinked_close(int file);
