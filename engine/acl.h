/* Access control lists, callers' identities, and mode bits as a view of an ACL.
 *
 * ACLs and identity lists are both runs of encoded entries, so they travel in transactions as they
 * are. The schemes are `world`, `digest`, `sasl`, `x509`, `ip`, `uid` and `gid`; `auth` in a new
 * ACL stands for the caller's own identities. The `uid` entry names the node's owner and the `gid`
 * entry its group; only format 1 let an ACL name more of either. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"
#include "engine/base/table.h"

enum permission { /* ZooKeeper's numbers */
    PERMIT_READ = 1,
    PERMIT_WRITE = 2,
    PERMIT_CREATE = 4,
    PERMIT_DELETE = 8,
    PERMIT_ADMIN = 16,
    PERMIT_ALL = 31,
};

struct acl_entry {
    uint32_t permissions; /* 0 in an identity */
    struct slice scheme;
    struct slice id; /* for digest, "user:base64(sha1(user:password))"; for ip, as text */
};

/* A node's ACL. The tree owns it, and shares it between nodes. */
struct acl {
    struct slice entries;
    /* The mode bits that entries cannot say: 0111 are a file's execute bits, 07000 are setuid,
     * setgid and sticky, and ACL_HIDDEN(0111) are the search bits that a directory withholds.
     * The bits above those say where the entries came from. */
    uint32_t bits;
    /* The tree's own. */
    size_t references;
    struct table_link link;
};
#define ACL_HIDDEN(search_bits) ((uint32_t)(search_bits) << 12)
#define ACL_EXPLICIT (1U << 21)  /* see node_acl_is_explicit */
#define ACL_INHERITED (1U << 22) /* made with a mode, below a directory whose ACL is explicit */

struct caller {
    bool superuser;
    struct slice identities; /* world:anyone goes without saying */
};

#define ACL_NOBODY UINT32_MAX

struct ownership {
    uint32_t mode; /* 07777 */
    uint32_t uid;  /* ACL_NOBODY if the ACL names none: show the superuser */
    uint32_t gid;
};

void acl_put(struct buffer *entries, struct acl_entry entry);

/* Appends a `uid` or `gid` entry. */
void acl_put_number(struct buffer *entries, const char *scheme, uint32_t id, uint32_t permissions);

/* Takes the first entry off `entries`. False at the end, or at bytes that are no entry. */
bool acl_next(struct slice *entries, struct acl_entry *entry);

/* Appends `asked` as it is stored: checked, `auth` expanded and repeats dropped. False if invalid.
 */
bool acl_resolve(struct buffer *entries, struct slice asked, const struct caller *caller);

/* The entries for clients are those of the schemes `digest`, `sasl`, `x509` and `ip`. */
bool acl_names_clients(struct slice entries);
void acl_put_for_clients(struct buffer *to, struct slice entries);
void acl_put_without_clients(struct buffer *to, struct slice entries);

/* Is the caller the user or in the group `id`? `scheme` is "uid" or "gid". */
bool caller_is(const struct caller *caller, const char *scheme, uint32_t id);

/* Is it a protocol client? Only a mount's callers have a uid. */
bool caller_is_client(const struct caller *caller);

/* Does the caller have any one of `permissions`? */
bool acl_allows(const struct acl *acl, const struct caller *caller, uint32_t permissions);

/* May the caller pass through a directory with this ACL? Only a mode set through a mount says no.
 */
bool acl_allows_search(const struct acl *acl, const struct caller *caller);

bool acl_is_owner(const struct acl *acl, const struct caller *caller);

struct ownership acl_ownership(const struct acl *acl, bool directory);

/* Appends the entries of `old`, which may be NULL, edited to show `ownership`, and returns the
 * `bits` to go with them. Entries of other schemes stay. */
uint32_t acl_put_ownership(struct buffer *entries, const struct acl *old,
                           struct ownership ownership, bool directory);

/* Appends the entries of `by_mode`, in which the group and others get what the directory with the
 * ACL `source` gives them, and returns the `bits` to go with them. */
uint32_t acl_put_shared(struct buffer *entries, const struct acl *by_mode,
                        const struct acl *source);

/* Do the entries name at most one user and one group? A mode can show no more. */
bool acl_fits_mode(struct slice entries);

/* Appends to `entries` the owner and the group of `old`, where they name none. */
void acl_keep_owners(struct buffer *entries, const struct acl *old);

/* The `bits` for `entries` when they replace `old`: whoever may now read may also search. */
uint32_t acl_bits_after(const struct acl *old, struct slice entries);

/* Appends those of `entries` that are no part of their mode, and would not alter that of `to`. */
void acl_put_beyond_mode(struct buffer *to, struct slice entries);

/* zkCli's text form: "scheme:id:cdrwa,...". */
void acl_format(struct buffer *text, struct slice entries);
bool acl_parse(struct buffer *entries, struct slice text, struct failure *failure);
