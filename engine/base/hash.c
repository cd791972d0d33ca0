#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t wn_hash(winnow_slice bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}
