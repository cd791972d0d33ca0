#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t wn_hash(winnow_slice bytes) {
#if defined(__x86_64__)
    if (bytes.size > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx2"))
        return wn_hash_avx2(bytes);
#endif
    return XXH3_64bits(bytes.data, bytes.size);
}
