/* What the subcommands share. Each is a `struct command` in a file of its own and a row in main.c's
 * table. Its description drives parsing and --help, so `run` gets only well-formed arguments. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/failure.h"

#define EXIT_USAGE 2
#define COMMAND_OPTION_LIMIT 24

struct command_option {
    const char *name;  /* "wait" for --wait */
    char letter;       /* 'w' for -w, or 0 */
    const char *value; /* what it takes, such as "SECONDS"; NULL if nothing */
    const char *help;
};

enum child_rule { /* may "-- CMD..." follow? */
    CHILD_NEVER,
    CHILD_OPTIONAL,
    CHILD_REQUIRED,
};

struct arguments;

struct command {
    const char *name;
    const char *usage;                    /* what follows the name: "DIR [--json]" */
    const char *summary;                  /* one short line, for the list of commands */
    const char *details;                  /* more lines for its own --help, or NULL */
    const struct command_option *options; /* ends with {0}; NULL if there are none */
    int least_operands;
    int most_operands;
    bool ends_with_text; /* the last operand may be empty, or start with a dash */
    enum child_rule child;
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

/* The strings are the process's own arguments. */
struct arguments {
    const struct command *command;
    char **operands;
    int operand_count;
    char **child; /* CMD and its arguments, ending with NULL; NULL if there is none */
    const char *values[COMMAND_OPTION_LIMIT];
};

/* Parses what follows the program's name, and returns the command's exit status. */
int command_run(const struct command *command, int count, char **words);

/* The option's last value, "" if it takes none, or NULL if it was not given. If what it takes ends
 * in ",...", all its values joined by commas. */
const char *option_text(const struct arguments *arguments, const char *name);

/* These return `absent` if the option was not given, and exit if its value is bad. Seconds may have
 * a fraction. */
uint64_t option_number(const struct arguments *arguments, const char *name, uint64_t least,
                       uint64_t most, uint64_t absent);
int64_t option_seconds_as_ms(const struct arguments *arguments, const char *name, int64_t absent);

/* Exits with a message if anything could not be printed. */
void flush_output(void);

/* Prints "quorumfs: " and the message as one line, and exits with 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a mistake in the arguments: it points to --help, and exits with EXIT_USAGE. */
_Noreturn void fail_usage(const struct arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
