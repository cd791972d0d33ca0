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
    SECTOR = 512,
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

/* `rest` begins with a fragment that runs past the end of what was written. It was not cut short if
 * its data is all there under another length, or if a sound fragment follows. */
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

/* Where the zeros that end the file begin. */
static uint64_t find_last_zeros(FILE *file, uint64_t *file_size) {
    uint8_t block[BLOCK_SIZE];
    uint64_t zeros = 0;
    for (size_t size; (size = fread(block, 1, BLOCK_SIZE, file)) > 0; *file_size += size)
        for (size_t at = 0; at < size; at++)
            zeros = block[at] != 0 ? *file_size + at + 1 : zeros;
    return zeros;
}

/* An edit in a manifest begins with the tag 2 and the number of the oldest live log, as a varint.
 */
static uint64_t log_named_by(const uint8_t *header) {
    const uint8_t *data = header + HEADER_SIZE;
    uint64_t number = 0;
    for (size_t i = 1; i < length_of(header) && i < 10 && data[0] == 2; i++) {
        number |= (uint64_t)(data[i] & 127) << 7 * (i - 1);
        if (data[i] < 128)
            return number;
    }
    return 0;
}

static log_ending walk_blocks(FILE *file, log_extent *whole) {
    uint64_t file_size = 0;
    uint64_t zeros = find_last_zeros(file, &file_size);
    if (ferror(file) || fseeko(file, 0, SEEK_SET) != 0)
        return LOG_UNREADABLE;
    uint8_t block[BLOCK_SIZE];
    uint64_t named = 0;
    bool inside_record = false;
    size_t size = 0;
    for (uint64_t start = 0; (size = fread(block, 1, BLOCK_SIZE, file)) > 0; start += size) {
        for (size_t at = 0; at < size && at + HEADER_SIZE <= BLOCK_SIZE;) {
            const uint8_t *header = block + at;
            if (zeros < start + at + HEADER_SIZE)
                return LOG_TORN;
            size_t length = length_of(header);
            size_t next = at + HEADER_SIZE + length;
            if (header[6] == 0 || (next > size && size == BLOCK_SIZE))
                return LOG_DAMAGED;
            /* A record may end in zeros of its own. Those of a crash fill a sector, or go on. */
            uint64_t end = start + next;
            bool is_cut = end < file_size ? zeros < end : zeros <= (end - 1) / SECTOR * SECTOR;
            if (next > size || (is_cut && !checksum_fits(header, length, length)))
                return hides_records(header, size - at) ? LOG_DAMAGED : LOG_TORN;
            named = inside_record ? named : log_named_by(header);
            inside_record = header[6] != FULL && header[6] != LAST;
            if (!inside_record)
                *whole = (log_extent){end, named};
            at = next;
        }
    }
    return inside_record ? LOG_TORN : LOG_WHOLE;
}

log_ending find_log_ending(const char *path, log_extent *whole) {
    *whole = (log_extent){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return LOG_UNREADABLE;
    log_ending ending = walk_blocks(file, whole);
    ending = ferror(file) ? LOG_UNREADABLE : ending;
    fclose(file);
    return ending;
}
