/* A log is blocks of 32 KiB. Each holds fragments, and then up to six bytes of padding:
 *
 *     masked CRC-32C of type and data (4) | length (2) | type (1) | data
 *
 * The types are 1 for a whole record, and 2, 3 and 4 for its first, a middle and its last part. */
#include "import/leveldb_log.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    BLOCK_SIZE = 32 << 10,
    HEADER_SIZE = 7,
    FULL = 1,
    LAST = 4
};

static size_t length_of(const uint8_t *header) {
    return header[4] | (size_t)header[5] << 8;
}

/* Whether the header's checksum fits data of some length from `least` to `most`. */
static bool checksum_fits(const uint8_t *header, size_t least, size_t most) {
    uint32_t stored = header[0] | (uint32_t)header[1] << 8 | (uint32_t)header[2] << 16 |
                      (uint32_t)header[3] << 24;
    uint32_t crc = UINT32_MAX;
    for (size_t length = 0; length <= most; length++) {
        crc ^= header[HEADER_SIZE - 1 + length];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
        if (length >= least && (~crc >> 15 | ~crc << 17) + 0xa282ead8 == stored)
            return true;
    }
    return false;
}

/* `rest` begins with a fragment that runs past the end of the file. It was not cut short if its
 * data is all there under another length, or if a sound fragment follows. */
static bool hides_records(const uint8_t *rest, size_t size) {
    if (size >= HEADER_SIZE && checksum_fits(rest, 0, size - HEADER_SIZE))
        return true;
    for (size_t at = HEADER_SIZE; at + HEADER_SIZE <= size; at++) {
        size_t length = length_of(rest + at);
        if (rest[at + 6] >= FULL && rest[at + 6] <= LAST && at + HEADER_SIZE + length <= size &&
            checksum_fits(rest + at, length, length))
            return true;
    }
    return false;
}

static log_ending walk_blocks(FILE *file, uint64_t *offset) {
    uint8_t block[BLOCK_SIZE];
    bool in_zeros = false;
    bool torn = false;
    size_t size = 0;
    for (uint64_t start = 0; (size = fread(block, 1, BLOCK_SIZE, file)) > 0; start += size) {
        size_t at = 0;
        while (!in_zeros && at < size && at + HEADER_SIZE <= BLOCK_SIZE) {
            if (at + HEADER_SIZE > size || at + HEADER_SIZE + length_of(block + at) > size)
                return size == BLOCK_SIZE || hides_records(block + at, size - at) ? LOG_DAMAGED
                                                                                  : LOG_TORN;
            uint8_t type = block[at + 6];
            in_zeros = type == 0;
            at += in_zeros ? 0 : HEADER_SIZE + length_of(block + at);
            torn = type != FULL && type != LAST;
            *offset = torn ? *offset : start + at;
        }
        for (; in_zeros && at < size; at++)
            if (block[at] != 0)
                return LOG_DAMAGED;
    }
    return torn ? LOG_TORN : LOG_WHOLE;
}

log_ending find_log_ending(const char *path, uint64_t *offset) {
    *offset = 0;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return LOG_UNREADABLE;
    log_ending ending = walk_blocks(file, offset);
    ending = ferror(file) ? LOG_UNREADABLE : ending;
    fclose(file);
    return ending;
}
