/* Any bytes as a JAAS file. */
#include "cluster/zk/jaas.h"
#include "tests/fuzz/lib/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer users = {0};
    struct failure failure;
    struct slice password;
    if (zk_jaas_parse(slice_of(data, size), &users, &failure))
        zk_jaas_password(buffer_slice(&users), slice_text("b"), &password);
    buffer_free(&users);
    return 0;
}

void fuzz_make_seeds(void)
{
    fuzz_add_seed(
        slice_text("Server { org.apache.zookeeper.server.auth.DigestLoginModule required\n"
                   "user_a=\"x\\\"\" /* c */ user_b='y'; }; // d\nClient { m r k=v; };"));
}
