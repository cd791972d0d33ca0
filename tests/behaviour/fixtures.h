/* What the behaviour tests share: numbered entries, and looks at a database from outside. */
#ifndef WINNOW_TESTS_BEHAVIOUR_FIXTURES_H
#define WINNOW_TESTS_BEHAVIOUR_FIXTURES_H

#include "support/database.h"

#include <sys/types.h>

/* Work runs on the caller's thread, so counts repeat exactly. */
#define INLINE "background_threads=0 "

/* ---- Numbered entries ----
 * Key n is n in 16 decimal digits. Its value does not compress, and follows from n and its size. */

enum {
    KEY_SIZE = 16,
    MAX_VALUE_SIZE = 1000
};

typedef struct {
    unsigned char bytes[KEY_SIZE];
} key_room;

typedef struct {
    unsigned char bytes[MAX_VALUE_SIZE];
} value_room;

winnow_slice key_in(key_room *space, uint64_t number);
winnow_slice value_in(value_room *space, uint64_t number, size_t size);

/* Both last until the end of the enclosing block. */
#define KEY(number) key_in(&(key_room){{0}}, (number))
#define VALUE(number, size) value_in(&(value_room){{0}}, (number), (size))

/* Puts keys first, first + 1, ... up to `end`. */
void put_range(winnow_db *db, uint64_t first, uint64_t end, size_t value_size);

/* The `index`th of the even numbers below 2 * `count`, in a scattered order. The odd numbers are
 * then absent keys inside the tables' ranges. */
uint64_t scattered(uint64_t index, uint64_t count);
void put_scattered(winnow_db *db, uint64_t first, uint64_t end, uint64_t count, size_t value_size);

void delete_numbers(winnow_db *db, uint64_t from, uint64_t to);
void compact_numbers(winnow_db *db, uint64_t from, uint64_t to);

void require_value(winnow_db *db, const winnow_read *read, winnow_slice key, winnow_slice value);
void require_absent(winnow_db *db, const winnow_read *read, winnow_slice key);

/* The database holds what put_range put, and nothing else, by cursor and by get. */
void require_range(winnow_db *db, const winnow_read *read, uint64_t first, uint64_t end,
                   size_t value_size);

uint64_t count_entries(winnow_db *db, const winnow_read *read);

/* ---- Reports ---- */

/* The sum of a value over all rows of one kind. */
uint64_t sum_rows(const winnow_report *report, const char *kind, const char *name);
const char *text_value(const winnow_report *report, size_t row, const char *name);
void require_option(winnow_db *db, const char *name, const char *expected);
void require_error_mentions(const char *text);

/* Bytewise order that counts its comparisons: a measure of work that needs no clock. */
winnow_db *open_counting(const char *dir, const char *settings, uint64_t *comparisons);

/* ---- From outside ---- */

typedef struct {
    uint64_t files, bytes;
    uint64_t digest; /* of names, inodes, sizes and modification times */
} listing;

/* The files of `dir` whose names end in `suffix`. */
listing list_files(const char *dir, const char *suffix);
void write_file(const char *dir, const char *name, const char *text);

uint64_t count_descriptors(void);
uint64_t count_threads(void);
uint64_t count_host_threads(void); /* call it while no database is open */
void require_threads_at_most(uint64_t most);
void limit_descriptors(uint64_t limit);

/* A forked process and a socket to it. A failed check in it fails the test. */
typedef struct {
    pid_t pid;
    int line;
} child;

child child_start(void (*run)(const char *dir, int line), const char *dir);
void child_finish(child *process);
void child_kill(child *process);
void say(int line, uint64_t number);
uint64_t hear(int line);

/* ---- The test cases ---- */

TCase *backup_tests(void);
TCase *budget_tests(void);
TCase *conditional_tests(void);
TCase *counter_tests(void);
TCase *multi_get_tests(void);
TCase *edge_tests(void);
TCase *example_tests(void);
TCase *expiry_tests(void);
TCase *host_tests(void);
TCase *live_stats_tests(void);
TCase *long_merge_tests(void);
TCase *long_scan_tests(void);
TCase *many_database_tests(void);
TCase *dead_entry_tests(void);
TCase *opening_tests(void);
TCase *operator_tests(void);
TCase *prefix_tests(void);
TCase *range_delete_tests(void);
TCase *read_only_tests(void);
TCase *resource_tests(void);
TCase *service_tests(void);
TCase *space_tests(void);
TCase *upkeep_tests(void);

#endif
