#include "engine/closing.h"

#include "engine/state/holds.h"

const struct session *tree_closing_session(const struct tree *tree, uint64_t id)
{
    const struct session *session = sessions_find(tree, id);
    return session != NULL && session_is_closing(session) ? session : NULL;
}
