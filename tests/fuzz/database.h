/* Fuzzing one file of a small database. The file's decoder is reached as a user reaches it, and
 * all that is built on what it decoded runs too: reads, verify, compaction and repair. */
#ifndef WINNOW_TESTS_FUZZ_DATABASE_H
#define WINNOW_TESTS_FUZZ_DATABASE_H

#include "fuzz/fuzz.h"

/* Options for quick, repeatable runs: no threads and no syncs. */
winnow_options *fuzz_options_new(void);

/* Makes sample databases, and a seed of each one's first file whose name ends in `suffix`. */
void fuzz_database_prepare(const char *suffix);

/* The input's first byte chooses a sample and what is done to it. The rest replaces the file. */
void fuzz_database(winnow_slice input);

#endif
