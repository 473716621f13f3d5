/* `digest`: prints the ACL entry for a password. The password is never an argument, where every
 * user could see it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/base/text.h"
#include "cluster/zk/digest.h"
#include "tools/cli/command.h"

#define PASSWORD_BYTES 4096

static void read_password(struct buffer *text)
{
    struct failure failure;
    if (!isatty(STDIN_FILENO)) {
        if (!text_read(NULL, PASSWORD_BYTES, text, &failure))
            fail("%s", failure.message);
        return;
    }
    const char *typed = getpass("Password: ");
    if (typed == NULL)
        fail("cannot read the password: %s", strerror(errno));
    buffer_put(text, slice_text(typed));
}

static int run(const struct arguments *arguments)
{
    const char *user = arguments->operands[0];
    if (strpbrk(user, ":,") != NULL)
        fail_usage(arguments, "USER cannot hold ':' or ','; the password goes on standard input");
    struct buffer text = {0};
    read_password(&text);
    struct slice rest = slice_trim(buffer_slice(&text));
    struct slice password = text_next_line(&rest);
    if (password.length == 0 || rest.length > 0)
        fail("standard input must be one line, the password");

    struct buffer credentials = {0};
    struct buffer id = {0};
    buffer_printf(&credentials, "%s:", user);
    buffer_put(&credentials, password);
    if (!zk_digest_put_id(&id, buffer_slice(&credentials)))
        fail("OpenSSL does not provide SHA-1, which ZooKeeper's digests use");
    printf("digest:%s\n", id.data);
    buffer_free(&id);
    buffer_free(&credentials);
    buffer_free(&text);
    return EXIT_SUCCESS;
}

const struct command digest_command = {
    .name = "digest",
    .usage = "USER",
    .summary = "Print the ACL entry for a ZooKeeper client's password",
    .details = "It asks for the password, or reads it from standard input, and prints\n"
               "digest:USER:HASH. Add the permissions, such as :r, and put it in user.zk.acl.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
