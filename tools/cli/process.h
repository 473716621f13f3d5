/* Being a daemon: the background, the log, and telling whoever started it that it is ready. */
#pragma once

#include <stdbool.h>

/* Call it first. With `background` only a child returns, and the parent exits once the child is
 * ready, or with the child's status if it ends before that. */
void process_begin(bool background);

/* Until now the log has been plain lines on standard error, as from any command. From now on it
 * goes to syslog in the background, and otherwise has time stamps, or levels under systemd. */
void process_ready(void);

/* Sends a line such as "STOPPING=1" to systemd, if that is what started the process. */
void process_notify(const char *state);
