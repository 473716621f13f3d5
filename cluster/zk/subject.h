/* The id of the x509 scheme: a certificate's subject, as Java's X500Principal.getName spells it.
 * OpenSSL's RFC 2253 form knows more keywords and escapes less, so its ids would not match the ACLs
 * that ZooKeeper made. */
#pragma once

#include <openssl/x509.h>

#include "engine/base/buffer.h"

void zk_put_subject(struct buffer *id, const X509 *certificate);
