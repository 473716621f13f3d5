/* What each ACL scheme's ids look like, and whom they match. For the engine only. */
#pragma once

#include "engine/acl.h"

bool scheme_is_valid(struct acl_entry entry);

/* Do identities of this scheme stand behind `auth`? */
bool scheme_authenticates(struct slice scheme);

bool scheme_is_for_clients(struct slice scheme);

/* Does `entry` name one of `identities`? `world` is left to the caller. */
bool scheme_matches(struct acl_entry entry, struct slice identities);

/* The uid or gid in an entry of that scheme. */
bool scheme_number(struct slice id, uint32_t *number);
