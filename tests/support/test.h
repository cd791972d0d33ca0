/* What every test program shares: its entry point, seeds and scratch directories. */
#ifndef WINNOW_TESTS_SUPPORT_TEST_H
#define WINNOW_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <stdint.h>

/* Each test program defines this. */
Suite *test_suite(void);

/* WINNOW_TEST_SEED, or 1. A soak runs the seeded tests again and again with new seeds. */
uint64_t test_seed(void);

/* The next number of the SplitMix64 sequence that starts at *state. */
static inline uint64_t test_random(uint64_t *state) {
    uint64_t mixed = (*state += 0x9e3779b97f4a7c15U);
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

typedef struct {
    char text[512];
} test_path;

/* A path that does not exist yet, under TMPDIR. It is removed when the program ends. */
test_path test_scratch(void);

/* Removes a file, or a directory with all that is in it. */
void test_remove_tree(const char *path);

/* For main alone: makes and removes the directory that holds the scratch paths. */
void test_scratch_init(void);
void test_scratch_deinit(void);

#endif
