/* The users of a JAAS file, as ZooKeeper servers have it for SASL:
 *
 *     Server {
 *         org.apache.zookeeper.server.auth.DigestLoginModule required
 *         user_NAME="PASSWORD";
 *     };
 */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

/* Appends each user of the Server section, if there is one, as a counted name and password. Fails
 * on bad syntax, and on any other login module there. */
bool zk_jaas_parse(struct slice text, struct buffer *users, struct failure *failure);

/* False if there is no such user. As in Java, the last of a user's passwords counts. */
bool zk_jaas_password(struct slice users, struct slice name, struct slice *password);
