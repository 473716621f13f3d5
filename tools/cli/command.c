#include "tools/cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/base/report.h"
#include "engine/base/check.h"

#define LONGEST_WAIT_SECONDS 1e9
#define HELP_COLUMN 28

/* getopt_long's codes for options that have no letter. */
enum {
    CODE_HELP = 256,
    CODE_FIRST_OPTION,
};

void fail(const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    report(REPORT_ERROR, "%s", text.data);
    buffer_free(&text);
    exit(EXIT_FAILURE);
}

void fail_usage(const struct arguments *arguments, const char *format, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    report(REPORT_ERROR, "%s; see 'quorumfs %s --help'", text.data, arguments->command->name);
    buffer_free(&text);
    exit(EXIT_USAGE);
}

void flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output: %s", strerror(errno));
}

static int option_count(const struct command *command)
{
    int count = 0;
    while (command->options != NULL && command->options[count].name != NULL)
        count++;
    CHECK(count <= COMMAND_OPTION_LIMIT);
    return count;
}

static int option_code(const struct command *command, int index)
{
    char letter = command->options[index].letter;
    return letter != 0 ? letter : CODE_FIRST_OPTION + index;
}

static void print_help(const struct command *command)
{
    printf("Usage: quorumfs %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    if (command->details != NULL)
        printf("\n%s\n", command->details);
    if (option_count(command) > 0)
        printf("\nOptions:\n");
    for (int i = 0; i < option_count(command); i++) {
        const struct command_option *option = &command->options[i];
        int width = option->letter != 0 ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value != NULL ? option->value : "");
        printf("%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
    }
}

static void set_value(struct arguments *arguments, int index, const char *value)
{
    static struct buffer lists[COMMAND_OPTION_LIMIT];
    const char *form = arguments->command->options[index].value;
    if (form != NULL && strstr(form, ",...") != NULL) {
        buffer_printf(&lists[index], "%s%s", lists[index].length > 0 ? "," : "", value);
        value = lists[index].data;
    }
    arguments->values[index] = value;
}

static void take_option(struct arguments *arguments, int code, const char *word)
{
    const struct command *command = arguments->command;
    if (code == CODE_HELP || code == 'h') {
        print_help(command);
        flush_output();
        exit(EXIT_SUCCESS);
    }
    if (code == ':')
        fail_usage(arguments, "%s needs a value", word);
    for (int i = 0; i < option_count(command); i++) {
        if (code == option_code(command, i)) {
            set_value(arguments, i, optarg != NULL ? optarg : "");
            return;
        }
        if (code == '?' && optopt == option_code(command, i))
            fail_usage(arguments, "--%s takes no value", command->options[i].name);
    }
    if (optopt != 0 && optopt < CODE_HELP)
        fail_usage(arguments, "%s has no option '-%c'", command->name, optopt);
    fail_usage(arguments, "%s has no option '%s'", command->name, word);
}

static void parse_options(struct arguments *arguments, int count, char **words)
{
    const struct command *command = arguments->command;
    struct option names[COMMAND_OPTION_LIMIT + 2] = {{"help", no_argument, NULL, CODE_HELP}};
    char letters[2 * COMMAND_OPTION_LIMIT + 4] = "";
    char *end = slice_copy(letters, slice_text(command->ends_with_text ? "+:h" : ":h"));
    for (int i = 0; i < option_count(command); i++) {
        const struct command_option *option = &command->options[i];
        names[i + 1] = (struct option){
            .name = option->name, .has_arg = option->value != NULL, .val = option_code(command, i)};
        if (option->letter != 0)
            *end++ = option->letter;
        if (option->letter != 0 && option->value != NULL)
            *end++ = ':';
    }
    for (int code; (code = getopt_long(count, words, letters, names, NULL)) != -1;)
        take_option(arguments, code, words[optind - 1]);
    arguments->operands = words + optind;
    arguments->operand_count = count - optind;
}

int command_run(const struct command *command, int count, char **words)
{
    struct arguments arguments = {.command = command};
    for (int i = 1; i < count && command->child != CHILD_NEVER; i++) {
        if (strcmp(words[i], "--") == 0) {
            arguments.child = words + i + 1;
            count = i;
        }
    }
    parse_options(&arguments, count, words);

    if (arguments.child != NULL ? arguments.child[0] == NULL : command->child == CHILD_REQUIRED)
        fail_usage(&arguments, "%s needs a command to run, after '--'", command->name);
    if (arguments.operand_count < command->least_operands)
        fail_usage(&arguments, "too few arguments for %s %s", command->name, command->usage);
    if (arguments.operand_count > command->most_operands)
        fail_usage(&arguments, "unexpected argument '%s'",
                   arguments.operands[command->most_operands]);
    for (int i = 0; i < arguments.operand_count - command->ends_with_text; i++) {
        if (arguments.operands[i][0] == '\0')
            fail_usage(&arguments, "an argument of %s %s is empty", command->name, command->usage);
    }
    return command->run(&arguments);
}

const char *option_text(const struct arguments *arguments, const char *name)
{
    for (int i = 0; i < option_count(arguments->command); i++) {
        if (strcmp(arguments->command->options[i].name, name) == 0)
            return arguments->values[i];
    }
    return NULL;
}

uint64_t option_number(const struct arguments *arguments, const char *name, uint64_t least,
                       uint64_t most, uint64_t absent)
{
    const char *text = option_text(arguments, name);
    uint64_t number = absent;
    if (text != NULL && (!slice_to_number(slice_text(text), most, &number) || number < least))
        fail_usage(arguments, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                   least, most, text);
    return number;
}

int64_t option_seconds_as_ms(const struct arguments *arguments, const char *name, int64_t absent)
{
    const char *text = option_text(arguments, name);
    if (text == NULL)
        return absent;
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (end == text || *end != '\0' || !(seconds >= 0 && seconds <= LONGEST_WAIT_SECONDS))
        fail_usage(arguments, "--%s takes a number of seconds, not '%s'", name, text);
    return (int64_t)(seconds * 1000);
}
