/* Answering one question about history. This blocks until the whole answer is written. */
#pragma once

#include "cluster/history/answer.h"
#include "cluster/history/historian.h"
#include "cluster/store/past.h"

struct inquiry {
    struct inquirer inquirer;
    struct slice question;
    const struct tree *now;
    const struct past *past; /* NULL if there is no history, */
    const char *why_none;    /* and then this says so */
};

void respond(const struct inquiry *inquiry, struct answer_writer *writer);
