/* The files in DIR/.quorumfs/, which are not nodes. fs/control/ defines them, and serves them: of
 * size 0, owned by the user who mounted, with or without a quorum.
 * The mount itself raises the inotify event on "state" when the role changes.
 *
 * names.h maps between real names and those that the mount shows. */
#pragma once

#include <uv.h>

#include "fs/account.h"
#include "fs/call.h"
#include "fs/owners/inquiry.h"

#define CONTROL_DIRECTORY ".quorumfs"
#define CONTROL_STATE_FILE "state"

/* One open() of a control file. The mount owns it, until after `release`. */
struct control_handle {
    uv_loop_t *loop;
    struct service *service;
    /* What a file without `read` gives, by offset. Fill it in `open`, or in `write`, after which
     * reading starts from its beginning again. The mount frees it. */
    struct buffer content;
    void *state;          /* the file's own */
    struct charge charge; /* to the opener, for all that it keeps. The mount ends it. */
    struct call *reader;  /* of a stream, while it waits for more; see control_await */
    size_t reader_size;
};

/* Counts more bytes to the handle, or gives ENOBUFS. `cause` is as for account_ask. */
int control_take(struct control_handle *handle, size_t bytes, const char *cause);
void control_return(struct control_handle *handle, size_t bytes);

/* For the `read` of a stream that a write starts. Keeps the call as the handle's `reader`, until
 * control_take_reader or a signal. False if it has answered it instead: with the end while there is
 * no `state`, or with EBUSY for a second reader. */
bool control_await(struct control_handle *handle, struct call *call, size_t size);
struct call *control_take_reader(struct control_handle *handle);

/* Each callback may be NULL. The kernel may send several calls on one handle at once. */
struct control_file {
    const char *name;
    mode_t mode; /* such as 0444 */
    /* While it is open, stopping the mount leaves the session and its holds, as a crash would. */
    bool keeps_session;
    /* A write waits for the barrier, and fails without a quorum, as a read of the tree does. */
    bool reads_tree;
    /* Returns 0 or an errno, and does not answer the call. After an error there is no `release`. */
    int (*open)(struct control_handle *handle, struct call *call);
    /* Must a `read` wait a little longer? It is asked again at each tick. */
    bool (*delays)(const struct control_handle *handle);
    /* Before each `read`: adds what that will need to know about owners. */
    void (*ask)(struct control_handle *handle, struct inquiry *inquiry);
    /* A stream: answer, now or later, with at most `size` bytes. */
    void (*read)(struct control_handle *handle, struct call *call, size_t size);
    /* `data` is good until this returns. The kernel splits a write() of more than about 1 MiB, and
     * sends one write at a time to a file, whoever opened it: do long waits in `read`. */
    void (*write)(struct control_handle *handle, struct call *call, struct slice data);
    /* The last close. When the mount stops, every waiting call is interrupted first. */
    void (*release)(struct control_handle *handle);
};

/* Ends with NULL. */
extern const struct control_file *const control_files[];
