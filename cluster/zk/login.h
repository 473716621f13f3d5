/* The client's side of SASL DIGEST-MD5, through Cyrus SASL. */
#pragma once

#include "engine/base/failure.h"
#include "engine/base/slice.h"

struct zk_login;

enum zk_login_step {
    ZK_LOGIN_GOES_ON,
    ZK_LOGIN_DONE, /* the server has proved that it knows the password too */
    ZK_LOGIN_FAILED,
};

/* Call it once, before any login. */
bool zk_login_prepare(struct failure *failure);

/* `credentials` is "USER:PASSWORD". The client speaks first, with an empty token. */
struct zk_login *zk_login_begin(struct slice credentials);

/* Takes the server's token, and gives the one to answer with, good until the login is next used. */
enum zk_login_step zk_login_step(struct zk_login *login, struct slice token, struct slice *answer);

/* Accepts NULL. */
void zk_login_end(struct zk_login *login);
