/* Who asked for a record that is being replayed, or the reason for it if nobody did. */
#pragma once

#include "cluster/history/answer.h"
#include "cluster/zab/record.h"
#include "engine/apply.h"

/* Zero it. It is worked out once for each record, and only if something asks. */
struct authorship {
    uint64_t zxid;
    struct txn txn; /* of no operations, if the record holds none */
    struct author author;
    enum entry_reason reason; /* but see authorship_reason */
    struct buffer ops;
    struct buffer identities;
};

void authorship_free(struct authorship *authorship);

/* Call it while the record is applied, or its session may be gone. The result points into the
 * record and the tree. */
void authorship_find(struct authorship *authorship, const struct tree *tree,
                     const struct record *record);

/* Why the record has deleted `node`. */
enum entry_reason authorship_reason(const struct authorship *authorship, const struct node *node);
