/* The Ribbon solver, as the Bloomier filter uses it. A key's value is XORed into the low bits of
 * its fingerprint, so the first shape.value_bits columns give the value back. */
#ifndef WINNOW_FILTER_RIBBON_H
#define WINNOW_FILTER_RIBBON_H

#include "kind.h"

/* A kind's `build_map`. With NULL `values`, every value is 0. */
winnow_filter_status winnow_ribbon_build(winnow_filter *filter, const uint64_t *hashes,
                                         const uint64_t *values, size_t count);

/* A kind's `get`. False, with *value unchanged, if one of the other columns differs. */
bool winnow_ribbon_get(const winnow_filter *filter, uint64_t hash, uint64_t *value);

#endif
