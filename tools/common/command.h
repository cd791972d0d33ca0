/* Subcommands and their flags, declared as tables that also produce --help.
 *
 *     static const flag flags[] = {{"keys", "N", "1000", "How many keys to make"}, {0}};
 *     const command fill_command = {
 *         .name = "fill", .operands = "DB [FILE]", .summary = "Fill a database",
 *         .example = "fill /tmp/db --keys 50", .flags = {flags, json_flags, option_flags},
 *         .run = run_fill};
 */
#ifndef WINNOW_TOOLS_COMMON_COMMAND_H
#define WINNOW_TOOLS_COMMON_COMMAND_H

#include "common/program.h"

#include <stdbool.h>
#include <stdint.h>
#include <winnow/winnow.h>

/* A table of flags ends with {0}. */
typedef struct {
    const char *name;     /* without the dashes */
    const char *argument; /* as --help shows it; NULL for a switch */
    const char *fallback; /* the value when the flag is not given, or NULL */
    const char *help;
} flag;

extern const flag option_flags[]; /* -o name=value */
extern const flag json_flags[];   /* --json */
extern const flag csv_flags[];    /* --csv */

enum {
    MAX_FLAG_TABLES = 12,
    MAX_LIST = 64
};

/* One run of a command: its operands and flags. */
typedef struct invocation invocation;

typedef struct {
    const char *name;     /* one word, or two for a member of a group: "filter calc" */
    const char *operands; /* "DB KEY [VALUE]", "FILE [KEY]..." or NULL; their count is checked */
    const char *summary;  /* one line, without a full stop */
    const char *details;  /* paragraphs for --help, already wrapped; may be NULL */
    const char *example;  /* one a line, each without the program's name */
    const flag *flags[MAX_FLAG_TABLES];
    /* The options that -o may set, with spaces between them; any other is refused. "NAME*" is all
     * that start with NAME, and NULL is all. */
    const char *options;
    int (*run)(const invocation *call); /* returns the exit status */
} command;

/* All of main(): finds the command in the NULL-ended list, parses its flags, answers --help and
 * --version, runs it, and checks that stdout was written. */
int run_program(const char *name, const char *summary, const command *const *commands, int argc,
                char **argv);

/* NULL past the last operand. */
const char *operand(const invocation *call, size_t index);

/* Whether the user gave the flag. False for one that the command does not declare. */
bool flag_given(const invocation *call, const char *name);

/* The last value given, else the fallback, else NULL. */
const char *flag_text(const invocation *call, const char *name);

/* The calls below die on a value that is malformed or outside [min, max], so read every flag
 * before starting work. The flag must have been given or have a fallback. */
uint64_t flag_count(const invocation *call, const char *name, uint64_t min, uint64_t max);
uint64_t flag_size(const invocation *call, const char *name, uint64_t min, uint64_t max);
double flag_real(const invocation *call, const char *name, double min, double max);

/* The index of the value in the NULL-ended `choices`. */
size_t flag_choice(const invocation *call, const char *name, const char *const *choices);

/* Comma lists. Each returns how many values it stored: 0 if the flag has no value. */
size_t flag_counts(const invocation *call, const char *name, uint64_t min, uint64_t max,
                   uint64_t values[MAX_LIST]);
size_t flag_sizes(const invocation *call, const char *name, uint64_t min, uint64_t max,
                  uint64_t values[MAX_LIST]);
size_t flag_reals(const invocation *call, const char *name, double min, double max,
                  double values[MAX_LIST]);
size_t flag_choices(const invocation *call, const char *name, const char *const *choices,
                    size_t indexes[MAX_LIST]);

/* The last value given as -o name=value, or NULL. Every -o is checked before the command runs. */
const char *option_text(const invocation *call, const char *name);

/* Dies if -o sets an option that is not in the list, which is as in `command`. `user` is what the
 * message calls the command. */
void refuse_other_options(const invocation *call, const char *options, const char *user);

/* Sets every -o on `options`, in order, over whatever the caller set before. */
void apply_options(const invocation *call, winnow_options *options);

/* The same, but for the options that `left_out` lists, in the form of `command.options`. */
void apply_options_except(const invocation *call, winnow_options *options, const char *left_out);

/* winnow_options_set for a value known to be good; dies otherwise. */
void set_option(winnow_options *options, const char *name, const char *value);

#endif
