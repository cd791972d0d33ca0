/* Reading the records of one WAL, at any offset, through a window. */
#ifndef WINNOW_WAL_READER_H
#define WINNOW_WAL_READER_H

#include "wal/record.h"

/* Zeroed, it is closed. */
typedef struct {
    wn_file file;
    uint64_t number;
    uint64_t size; /* of the file when it was last looked at; nothing past it is read */
    winnow_buffer buffer;
    winnow_slice window;
    uint64_t window_offset;
} wn_wal_reader;

/* Checks the file_header. Close the reader even after a failure; if only the file header was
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
