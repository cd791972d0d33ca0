/* What every benchmark does first and last: the flags they share, and a result that says how it
 * was made.
 *
 *     .flags = {my_flags, result_flags, dir_flags, json_flags, csv_flags, option_flags}
 *
 *     json_t *result = result_begin(call, "name");
 *     const char *dir = result_open_scratch(call, result);
 *     ... measure, and add to `result` ...
 *     return result_end(call, result, "rows", print_text);
 */
#ifndef WINNOW_BENCH_SUPPORT_RESULT_H
#define WINNOW_BENCH_SUPPORT_RESULT_H

#include "common/output.h"

extern const flag result_flags[]; /* --seed, --report */
extern const flag dir_flags[];    /* --dir */

/* For main alone: notes the command line, which every result quotes. */
void result_note_command(int argc, char *const *argv);

/* Prints a word quoted for a shell, and safe on a terminal. */
void print_shell_word(const char *word);

uint64_t seed_of(const invocation *call);

/* A new object: benchmark, version, seed, command, options (those given with -o) and machine.
 * Dies now, not after the run, if --report cannot be written. */
json_t *result_begin(const invocation *call, const char *benchmark);

/* scratch_open under --dir, the first time, or dies. Adds file_system to the result. */
const char *result_open_scratch(const invocation *call, json_t *result);

/* The same directory, for a caller that has no result yet. */
const char *scratch_for(const invocation *call);

/* Prints the result, writes --report, releases the result and returns the exit status. Text is a
 * line of provenance and then `print_text`. CSV is the array result[csv_table], with the result's
 * other values repeated on each row. */
int result_end(const invocation *call, json_t *result, const char *csv_table,
               void (*print_text)(const json_t *result));

/* Adds an empty array or object, which `parent` owns. */
json_t *add_table(json_t *parent, const char *name);
json_t *add_object(json_t *parent, const char *name);

/* A member of an object: NAN and "" if it is missing. */
double number_in(const json_t *row, const char *name);
const char *text_in(const json_t *row, const char *name);

#endif
