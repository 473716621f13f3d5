/* The leader's side of a change of members: from the operator's words to the members wanted. */
#include <inttypes.h>

#include "cluster/replica/internal.h"

struct wish {
    struct slice joining;
    struct slice leaving;
    struct slice members;
    bool repeated;
};

static bool remove_leaving(struct members *wanted, const struct wish *wish, struct failure *failure)
{
    for (struct slice rest = wish->leaving; rest.length > 0;) {
        uint32_t id;
        if (!members_parse_id(slice_cut(&rest, ','), &id, failure))
            return false;
        if (members_find(wanted, id) == NULL && !wish->repeated)
            return failure_set(failure, "there is no member %u; see quorumfs status", id);
        members_remove(wanted, id);
    }
    return true;
}

static bool add_joining(struct members *wanted, const struct wish *wish, struct failure *failure)
{
    struct members joining = {0};
    if (!members_parse(&joining, wish->joining, failure))
        return false;
    for (size_t i = 0; i < joining.count; i++)
        if (!members_put(wanted, &joining.list[i]))
            return failure_set(failure, "a cluster has at most %d members", MEMBERS_LIMIT);
    return true;
}

static bool work_out(const struct replica *replica, const struct wish *wish, struct members *wanted,
                     struct failure *failure)
{
    const struct members *current = &replica->zab.current.members;
    const struct member *self = members_find(&replica->addresses, replica->service.member_id);
    bool incremental = wish->joining.length > 0 || wish->leaving.length > 0;
    if (self->address[0] == '\0')
        return failure_set(
            failure,
            "this tree has no network address; start it again with --id %u, --peers and --key",
            self->id);
    if (incremental == (wish->members.length > 0))
        return failure_set(failure, "name either members to add and remove, or the whole new list");
    if (!incremental)
        return members_parse(wanted, wish->members, failure);

    for (size_t i = 0; i < current->count; i++)
        if (!current->list[i].leaving)
            members_put(wanted, &current->list[i]);
    /* A tree that began on one host has had no address until now. */
    if (current->count == 1) {
        struct member first = *self;
        first.observer = false;
        members_put(wanted, &first);
    }
    return remove_leaving(wanted, wish, failure) && add_joining(wanted, wish, failure) &&
           members_check_addresses(wanted, failure);
}

static enum error reconfigure(struct replica *replica, const struct wish *wish, uint64_t from,
                              struct failure *failure)
{
    struct zab *zab = &replica->zab;
    struct members wanted = {0};
    if (!work_out(replica, wish, &wanted, failure))
        return ERROR_BAD_ARGUMENTS;
    if (from != 0 && from != zab->current.zxid) {
        failure_set(failure, "the members are at version %" PRIx64 ", not %" PRIx64,
                    zab->current.zxid, from);
        /* It may have been this very change that moved them on. */
        return wish->repeated ? ERROR_TIMED_OUT : ERROR_BAD_VERSION;
    }
    if (store_room(replica->store, 0) == STORE_ROOM_NONE) {
        failure_set(failure, "the leader's disk is full; make room on it");
        return ERROR_NO_SPACE;
    }
    return zab_reconfigure(zab, &wanted, failure);
}

static enum error step_down(struct replica *replica, struct failure *failure)
{
    if (zab_hand_over(&replica->zab))
        return ERROR_NONE;
    failure_set(failure, "no other voter could take over from member %u",
                replica->service.member_id);
    return ERROR_NO_QUORUM;
}

bool reconfigure_asked(struct replica *replica, uint32_t member, const struct message *change)
{
    struct reader reader = reader_of(change->body);
    enum member_action action = reader_bounded(&reader, MEMBER_STEP_DOWN);
    struct wish wish = {.repeated = change->flags & MESSAGE_REPEATED};
    wish.joining = reader_counted(&reader);
    wish.leaving = reader_counted(&reader);
    wish.members = reader_counted(&reader);
    if (!reader_finished(&reader))
        return false;

    struct failure why = {""};
    enum error error = action == MEMBER_STEP_DOWN ? step_down(replica, &why)
                                                  : reconfigure(replica, &wish, change->zxid, &why);
    struct buffer body = {0};
    buffer_put_varint(&body, error);
    buffer_put(&body, slice_text(why.message));
    replica_send(replica, member,
                 (struct message){MESSAGE_CHANGED,
                                  .zxid = error == ERROR_NONE ? replica->zab.current.zxid : 0,
                                  .number = change->number, .body = buffer_slice(&body)});
    buffer_free(&body);
    return true;
}
