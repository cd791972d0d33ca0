#include "admin/carve.h"

#include "sstable/block.h"

enum {
    CHECKSUM_SIZE = 8,
    TAIL_SIZE = 4 + CHECKSUM_SIZE
};

/* Values may hold the pattern too, so the search is quadratic, and needs limits. A start is given
 * up after both so many ends and so many bytes. */
enum {
    ENDS_PER_START = 32
};
#define BYTES_PER_START (4 * WN_MIB)
#define BYTES_PER_FILE (32 * WN_GIB)

/* The first place after `after` where a frame could end, or 0. */
static size_t next_end(winnow_slice file, size_t after) {
    for (size_t end = wn_max(after + 1, TAIL_SIZE); end <= file.size; end++) {
        if (wn_load32(wn_bytes(file) + end - TAIL_SIZE) == WN_BLOCK_END)
            return end;
    }
    return 0;
}

static bool find_end(wn_carver *carver) {
    const uint8_t *frame = wn_bytes(carver->file) + carver->start;
    uint64_t spent = 0;
    carver->end = carver->start + TAIL_SIZE;
    for (size_t tries = 0; tries < ENDS_PER_START || spent < BYTES_PER_START; tries++) {
        carver->end = next_end(carver->file, carver->end);
        if (carver->end == 0)
            break;
        winnow_slice covered = wn_slice(frame, carver->end - carver->start - CHECKSUM_SIZE);
        if (wn_checksum_matches(wn_load64(frame + covered.size),
                                wn_checksum(covered, carver->number, carver->start)))
            return true;
        spent += covered.size;
    }
    carver->wasted += spent;
    return false;
}

bool wn_carve(wn_carver *carver) {
    carver->start = carver->end;
    while (!find_end(carver)) {
        carver->start = next_end(carver->file, carver->start);
        if (carver->start == 0 || carver->wasted > BYTES_PER_FILE)
            return false;
    }
    return true;
}
