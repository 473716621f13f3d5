#include "cluster/zk/layout.h"

#include "engine/base/check.h"

#define ROW(type) [(type)-ZK_CLOSE_SESSION]

static const struct zk_layout layouts[] = {
    ROW(ZK_CLOSE_SESSION) = {ALONE, {END}, {END}},
    ROW(ZK_ERROR) = {ONLY_REPLY, {END}, {CODE}},
    ROW(ZK_EVENT) = {ONLY_REPLY, {END}, {MODE, STATE, PATH}},
    ROW(ZK_CREATE) = {IN_MULTI, {PATH, DATA, ACL, MODE}, {PATH}},
    ROW(ZK_CREATE2) = {IN_MULTI, {PATH, DATA, ACL, MODE}, {PATH, STAT}},
    ROW(ZK_CREATE_CONTAINER) = {IN_MULTI, {PATH, DATA, ACL, MODE}, {PATH, STAT}},
    ROW(ZK_CREATE_TTL) = {IN_MULTI, {PATH, DATA, ACL, MODE, NUMBER}, {PATH, STAT}},
    ROW(ZK_DELETE) = {IN_MULTI, {PATH, VERSION}, {END}},
    ROW(ZK_SET_DATA) = {IN_MULTI, {PATH, DATA, VERSION}, {STAT}},
    ROW(ZK_CHECK) = {IN_MULTI, {PATH, VERSION}, {END}},
    ROW(ZK_SET_ACL) = {ALONE, {PATH, ACL, VERSION}, {STAT}},
    ROW(ZK_MULTI) = {ALONE, {OPERATIONS}, {RESULTS}},
    ROW(ZK_MULTI_READ) = {ALONE, {OPERATIONS}, {RESULTS}},
    ROW(ZK_EXISTS) = {ALONE, {PATH, WATCH}, {STAT}},
    ROW(ZK_GET_DATA) = {IN_MULTI, {PATH, WATCH}, {DATA, STAT}},
    ROW(ZK_GET_ACL) = {ALONE, {PATH}, {ACL, STAT}},
    ROW(ZK_GET_CHILDREN) = {IN_MULTI, {PATH, WATCH}, {NAMES}},
    ROW(ZK_GET_CHILDREN2) = {ALONE, {PATH, WATCH}, {NAMES, STAT}},
    ROW(ZK_GET_ALL_CHILDREN_NUMBER) = {ALONE, {PATH}, {MODE}},
    ROW(ZK_GET_EPHEMERALS) = {ALONE, {PATH}, {NAMES}},
    ROW(ZK_SYNC) = {ALONE, {PATH}, {PATH}},
    ROW(ZK_PING) = {ALONE, {END}, {END}},
    ROW(ZK_RECONFIG) = {ALONE, {MEMBERS, NUMBER}, {DATA, STAT}},
    ROW(ZK_ADD_WATCH) = {ALONE, {PATH, MODE}, {CODE}},
    ROW(ZK_CHECK_WATCHES) = {ALONE, {PATH, MODE}, {END}},
    ROW(ZK_REMOVE_WATCHES) = {ALONE, {PATH, MODE}, {END}},
    ROW(ZK_SET_WATCHES) = {ALONE, {NUMBER, WATCHES}, {END}},
    ROW(ZK_SET_WATCHES2) = {ALONE, {NUMBER, WATCHES, LASTING_WATCHES}, {END}},
    ROW(ZK_AUTH) = {ALONE, {MODE, PATH, DATA}, {END}},
    ROW(ZK_SASL) = {ALONE, {DATA}, {DATA}},
    ROW(ZK_WHO_AM_I) = {ALONE, {END}, {IDENTITIES}},
};

const struct zk_layout *zk_layout_of(enum zk_opcode type)
{
    static const struct zk_layout unknown = {UNKNOWN, {END}, {END}};
    uint32_t row = (uint32_t)type - (uint32_t)ZK_CLOSE_SESSION;
    return row < COUNT_OF(layouts) ? &layouts[row] : &unknown;
}
