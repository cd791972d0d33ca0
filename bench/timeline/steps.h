/* One step of a timeline: how the tables changed, and how that reads as text. */
#ifndef WINNOW_BENCH_TIMELINE_STEPS_H
#define WINNOW_BENCH_TIMELINE_STEPS_H

#include <jansson.h>

/* Compares two lists of winnow_tables rows. Gives the step "removed", the numbers of the tables
 * that went, and "added", the rows of those that were built, moved or refiltered. */
void step_add_changes(json_t *step, const json_t *before, const json_t *after);

void print_timeline(const json_t *result);

#endif
