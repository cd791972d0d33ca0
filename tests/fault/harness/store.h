/* Opening a tiny database on a simulated disk, and reading back all that it holds. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_STORE_H
#define WINNOW_TESTS_FAULT_HARNESS_STORE_H

#include "fault/harness/history.h"
#include "fault/sim/disk.h"

/* Where the database lies. */
#define STORE_DIR "db"

/* Tiny memtables and tables and no background threads; then `settings`, as "name=value ...".
 * A NULL disk is the real file system. */
winnow_options *store_options(sim_disk *disk, const char *settings);
winnow_status store_open(sim_disk *disk, const char *dir, const char *settings, winnow_db **db);

typedef enum {
    BY_GETS,
    BY_MULTI_GET,
    BY_SCAN,
    BY_REVERSE_SCAN,
    READ_METHODS
} read_method;

/* Returns the last error, and leaves UNREAD the keys that errors hid. Fails the test on a key or
 * value that was never written. */
winnow_status store_read(winnow_db *db, read_method method, contents *found);

/* Reads by gets and by a scan, which must succeed and agree. */
contents store_contents(winnow_db *db);
/* The same, of a database that is opened for the purpose. */
contents store_contents_at(sim_disk *disk, const char *dir, const char *settings);

/* A value of row 0, or of any row, which must have it. */
uint64_t store_stat(winnow_db *db, const char *name);
uint64_t report_integer(const winnow_report *report, size_t row, const char *name);
const char *report_text(const winnow_report *report, size_t row, const char *name);

/* The first row of this kind about this file, or 0. */
size_t report_row_about(const winnow_report *report, const char *kind, const char *file);

#endif
