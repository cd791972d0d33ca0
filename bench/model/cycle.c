#include "model/cycle.h"

#include "support/options.h"
#include "support/random.h"

#include <math.h>
#include <string.h>

/* The share of a memtable that a flush fills. The rest allows for keys of uneven size. */
#define MEMTABLE_FILL 0.85

enum {
    MAX_PERIOD = 100 /* the largest size_ratio and level0_trigger */
};

load_shape load_shape_from_options(const invocation *call) {
    return (load_shape){.compaction = option_in_force(call, "compaction"),
                        .size_ratio = option_number(call, "size_ratio"),
                        .level0_trigger = option_number(call, "level0_trigger"),
                        .memtable_size = option_number(call, "memtable_size"),
                        .table_size = option_number(call, "table_size")};
}

uint64_t flushes_for(uint64_t keys, size_t entry_bytes, uint64_t memtable_size) {
    const double room = MEMTABLE_FILL * (double)memtable_size;
    const double per_flush = fmax(1, floor(room / (double)(entry_bytes + MEMTABLE_ENTRY_OVERHEAD)));
    return (uint64_t)ceil((double)keys / per_flush);
}

bool is_tiered(const load_shape *shape) {
    return strcmp(shape->compaction, "tiered") == 0;
}

uint64_t flushes_before_cycle(const load_shape *shape) {
    return shape->flushes / shape->size_ratio;
}

/* Stratified sampling: one moment in each of equal parts of the cycle. Even spacing could keep step
 * with level 0, and random places would meet its states unequally often. So each part gives a flush
 * that leaves level 0 with the number of runs seen least so far. */
size_t cycle_moments(const load_shape *shape, size_t wanted, uint64_t seed,
                     uint64_t moments[MAX_MOMENTS]) {
    const uint64_t before = flushes_before_cycle(shape);
    const uint64_t length = shape->flushes - before;
    const size_t count = wanted < length ? wanted : (size_t)length;
    const uint64_t period = is_tiered(shape) ? shape->size_ratio : shape->level0_trigger;
    unsigned seen[MAX_PERIOD] = {0};
    random_source source = {random_mix(seed)};
    moments[count - 1] = shape->flushes;
    seen[shape->flushes % period]++;
    for (size_t part = 0; part + 1 < count; part++) {
        const uint64_t first = before + length * part / count + 1;
        const uint64_t width = before + length * (part + 1) / count + 1 - first;
        const uint64_t start = random_below(&source, width);
        moments[part] = first + start;
        for (uint64_t step = 1; step < width && step < period; step++) {
            const uint64_t flush = first + (start + step) % width;
            if (seen[flush % period] < seen[moments[part] % period])
                moments[part] = flush;
        }
        seen[moments[part] % period]++;
    }
    return count;
}
