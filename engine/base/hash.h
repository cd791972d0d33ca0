/* XXH3, for keys and checksums. */
#ifndef WINNOW_BASE_HASH_H
#define WINNOW_BASE_HASH_H

#include "base/bytes.h"

uint64_t wn_hash(winnow_slice bytes);
uint64_t wn_hash_avx2(winnow_slice bytes); /* wn_hash calls it for long inputs, where it can */

/* A checksum that also depends on where the bytes belong, so that good bytes in the wrong file or
 * at the wrong offset do not pass. */
static inline uint64_t wn_checksum(winnow_slice bytes, uint64_t file_number, uint64_t offset) {
    return wn_hash(bytes) + file_number * 0x9e3779b97f4a7c15U + offset * 0xc2b2ae3d27d4eb4fU;
}

/* Fuzzers cannot forge checksums, and must reach the decoders behind them. */
static inline bool wn_checksum_matches(uint64_t stored, uint64_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    computed = stored;
#endif
    return stored == computed;
}

#endif
