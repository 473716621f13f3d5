/* What `mount` and `serve` are told: their options, over a --config file, over the defaults. */
#pragma once

#include <limits.h>

#include "cluster/host/host.h"
#include "cluster/remote/ensemble.h"
#include "cluster/zk/options.h"
#include "tools/cli/client_key_file.h"
#include "tools/cli/command.h"

#define DEFAULT_SESSION_TIMEOUT_MS 5000
#define LEAST_SESSION_TIMEOUT_MS 100
#define MOST_SESSION_TIMEOUT_MS 3600000

/* clang-format off */
#define MEMBER_OPTIONS \
    {"data", 0, "DIR", "where the tree is stored (under /var/lib/quorumfs for root)"}, \
    {"id", 0, "N", "which of the peers this is"}, \
    {"peers", 0, "LIST", "the members: ID=HOST:PORT[:observer],..."}, \
    {"key", 0, "FILE", "the cluster's secret, from 'keygen'; or a client's, from 'key add'"}, \
    {"peer-listen", 0, "ADDR:PORT", "where to listen for peers, if not at the address in --peers"}, \
    {"zk-listen", 0, "[ADDR:]PORT", "serve ZooKeeper's clients (ADDR is 127.0.0.1)"}, \
    {"session-timeout", 0, "MS", "how long a silent host keeps its locks (5000)"}, \
    {"stale-reads", 0, NULL, "read locally, which may lag but needs no quorum"}, \
    {"history", 0, "SIZE", "disk for history; 0 keeps none (1G, at most a tenth of the disk)"}, \
    {"max-memory", 0, "SIZE", "refuse writes before the tree outgrows this (half the host's)"}, \
    {"config", 0, "FILE", "read these settings from a zoo.cfg"}
#define ENSEMBLE_OPTIONS \
    {"credentials", 0, "FILE", "log in to ZooKeeper with a digest: a line of USER:PASSWORD"}, \
    {"sasl", 0, "FILE", "log in to ZooKeeper with SASL DIGEST-MD5: a line of USER:PASSWORD"}, \
    {"tls", 0, NULL, "speak TLS to ZooKeeper; each --tls-* option implies it"}, \
    {"tls-ca", 0, "FILE", "the authorities of the servers' certificates (the system's)"}, \
    {"tls-cert", 0, "FILE", "the certificate to show, as PEM or PKCS #12"}, \
    {"tls-key", 0, "FILE", "its private key, if that is not in the same file"}, \
    {"tls-password", 0, "FILE", "a file with the password of those --tls-* files"}
/* clang-format on */

/* It points into itself, so it must not be copied. */
struct settings {
    struct host_options host;
    struct members members;
    struct zk_options zk;
    struct ensemble ensemble;          /* it has no servers unless the mount is its client */
    struct client_key_file client_key; /* with an id, those servers are members of a cluster */
    char data_directory[PATH_MAX];
    char key_file[PATH_MAX];
    char host_name[HOST_NAME_MAX + 1];
    bool listen_everywhere;
    bool stale_reads;           /* of the mount; readonlymode.enabled concerns only the port */
    struct buffer ignored_keys; /* of the --config file, as text for the log */
};

/* Fills in zeroed settings, or exits. `mount_point` is absolute, or NULL for `serve`. */
void settings_load(struct settings *settings, const struct arguments *arguments,
                   const char *mount_point);
void settings_free(struct settings *settings);

/* The value of --max-memory or maxMemory. */
bool settings_set_max_memory(struct settings *settings, const char *text, struct failure *failure);

/* Reads the option `name` and ENSEMBLE_OPTIONS, or exits. False if there is no such option. */
bool settings_take_ensemble(struct ensemble *ensemble, const struct arguments *arguments,
                            const char *name);
