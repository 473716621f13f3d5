/* Where the history commands get their answers: from a mount's .quorumfs/history, or, for a
 * subtree, also from a backup file. */
#pragma once

#include "cluster/history/answer.h"
#include "cluster/history/question.h"
#include "tools/cli/mounted_path.h"

struct source {
    struct mounted_path path;
    struct buffer question;
    struct answer_reader reader;
    struct failure failure; /* of source_try_next */
};

/* Asks about `path`, which takes the place of the question's own. */
void source_ask(struct source *source, const struct mounted_path *path, struct question question);

/* The subtree at `path`, which is on a mount, as of `when`. If `backup` is not NULL it is as that
 * file has it, and `path` may also be one of the tree itself, such as /app. */
void source_open_subtree(struct source *source, const char *path, struct moment when,
                         const char *backup);

void source_close(struct source *source);

/* The part is good until the next call, and is no failure: those end the program with their
 * message. Warnings are printed and passed over. While the member is busy, this waits. */
struct part source_next(struct source *source);

/* The same, but false if the mount is away or has no quorum. Close the source and ask again. */
bool source_try_next(struct source *source, struct part *part);

/* One of the answer's paths as the user would spell it. It is good until `storage` changes. */
const char *source_show_path(const struct source *source, struct slice path,
                             struct buffer *storage);
