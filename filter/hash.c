/* The hash of a key. */
#include "winnow/filter.h"

#include <xxhash.h>

uint64_t winnow_filter_hash(const void *key, size_t size) {
    return XXH3_64bits(key, size);
}
