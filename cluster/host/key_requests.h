/* The admin channel's requests about client keys. admin.h has their forms. */
#pragma once

#include "cluster/service.h"

/* Submits "key-add" or "key-revoke". */
void key_request_submit(struct service *service, struct request *request, const json_t *question);

/* What to tell the person whose request failed. */
const char *key_request_explain(const json_t *question, enum error error);

/* The reply to "key-list". */
json_t *key_request_list(const struct tree *tree, const json_t *question);
