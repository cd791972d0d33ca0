/* A frame stores some contents under a checksum:
 *
 *     method (1 byte) | body | checksum of those (u64)
 *     body of method 0:  the contents
 *     body of method 1:  size of the contents | size of their key section
 *                        | LZ4 of the key section (string) | LZ4 of the rest
 *
 * LZ4 can stop early but cannot go on later, so the key section, which tells a reader how much of
 * the rest it needs, is compressed by itself. */
#ifndef WINNOW_SSTABLE_FRAME_H
#define WINNOW_SSTABLE_FRAME_H

#include "base/bytes.h"

/* The key section is the first `key_section_size` of the bytes. It may be empty. */
typedef struct {
    winnow_slice bytes;
    size_t key_section_size;
} wn_contents;

/* Appends a frame that will lie at `offset` in table `number`, and folds it into *digest. */
WN_MUST_USE winnow_status wn_frame_append(winnow_buffer *out, wn_contents contents, bool compress,
                                          uint64_t number, uint64_t offset, uint64_t *digest);

/* A frame that has passed its checksum. If it is not compressed, `rest` is all its contents. */
typedef struct {
    bool compressed;
    winnow_slice key_section, rest; /* as stored */
    size_t key_section_size, size;  /* decompressed */
} wn_frame;

/* These return false for damage. */
bool wn_frame_open(winnow_slice bytes, uint64_t number, uint64_t offset, wn_frame *frame);

/* For a compressed frame. Each fills its own part of `contents`, which has room for all: the key
 * section, or from there at least up to the offset `end`. */
bool wn_frame_decompress_keys(const wn_frame *frame, uint8_t *contents);
bool wn_frame_decompress_rest(const wn_frame *frame, uint8_t *contents, size_t end);

/* From the first bytes of a frame, unchecked: gives contents that start with the key section, or
 * none. They lie in `start`, or in `room`, which is as long as `start`. */
winnow_slice wn_frame_peek(winnow_slice start, uint8_t *room);

/* These give all of a frame's contents, which point into it or into `scratch`. The second opens it
 * first. WINNOW_CORRUPT comes without a message, since the caller knows the file. */
WN_MUST_USE winnow_status wn_frame_contents(const wn_frame *frame, winnow_buffer *scratch,
                                            winnow_slice *contents);
WN_MUST_USE winnow_status wn_frame_decode(winnow_slice bytes, uint64_t number, uint64_t offset,
                                          winnow_buffer *scratch, winnow_slice *contents);

#endif
