/* Seeds for the fuzzers of stored data: log records that leave some of everything in a tree. */
#pragma once

#include "engine/base/buffer.h"

/* Appends the payload of the record with this zxid, from 1 up. False after the last. */
bool sample_record(struct buffer *payload, uint64_t zxid);
