/* The result of `winnow-bench filters` in words and tables. */
#ifndef WINNOW_BENCH_FILTERS_TEXT_H
#define WINNOW_BENCH_FILTERS_TEXT_H

#include <jansson.h>

#define EXACT_SET "sorted_array" /* stands in a row's `filter` */

/* Adds `notes`, the sentences that the rows bear out, and `blocked_speedup` if both classic and
 * blocked were timed at the large size. */
void filters_summarise(json_t *result);

void filters_print(const json_t *result);

#endif
