/* The input of `quorumfs txn`: it reads the same with other line ends and spacing, and each path in
 * it that the mount accepts comes back as the same node from the spelling that the mount shows. */
#include "tools/cli/txn_text.h"

#include "cluster/base/text.h"
#include "engine/base/check.h"
#include "fs/control/paths.h"
#include "tests/fuzz/lib/fuzz.h"

static void check_path(struct slice spelling)
{
    struct buffer real = {0};
    struct buffer shown = {0};
    struct buffer again = {0};
    struct name last;
    if (control_path_parse(spelling, &real, &last) == 0 && !(last.flags.set & NAME_SEQ)) {
        CHECK(real.length <= spelling.length + 1);
        control_path_show(&shown, buffer_slice(&real));
        if (shown.length <= LIMIT_PATH_BYTES) {
            CHECK(control_path_parse(buffer_slice(&shown), &again, &last) == 0);
            CHECK(slice_equal(buffer_slice(&real), buffer_slice(&again)));
        }
    }
    buffer_free(&real);
    buffer_free(&shown);
    buffer_free(&again);
}

static struct buffer steps_of(struct slice text)
{
    struct buffer steps = {0};
    struct txn_step step = {0};
    struct failure failure;
    enum txn_reading reading;
    while ((reading = txn_text_next(&text, &step, &failure)) == TXN_STEP) {
        check_path(buffer_slice(&step.path));
        buffer_put_u8(&steps, (uint8_t)step.verb);
        buffer_put_counted(&steps, buffer_slice(&step.path));
        buffer_put_counted(&steps, buffer_slice(&step.argument));
    }
    buffer_put_u8(&steps, (uint8_t)reading);
    buffer_free(&step.path);
    buffer_free(&step.argument);
    return steps;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer untidy = {0};
    for (struct slice rest = slice_of(data, size); rest.length > 0;) {
        buffer_printf(&untidy, "\r\n \t");
        buffer_put(&untidy, text_next_line(&rest));
        buffer_printf(&untidy, " \r\n");
    }
    struct buffer expected = steps_of(slice_of(data, size));
    struct buffer seen = steps_of(buffer_slice(&untidy));
    CHECK(slice_equal(buffer_slice(&expected), buffer_slice(&seen)));
    buffer_free(&untidy);
    buffer_free(&expected);
    buffer_free(&seen);
    return 0;
}
