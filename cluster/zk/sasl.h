/* SASL DIGEST-MD5 through Cyrus SASL, with the passwords of a JAAS file. The library's state is
 * global, so a process can have only one of these at a time. */
#pragma once

#include "engine/base/failure.h"
#include "engine/base/slice.h"

struct zk_sasl;
struct zk_sasl_exchange;

/* Leaves `*sasl` alone if the file lists no users. */
bool zk_sasl_start(const char *jaas_file, struct zk_sasl **sasl, struct failure *failure);

/* Takes a client's token, and gives the one to answer with, good until the exchange is next used.
 * `*exchange` starts as NULL. Sets `user` once the client has proved its name. False if it cannot.
 */
bool zk_sasl_step(struct zk_sasl_exchange **exchange, struct slice token, struct slice *answer,
                  const char **user);

/* Both accept NULL. End every exchange first. */
void zk_sasl_end(struct zk_sasl_exchange *exchange);
void zk_sasl_stop(struct zk_sasl *sasl);
