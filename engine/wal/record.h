/* The write-ahead log's layout. A WAL is a file header, then records, then perhaps zeros:
 *
 *     header checksum (u32) | payload checksum (u32) | size | sequence | unsynced | payload
 *
 * `size`, `sequence` and `unsynced` are varints. The payload is one batch, whose first write has
 * `sequence`; an empty one is a mere mark. When the record was written, the `unsynced` writes
 * before it were not yet known to be on the disk, and all earlier ones were. That is how recovery
 * tells damage from a torn tail.
 *
 * The checksums depend on the WAL's number and the record's offset, so a record inside a value
 * does not pass for one. The header has its own so that searching past damage takes linear time. */
#ifndef WINNOW_WAL_RECORD_H
#define WINNOW_WAL_RECORD_H

#include "os/file_header.h"

enum {
    WN_WAL_START = WN_FILE_HEADER_SIZE, /* the offset of the first record */
    WN_MAX_RECORD_HEADER = 8 + 3 * WN_MAX_VARINT,
};

typedef struct {
    uint64_t sequence;
    uint64_t synced; /* every write up to this sequence number was on the disk */
    winnow_slice payload;
} wn_record;

/* Returns the header's size. */
size_t wn_record_store_header(uint8_t header[WN_MAX_RECORD_HEADER], const wn_record *record,
                              uint64_t wal_number, uint64_t offset);

typedef struct {
    size_t size, payload_size;
    uint64_t sequence, synced;
    uint32_t payload_checksum;
} wn_record_header;

/* Whether `bytes` start with a sound header. If not, only `size` is set: to how far it looked. */
bool wn_record_parse_header(winnow_slice bytes, uint64_t wal_number, uint64_t offset,
                            wn_record_header *header);

bool wn_record_payload_is_sound(const wn_record_header *header, winnow_slice payload,
                                uint64_t wal_number, uint64_t offset);

#endif
