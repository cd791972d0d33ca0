/* What every fuzz target shares. A target makes its own seeds, so none are stored:
 *
 *     fuzz_table -max_total_time=300      fuzz, starting from the seeds
 *     fuzz_table crash-1234               repeat one input */
#ifndef WINNOW_TESTS_FUZZ_FUZZ_H
#define WINNOW_TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <winnow/winnow.h>

/* Each target defines these two. The first calls fuzz_add_seed. */
void fuzz_prepare(void);
void fuzz_one(winnow_slice bytes);

void fuzz_add_seed(winnow_slice seed);

/* Aborts, which makes the input a finding. */
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Reads every byte, so that the sanitizer sees a slice that reaches too far. */
void fuzz_touch(winnow_slice bytes);

typedef struct {
    char text[600];
} fuzz_path;

/* A path in the directory that is removed when the program ends. */
fuzz_path fuzz_scratch(const char *name);
void fuzz_write_file(const char *path, winnow_slice bytes);

#endif
