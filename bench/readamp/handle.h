/* Calls on a winnow handle that give their results as JSON, and die on failure. */
#ifndef WINNOW_BENCH_READAMP_HANDLE_H
#define WINNOW_BENCH_READAMP_HANDLE_H

#include <jansson.h>
#include <stdbool.h>
#include <winnow/winnow.h>

void require(winnow_status status);

/* Frees the options. */
winnow_db *handle_open(const char *dir, winnow_options *options);

void set_count_option(winnow_options *options, const char *name, uint64_t value);

/* Whether the key is there. `value` may be NULL. */
bool handle_get(winnow_db *db, winnow_slice key, winnow_buffer *value);

/* New references: winnow_stats' total row, its rows of one kind, and winnow_tables' rows. */
json_t *handle_totals(winnow_db *db);
json_t *handle_stats(winnow_db *db, const char *kind);
json_t *handle_tables(winnow_db *db);

/* Copies those of the NULL-ended `names` that `from` has. */
void copy_fields(json_t *to, const json_t *from, const char *const *names);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
