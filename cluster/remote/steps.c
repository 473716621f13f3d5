/* ZooKeeper's operations, as a plan keeps them. */
#include "cluster/remote/internal.h"
#include "engine/path.h"

static struct step *add_step(struct plan *plan, enum entry_kind event, struct slice path)
{
    struct step step = {.event = event, .version = ZK_ANY_VERSION};
    buffer_put(&step.path, path);
    buffer_put(&plan->steps, slice_of(&step, sizeof step));
    return &plan_steps(plan)[plan_step_count(plan) - 1];
}

static struct step *add_operation(struct plan *plan, enum entry_kind event,
                                  const struct zk_message *operation)
{
    zk_put_operation(&plan->operations, operation);
    return add_step(plan, event, operation->path);
}

struct step *plan_check(struct plan *plan, struct slice path, int32_t version)
{
    return add_operation(plan, 0, &(struct zk_message){ZK_CHECK, .path = path, .version = version});
}

struct step *plan_delete(struct plan *plan, struct slice path, int32_t version)
{
    return add_operation(plan, ENTRY_DELETED,
                         &(struct zk_message){ZK_DELETE, .path = path, .version = version});
}

struct step *plan_write(struct plan *plan, struct slice path, struct slice data, bool null_data,
                        int32_t version)
{
    struct step *step =
        add_operation(plan, ENTRY_WRITTEN,
                      &(struct zk_message){ZK_SET_DATA, .path = path, .data = data,
                                           .null_data = null_data, .version = version});
    if (version >= 0 && version < LIMIT_VERSION)
        step->version = version + 1;
    return step;
}

struct step *plan_set_acl(struct plan *plan, struct slice path, struct slice entries,
                          int32_t aversion)
{
    plan->sets_acl = true;
    plan->aversion = aversion;
    buffer_put(&plan->acl, entries);
    return add_step(plan, ENTRY_LOOK, path);
}

struct step *plan_create(const struct remote *remote, struct plan *plan, struct slice path,
                         const struct op *op)
{
    static const struct {
        enum zk_opcode type;
        enum zk_create_mode modes[2];
    } lives[] = {
        [LIFE_PERSISTENT] = {ZK_CREATE, {ZK_PERSISTENT, ZK_PERSISTENT_SEQUENTIAL}},
        [LIFE_EPHEMERAL] = {ZK_CREATE, {ZK_EPHEMERAL, ZK_EPHEMERAL_SEQUENTIAL}},
        [LIFE_CONTAINER] = {ZK_CREATE_CONTAINER, {ZK_CONTAINER}},
        [LIFE_TTL] = {ZK_CREATE_TTL, {ZK_TTL, ZK_TTL_SEQUENTIAL}},
    };
    bool sequential = (op->flags & OP_SEQUENTIAL) != 0;
    struct buffer entries = {0};
    struct buffer wire = {0};
    access_put_sendable(remote, &entries, op->acl);
    struct zk_message create = {
        .type = lives[op->life].type,
        .mode = (int32_t)lives[op->life].modes[sequential],
        .number = (int64_t)op->number,
        .path = path,
        .data = op->data,
        .null_data = op->type == NODE_DIRECTORY && op->data.length == 0,
        .list = zk_acl_to_wire(&wire, buffer_slice(&entries)),
    };
    struct step *step = add_operation(plan, ENTRY_CREATED, &create);
    buffer_free(&wire);
    buffer_free(&entries);
    step->sequential = sequential;
    step->version = 0;
    step->type = op->type;
    step->key = op->life == LIFE_EPHEMERAL ? op->key : 0;
    step->holder = op->holder;
    return step;
}

static struct step *create_own(const struct remote *remote, struct plan *plan, struct slice path,
                               struct slice data, uint32_t flags)
{
    struct buffer entries = {0};
    access_put_own(remote, &entries);
    struct op op = {.flags = flags,
                    .type = NODE_FILE,
                    .life = LIFE_EPHEMERAL,
                    .data = data,
                    .acl = buffer_slice(&entries)};
    struct step *step = plan_create(remote, plan, path, &op);
    buffer_free(&entries);
    return step;
}

void plan_create_own(const struct remote *remote, struct plan *plan, struct slice path,
                     struct slice data)
{
    create_own(remote, plan, path, data, 0);
}

void plan_pass_through(const struct remote *remote, struct plan *plan, struct slice path)
{
    plan_create_own(remote, plan, path, slice_of("", 0));
    plan_delete(plan, path, ZK_ANY_VERSION);
}

void plan_check_sequence(const struct remote *remote, struct plan *plan, struct slice prefix,
                         uint64_t sequence)
{
    struct step *step = create_own(remote, plan, prefix, slice_of("", 0), OP_SEQUENTIAL);
    step->sequential = false; /* its whole name is known */
    path_put_sequence(&step->path, sequence);
    plan_delete(plan, buffer_slice(&step->path), ZK_ANY_VERSION);
}

void plan_prepend(struct plan *plan, struct plan *first)
{
    buffer_put(&first->steps, buffer_slice(&plan->steps));
    buffer_put(&first->operations, buffer_slice(&plan->operations));
    buffer_free(&plan->steps);
    buffer_free(&plan->operations);
    plan->steps = first->steps;
    plan->operations = first->operations;
    *first = (struct plan){0};
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan_step_count(plan); i++) {
        buffer_free(&plan_steps(plan)[i].path);
        buffer_free(&plan_steps(plan)[i].source);
    }
    buffer_free(&plan->results);
    buffer_free(&plan->steps);
    buffer_free(&plan->operations);
    buffer_free(&plan->acl);
    *plan = (struct plan){0};
}

bool step_names(const struct step *step, struct slice path)
{
    if (step->sequential && !step->numbered) {
        if (path.length < PATH_SEQUENCE_DIGITS)
            return false;
        path.length -= PATH_SEQUENCE_DIGITS;
    }
    return slice_equal(buffer_slice(&step->path), path);
}

bool step_take_name(struct step *step, struct slice path)
{
    if (!step_names(step, path))
        return false;
    step->numbered = true;
    step->path.length = 0;
    buffer_put(&step->path, path);
    return true;
}
