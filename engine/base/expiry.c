#include "base/expiry.h"

#include <stdlib.h>

enum {
    BYTES_PER_TIME = 1021, /* a prime, so that entries of regular sizes are sampled evenly */
    ENTRY_OVERHEAD = 8,
    LEAST_PATIENCE = 10000, /* milliseconds */
};

winnow_status wn_expiry_sample_add(wn_expiry_sample *sample, const wn_entry *entry) {
    uint64_t size = entry->key.size + entry->value.size + ENTRY_OVERHEAD;
    uint64_t expiry = wn_entry_expiry(entry);
    sample->bytes += size;
    if (wn_entry_kind(entry) != WN_TOMBSTONE)
        sample->latest = wn_max(sample->latest, expiry);
    if (expiry == WINNOW_NEVER)
        return WINNOW_OK;
    sample->expiring_bytes += size;
    winnow_status status = WINNOW_OK;
    while (!status && sample->times.size / sizeof expiry * BYTES_PER_TIME < sample->expiring_bytes)
        status = wn_buffer_append(&sample->times, &expiry, sizeof expiry);
    return status;
}

/* A table is due when a quarter of it has expired. But if all of it will have in as long again, it
 * is better to wait and drop it unread. */
wn_expiry wn_expiry_of(wn_expiry_sample *sample, uint64_t now) {
    uint64_t *times = sample->times.data;
    size_t count = sample->times.size / sizeof *times;
    size_t quarter = sample->bytes / 4 / BYTES_PER_TIME;
    uint64_t gone = count == 0 || sample->latest == WINNOW_NEVER ? 0 : wn_max(sample->latest, 1);
    if (count <= quarter)
        return (wn_expiry){gone, gone};
    qsort(times, count, sizeof *times, wn_compare_numbers);
    uint64_t due = wn_max(times[quarter], 1);
    uint64_t patience = wn_max(due - wn_min(now, due), LEAST_PATIENCE);
    return (wn_expiry){gone > 0 && gone - due <= patience ? gone : due, gone};
}
