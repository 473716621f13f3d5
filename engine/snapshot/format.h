/* A snapshot is a series of items, and a piece holds whole items. An item is its tag and then its
 * fields: varints, and bytes after a varint length. They come in the order of the tags,
 * except that retired chunks stand among the slots, and keys and graves before the sessions. */
#pragma once

#define SNAPSHOT_FORMAT 1

enum item_tag {
    ITEM_START = 1, /* the format */
    /* One for each slot, in order. */
    ITEM_NODE,
    ITEM_VACANT, /* the slot's last id, and the last id of the next vacant slot or 0 */
    ITEM_SESSION,
    ITEM_HOLD, /* oldest first */
    ITEM_ORIGIN,
    ITEM_RESULT, /* of the last origin, oldest first */
    ITEM_END,    /* the zxid, the first vacant slot, the last serial, the digest */
    /* In place of SLOTS_PER_CHUNK vacant slots: the most tenants that any of them has had. */
    ITEM_RETIRED_CHUNK,
    ITEM_KEY,    /* oldest first within a share */
    ITEM_GRAVES, /* of a share, after its keys */
};

/* Whose a session is. A client mount's is followed by its key's id. */
enum item_owner {
    ITEM_OF_PROTOCOL_CLIENT,
    ITEM_OF_MEMBER,
    ITEM_OF_CLIENT_MOUNT,
};

/* A node's flags: its type, its life, and these. */
#define ITEM_LIFE_SHIFT 2
#define ITEM_NULL_DATA 0x10U
#define ITEM_HAS_COUNTERS 0x20U
#define ITEM_HAS_ACL 0x40U /* otherwise it has that of the node before it */
