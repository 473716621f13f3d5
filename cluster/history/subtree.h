/* Encoding a subtree as the parts of an answer (answer.h). The tree may be the present one, a past
 * one or a backup's. */
#pragma once

#include "cluster/history/answer.h"
#include "cluster/history/rights.h"

/* Writes PART_INSTANT, the nodes, and PART_END. It ends with a failure at the first node that the
 * inquirer may not read. */
void subtree_answer(struct answer_writer *writer, const struct tree *tree, struct slice path,
                    struct rights *rights);
