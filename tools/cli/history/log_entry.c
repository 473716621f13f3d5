#include "tools/cli/history/log_entry.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <pwd.h>
#include <stdlib.h>
#include <time.h>

#include "cluster/base/json.h"
#include "tools/cli/history/diff.h"
#include "tools/cli/history/plain_text.h"

static const char *const events[ENTRY_KIND_COUNT] = {
    [ENTRY_CREATED] = "created", [ENTRY_CHANGED] = "changed",   [ENTRY_ACCESS] = "access",
    [ENTRY_TOUCHED] = "touched", [ENTRY_DELETED] = "deleted",   [ENTRY_MOVED] = "moved",
    [ENTRY_LOCKED] = "locked",   [ENTRY_UNLOCKED] = "unlocked",
};

static const struct {
    const char *word;
    const char *phrase;
} reasons[REASON_COUNT] = {
    [REASON_OWNER_EXITED] = {"owner-exited", "its owner exited"},
    [REASON_ABANDONED] = {"abandoned", "making it had timed out"},
    [REASON_SESSION_EXPIRED] = {"session-expired", "the session expired"},
    [REASON_SESSION_CLOSED] = {"session-closed", "the client closed its session"},
    [REASON_MOUNT_STOPPED] = {"mount-stopped", "the mount was stopped"},
    [REASON_MOUNT_RESTARTED] = {"mount-restarted", "the mount was started again"},
    [REASON_TTL] = {"ttl", "its time to live ran out"},
    [REASON_CONTAINER_EMPTY] = {"container-empty", "its last child had gone"},
    [REASON_NEW_CLUSTER] = {"new-cluster", "a new cluster began"},
    [REASON_KEY_REVOKED] = {"key-revoked", "its owner's key was revoked"},
};

static const char *const types[] = {
    [NODE_BLANK] = "directory",
    [NODE_FILE] = "file",
    [NODE_DIRECTORY] = "directory",
    [NODE_LINK] = "link",
};
static const char *const lives[] = {
    [LIFE_EPHEMERAL] = "ephemeral", [LIFE_CONTAINER] = "container", [LIFE_TTL] = "ttl"};
static const char *const lock_modes[] = {
    [LOCK_MODE_SHARED] = "shared", [LOCK_MODE_EXCLUSIVE] = "exclusive"};

/* As this host knows the user, or NULL. A log has long runs of one user, and a look-up is slow. */
static const char *user_name(uint32_t uid)
{
    static uint32_t last_uid = ACL_NOBODY;
    static const struct passwd *last;
    if (uid != last_uid)
        last = getpwuid(uid);
    last_uid = uid;
    return last != NULL ? last->pw_name : NULL;
}

static void print_author(const struct author *author)
{
    if (author->is_client)
        printf("client ");
    else if (author->has_uid && user_name(author->uid) != NULL)
        printf("%s@", user_name(author->uid));
    else if (author->has_uid)
        printf("%" PRIu32 "@", author->uid);
    print_plainly(author->host.length > 0 ? author->host : slice_text("the cluster"), "");
    if (author->key.length > 0) {
        printf(" with key ");
        print_plainly(author->key, "");
    }
    struct slice rest = author->identities;
    for (struct acl_entry identity; acl_next(&rest, &identity);) {
        printf(", %.*s:", SLICE_FORMAT(identity.scheme));
        print_plainly(identity.id, "");
    }
    if (author->command.length > 0) {
        printf(", ");
        print_plainly(author->command, "");
    }
    if (author->pid != 0)
        printf(" (pid %" PRIu32 ")", author->pid);
}

static void print_heading(const struct entry *entry)
{
    char date[64] = "";
    struct tm parts;
    if (localtime_r(&(time_t){entry->time / 1000}, &parts) != NULL)
        strftime(date, sizeof date, "%F %T %z", &parts);
    printf("zxid 0x%" PRIx64 "\nAuthor: ", entry->zxid);
    print_author(&entry->author);
    printf("\nDate:   %s\n\n", date);
}

static void print_path(const struct source *source, const struct entry *entry, struct slice path)
{
    struct buffer shown = {0};
    if (path.length == 0) {
        printf("(a place that you may not read)");
        return;
    }
    print_plainly(slice_text(source_show_path(source, path, &shown)), "");
    if (entry->type == NODE_DIRECTORY || entry->type == NODE_BLANK)
        putchar('/');
    buffer_free(&shown);
}

static void print_summary(const struct source *source, const struct entry *entry)
{
    printf("    %-8s ", events[entry->kind]);
    if (entry->kind == ENTRY_MOVED) {
        print_path(source, entry, entry->from);
        printf(" -> ");
    }
    print_path(source, entry, entry->path);
    if (entry->lock != LOCK_MODE_NONE)
        printf(" (%s)", lock_modes[entry->lock]);
    else if (entry->owner_pid != 0)
        printf(" (ephemeral of pid %" PRIu32 ")", entry->owner_pid);
    else if (entry->life != LIFE_PERSISTENT)
        printf(" (%s)", lives[entry->life]);
    if (entry->reason != REASON_NONE)
        printf(": %s", reasons[entry->reason].phrase);
    putchar('\n');
}

