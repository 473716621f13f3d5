/* The secret that a cluster's members share. */
#pragma once

struct cluster_key {
    unsigned char bytes[32];
};
