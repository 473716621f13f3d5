/* Inodes: what the kernel knows of the tree. An inode's address is its FUSE node id.
 *
 * A node has at most one plain inode, under its real name. Each flagged spelling gets another,
 * since OPEN carries no name. An inode never changes type, and outlives its node while it is open.
 * It is freed when the kernel has forgotten it and the last reference is dropped. */
#pragma once

#include <fuse_lowlevel.h>

#include "engine/tree.h"
#include "fs/account.h"
#include "fs/limits.h"
#include "fs/names.h"
#include "fs/replay/protocol.h"

struct backlog;
struct fs;
struct job;
struct value;

enum inode_kind {
    INODE_NODE,
    INODE_DATA,    /* the .data of the directory `node` */
    INODE_MADE_UP, /* a link of PREFIX@last, or one of the replay's blanks */
    INODE_CONTROL,
};

struct inode {
    enum inode_kind kind;
    mode_t type;   /* S_IFREG, S_IFDIR or S_IFLNK */
    uint64_t node; /* 0 for a new file that is unborn: not yet in the tree */
    struct name_flags flags;
    ino_t serial; /* st_ino: the node's id, unless the file was open before it had one */
    /* Where the kernel has it, which lags behind the tree until a rename has been replayed. */
    struct inode *parent;
    char *name;

    uint64_t lookups; /* the kernel's references */
    uint32_t references;
    bool plain;
    bool seen;         /* or reachable, by others than the replay process: it may be watched */
    bool deleted_here; /* by a call on this mount */
    bool gone;         /* the kernel knows that it has no name */
    pid_t creator;     /* the thread whose open made it, until that has asked for its mode */

    /* What is shown while there is no node. */
    bool persistent;
    struct ownership ownership;
    int64_t mtime;
    struct node_stat *last_stat; /* owned; NULL until the node is deleted or replaced */

    struct list handles;
    struct list locks;
    struct value *recent[RECENT_VALUES]; /* see value.h */
    struct charge values; /* for those: to its oldest opener, or else to who last looked it up */
    struct charge spelling;
    bool value_lost;       /* its node is gone, and that user had no room for a copy */
    uint32_t late_commits; /* of it or of a child, begun by a last close */
    uint32_t arrivals;     /* of directories from other parents, still to be replayed */
    struct job *content_jobs[REPLAY_CONTENT_KINDS]; /* queued, and not begun */
    uint32_t jobs;                                  /* of the replay, for it or for a child */
    struct backlog *backlog;

    struct table_link by_node;
    struct list in_mount;
};

struct inodes {
    struct table by_node;
    struct list all;
    ino_t last_serial;
    struct inode *root;
    struct inode *control_directory;
};

void inodes_start(struct fs *fs);
void inodes_free(struct fs *fs);

struct inode *inode_from(struct fs *fs, fuse_ino_t number);
fuse_ino_t inode_number(const struct inode *inode);

/* These four return a new reference. */
struct inode *inode_new(struct fs *fs, enum inode_kind kind, mode_t type, struct inode *parent,
                        const char *name);
struct inode *inode_plain(struct fs *fs, const struct node *node);
struct inode *inode_data(struct fs *fs, struct inode *directory);
struct inode *inode_flagged(struct fs *fs, struct inode *parent, const char *spelling,
                            const struct name_flags *flags, uint64_t node, mode_t type);

/* The plain inode of that kind, if there is one. No reference is taken. */
struct inode *inode_find(const struct fs *fs, uint64_t node, enum inode_kind kind);

/* Walks every inode of a node, but for those spelled with @version. Start with NULL. */
struct inode *inode_next_of(const struct fs *fs, uint64_t node, const struct inode *inode);

/* Has the node more inodes than FREE_SPELLINGS? */
bool inode_is_crowded(const struct fs *fs, uint64_t node);

/* The st_ino that every inode of that kind shows for the node. */
ino_t inode_serial_for(const struct fs *fs, uint64_t node, enum inode_kind kind);

/* Both take NULL. */
struct inode *inode_keep(struct inode *inode);
void inode_drop(struct fs *fs, struct inode *inode);
void inode_forget(struct fs *fs, struct inode *inode, uint64_t lookups);

/* Gives an unborn inode its node. It becomes the plain one if it can. */
void inode_adopt(struct fs *fs, struct inode *inode, uint64_t node);

void inode_move(struct fs *fs, struct inode *inode, struct inode *parent, const char *name);

/* Copies what `inode` will show once `node` is gone. */
void inode_remember(struct inode *inode, const struct node *node);

/* NULL if it has none, or no longer. */
const struct node *inode_node(const struct fs *fs, const struct inode *inode);

/* Was it looked up with @version or @mzxid, and has its node gone since? Such an inode keeps
 * nothing of the node, and a change through it has lost its race. */
bool inode_is_outrun(const struct fs *fs, const struct inode *inode);

/* The flags of an OP_SET_DATA through it. */
uint32_t inode_write_flags(const struct inode *inode);

/* Reads a name that the kernel gave in `parent`. */
int inode_parse_name(const struct fs *fs, const struct inode *parent, const char *spelling,
                     struct name *name);

/* A table key for a name in a directory. */
uint64_t inode_name_key(const struct inode *parent, struct slice name);

mode_t node_file_type(const struct node *node);

/* Appends the node's name as the mount shows it, and a NUL that the length does not count. */
void node_show_name(struct buffer *spelling, const struct node *node);