static void print_access(const char *age, const struct entry_state *state)
{
    struct buffer text = {0};
    acl_format(&text, state->acl);
    printf("%s mode %04" PRIo32 ", ACL ", age, state->ownership.mode);
    print_plainly(buffer_slice(&text), "");
    putchar('\n');
    buffer_free(&text);
}

static void print_values(const struct entry *entry)
{
    const struct entry_state *before = &entry->before;
    const struct entry_state *after = &entry->after;
    if (!before->known && entry->kind == ENTRY_CHANGED)
        return;
    bool differs =
        before->known && after->known &&
        (before->ownership.mode != after->ownership.mode || !slice_equal(before->acl, after->acl));
    if (differs)
        print_access("old", before);
    if (differs || (entry->kind == ENTRY_ACCESS && after->known))
        print_access("new", after);
    print_diff(before->data, after->data);
}

void log_print_text(const struct source *source, const struct entry *entry,
                    const struct entry *previous)
{
    if (previous == NULL || previous->zxid != entry->zxid ||
        previous->author.pid != entry->author.pid ||
        !slice_equal(previous->author.host, entry->author.host)) {
        static bool any;
        if (any)
            putchar('\n');
        any = true;
        print_heading(entry);
    }
    print_summary(source, entry);
    print_values(entry);
}

/* These leave out what is not known. */
static void set_text(json_t *object, const char *key, struct slice text)
{
    if (text.length > 0)
        json_object_set_new(object, key, json_text(text));
}

static void set_word(json_t *object, const char *key, const char *word)
{
    set_text(object, key, slice_text(word != NULL ? word : ""));
}

static void set_number(json_t *object, const char *key, bool known, int64_t number)
{
    if (known)
        json_object_set_new(object, key, json_integer(number));
}

static void set_value(json_t *object, struct slice data)
{
    json_t *text = json_stringn(data.data, data.length);
    if (text != NULL) {
        json_object_set_new(object, "value", text);
        return;
    }
    unsigned char *encoded = allocate((data.length + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)data.data, (int)data.length);
    set_word(object, "value_base64", (const char *)encoded);
    free(encoded);
}

static void set_state(json_t *object, const char *key, const struct entry *entry,
                      const struct entry_state *state)
{
    if (!state->known)
        return;
    json_t *described = json_object();
    struct buffer acl = {0};
    acl_format(&acl, state->acl);
    if (entry->kind != ENTRY_ACCESS && entry->kind != ENTRY_TOUCHED)
        set_value(described, state->data);
    json_object_set_new(described, "mode", json_sprintf("%04" PRIo32, state->ownership.mode));
    set_text(described, "acl", buffer_slice(&acl));
    json_object_set_new(object, key, described);
    buffer_free(&acl);
}

static void set_author(json_t *object, const struct author *author)
{
    set_text(object, author->is_client ? "client" : "host", author->host);
    if (author->key.length > 0)
        set_text(object, "key", author->key);
    set_number(object, "uid", author->has_uid, author->uid);
    set_word(object, "user", author->has_uid ? user_name(author->uid) : NULL);
    set_number(object, "pid", author->pid != 0, author->pid);
    set_text(object, "command", author->command);
    if (!author->is_client)
        return;
    json_t *identities = json_array();
    struct slice rest = author->identities;
    for (struct acl_entry identity; acl_next(&rest, &identity);)
        json_array_append_new(identities, json_pack("{soso}", "scheme", json_text(identity.scheme),
                                                    "id", json_text(identity.id)));
    json_object_set_new(object, "identities", identities);
}

void log_print_json(const struct source *source, const struct entry *entry)
{
    char date[64] = "";
    struct tm parts;
    struct buffer text = {0};
    if (gmtime_r(&(time_t){entry->time / 1000}, &parts) != NULL)
        strftime(date, sizeof date, "%FT%T", &parts);
    json_t *object = json_pack("{sososs}", "zxid", json_sprintf("0x%" PRIx64, entry->zxid), "time",
                               json_sprintf("%s.%03dZ", date, (int)(entry->time % 1000)), "event",
                               events[entry->kind]);
    if (entry->path.length > 0)
        set_word(object, "path", source_show_path(source, entry->path, &text));
    if (entry->from.length > 0)
        set_word(object, "from", source_show_path(source, entry->from, &text));
    set_word(object, "type", types[entry->type]);
    set_number(object, "version", true, entry->version);
    set_word(object, "life", lives[entry->life]);
    set_number(object, "owner_pid", entry->owner_pid != 0, entry->owner_pid);
    set_word(object, "lock", lock_modes[entry->lock]);
    set_author(object, &entry->author);
    set_word(object, "reason", reasons[entry->reason].word);
    set_state(object, "old", entry, &entry->before);
    set_state(object, "new", entry, &entry->after);
    text.length = 0;
    json_put(&text, object, JSON_COMPACT | JSON_ENSURE_ASCII);
    fwrite(text.data, 1, text.length, stdout);
    json_decref(object);
    buffer_free(&text);
}
