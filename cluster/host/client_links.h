/* Joins client mounts' links, which arrive at the members' port, to the gateway. */
#pragma once

#include "cluster/gateway/gateway.h"
#include "cluster/peer/link.h"

/* Fills in the transport's calls that concern a link. */
void client_links_serve(struct gateway_transport *transport);

/* As `client` in struct peers_handlers. */
void client_link_adopt(struct gateway *gateway, struct link *link, uint64_t key_id);
