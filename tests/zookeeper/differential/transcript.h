/* Messages as text that is the same for any two servers that behave the same. A zxid is shown as
 * the number of the write that made it, a session as its place among the sessions, and names
 * sorted. */
#pragma once

#include "cluster/zk/codec.h"

/* Numbers in the order in which they were noted. Zeroed, it is empty. */
struct labels {
    struct buffer numbers;
};

void labels_note(struct labels *labels, uint64_t number);
size_t labels_count(const struct labels *labels);
uint64_t labels_at(const struct labels *labels, size_t index);

struct transcript {
    struct labels zxids;
    struct labels sessions;
};

void transcript_request(struct buffer *text, const struct zk_message *request);

/* Also for events. */
void transcript_reply(struct transcript *transcript, struct buffer *text,
                      const struct zk_message *reply);

/* Sorts the lines of `text`. */
void transcript_sort(struct buffer *text);
