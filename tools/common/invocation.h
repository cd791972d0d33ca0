/* What the parts behind command.h share: the parsed command line, and the help pages. */
#ifndef WINNOW_TOOLS_COMMON_INVOCATION_H
#define WINNOW_TOOLS_COMMON_INVOCATION_H

#include "common/command.h"

enum {
    MAX_FLAGS = 64
};

typedef struct {
    const flag *declared;
    const char *value; /* "" for a switch */
} given_flag;

struct invocation {
    const command *command;
    const flag *flags[MAX_FLAGS]; /* all that the command declares */
    size_t flag_count;
    given_flag *given; /* in the order typed */
    size_t given_count;
    const char **operands;
    size_t operand_count;
};

/* The rest of a command's name if its first word is `group`, else NULL. */
const char *name_within(const command *member, const char *group);

/* Whether a list of options, as in `command`, has the one whose name ends at '=' or the end. */
bool lists_option(const char *options, const char *name);

/* Lists the commands of `group`, or all if it is NULL. */
void print_program_help(const char *summary, const command *const *commands, const char *group);
void print_command_help(const invocation *call);

#endif
