/* readamp's result as text. */
#ifndef WINNOW_BENCH_READAMP_TEXT_H
#define WINNOW_BENCH_READAMP_TEXT_H

#include <jansson.h>

void print_readamp(const json_t *result);

#endif
