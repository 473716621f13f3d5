/* Where an outside ensemble is, and who we are to it. */
#pragma once

#include "cluster/net/endpoint.h"
#include "cluster/zk/tls.h"
#include "engine/base/buffer.h"

/* Zero it first. */
struct ensemble {
    struct endpoint *servers;
    size_t count;
    struct buffer root;        /* the chroot: empty, or an absolute path */
    struct buffer credentials; /* "USER:PASSWORD\n" for each digest identity */
    struct buffer sasl;        /* "USER:PASSWORD", or empty */
    SSL_CTX *tls;              /* NULL for plain TCP */
};

/* Takes ZooKeeper's connection string: HOST[:PORT],...[/CHROOT]. */
bool ensemble_parse(struct ensemble *ensemble, const char *text, struct failure *failure);

/* Reads a file of USER:PASSWORD lines, which other users must not be able to read. */
bool ensemble_read_credentials(struct ensemble *ensemble, const char *path,
                               struct failure *failure);

/* The same for SASL, where the file has one line. */
bool ensemble_read_sasl(struct ensemble *ensemble, const char *path, struct failure *failure);

bool ensemble_use_tls(struct ensemble *ensemble, const struct zk_tls_files *files,
                      struct failure *failure);

void ensemble_free(struct ensemble *ensemble);

/* Is `user` the name in one of the credentials? */
bool ensemble_has_user(const struct ensemble *ensemble, struct slice user);
