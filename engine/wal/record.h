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

/* Reads the records of one file, at any offset, through a window. Zeroed, it is closed. */
typedef struct {
    wn_file file;
    uint64_t number;
    uint64_t size; /* of the file when it was last looked at; nothing past it is read */
    winnow_buffer buffer;
    winnow_slice window;
    uint64_t window_offset;
} wn_wal_reader;

/* Checks the file header. Close the reader even after a failure; if only the file header was
 * damaged, it can still be read. */
WN_MUST_USE winnow_status wn_wal_reader_open(wn_wal_reader *reader, const wn_dir *dir,
                                             uint64_t number);
void wn_wal_reader_close(wn_wal_reader *reader);

/* Forgets what was read, since a writer may have added to it. */
WN_MUST_USE winnow_status wn_wal_reader_refresh(wn_wal_reader *reader);

/* Reads the record at *offset and moves past it; WINNOW_NOT_FOUND if no sound one starts there.
 * The payload is valid until the reader's next call. */
WN_MUST_USE winnow_status wn_wal_read(wn_wal_reader *reader, uint64_t *offset, wn_record *record);

/* Moves *offset on to the next sound record, unless it is at one; or WINNOW_NOT_FOUND. */
WN_MUST_USE winnow_status wn_wal_search(wn_wal_reader *reader, uint64_t *offset);

/* Whether the WAL holds only zeros from `offset` on, which is how it is padded. */
WN_MUST_USE winnow_status wn_wal_is_blank(wn_wal_reader *reader, uint64_t offset, bool *blank);

/* Whether a power cut could have left the unsound record at `offset` as it is. `next_sound` is
 * where the next sound one starts, or UINT64_MAX. */
WN_MUST_USE winnow_status wn_wal_could_be_torn(wn_wal_reader *reader, uint64_t offset,
                                               uint64_t next_sound, bool *torn);

#endif
