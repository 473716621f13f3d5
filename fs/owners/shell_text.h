/* Just enough of the shell's grammar to tell `sh -c 'mkdir lock'` from a script. */
#pragma once

#include "engine/base/slice.h"

/* Finds the text of -c among a shell's arguments, each of which ends in a NUL. */
bool shell_text_find(struct slice arguments, struct slice *text);

/* Is it one simple command, and no list, pipeline or compound? `name` is then its first word after
 * any assignments. */
bool shell_text_is_simple(struct slice text, struct slice *name);
