/* The same XXH3 as in hash.c. On x86-64 the build compiles this file, and no other, for AVX2. */
#include "base/hash.h"

#if defined(__x86_64__)

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t wn_hash_avx2(winnow_slice bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

#endif
