/* A member's status, from JSON to tables for a person. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* False for NULL. */
bool status_has_quorum(const json_t *status);
void status_print(const json_t *status);
