/* What the rows mean, in sentences computed from them. */
#ifndef WINNOW_BENCH_READAMP_FINDINGS_H
#define WINNOW_BENCH_READAMP_FINDINGS_H

#include "readamp/plan.h"
#include "support/machine.h"

/* Adds the notes that the rows call for, and "summary". */
void add_findings(json_t *result, const plan *made, file_system under_tree);

/* Adds the note that goes with the rows' modelled times. */
void note_time_model(json_t *result);

/* The sum of one figure over all rows. A row without it makes the sum NAN. */
double sum_of_rows(const json_t *result, const char *name);

#endif
