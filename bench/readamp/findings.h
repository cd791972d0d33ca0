/* What the rows mean, in sentences computed from them. */
#ifndef WINNOW_BENCH_READAMP_FINDINGS_H
#define WINNOW_BENCH_READAMP_FINDINGS_H

#include "support/machine.h"

/* Adds the notes that the rows call for, and "summary". */
void add_findings(json_t *result, file_system under_tree);

/* The sum of one figure over all rows. A row without it makes the sum NAN. */
double sum_of_rows(const json_t *result, const char *name);

#endif
