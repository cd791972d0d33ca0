/* How a file says what it is. Every file carries a file header, whose layout will never change:
 *
 *     magic (8 bytes) | format version (u32) | checksum of those (u32)
 *
 * A small file, such as the manifest, is written and read whole:
 *
 *     file header | body | checksum of all before it (u64) */
#ifndef WINNOW_OS_FILE_HEADER_H
#define WINNOW_OS_FILE_HEADER_H

#include "base/coding.h"
#include "os/file.h"

enum {
    WN_FORMAT_VERSION = 2,
    WN_FILE_HEADER_SIZE = 16
};

#define WN_MAGIC_WAL "winnow.L"
#define WN_MAGIC_TABLE "winnow.T"
#define WN_MAGIC_FILTER "winnow.F"
#define WN_MAGIC_RANGES "winnow.R"
#define WN_MAGIC_MANIFEST "winnow.M"
#define WN_MAGIC_STATS "winnow.S"

void wn_file_header_store(uint8_t header[WN_FILE_HEADER_SIZE], const char *magic);

/* Of any kind of file, and any version. */
bool wn_is_file_header(winnow_slice bytes);

/* WINNOW_UNSUPPORTED for a newer version, WINNOW_CORRUPT for anything else that is wrong. */
WN_MUST_USE winnow_status wn_file_header_check(const uint8_t header[WN_FILE_HEADER_SIZE],
                                               const char *magic, const wn_file *file);

/* For a file with a tagged field (base/coding.h) that must be understood, and is not. */
winnow_status wn_fail_unknown_field(const wn_dir *dir, wn_name name, uint64_t tag);

/* An encoder that holds a file header. Add the body, then hand it to wn_small_file_write. */
wn_encoder wn_small_file_begin(const char *magic);

/* Ends the contents with their checksum, and returns that. */
uint64_t wn_small_file_end(wn_encoder *contents);

/* Ends them, writes a draft for wn_dir_publish, and frees the encoder's bytes. `checksum` may be
 * NULL. */
WN_MUST_USE winnow_status wn_small_file_write(const wn_dir *dir, wn_name name, wn_encoder *contents,
                                              bool sync, uint64_t *checksum);

typedef struct {
    winnow_buffer bytes; /* the caller frees these, also after a failure */
    wn_decoder body;
    uint64_t checksum;
} wn_small_file;

WN_MUST_USE winnow_status wn_small_file_read(const wn_dir *dir, wn_name name, const char *magic,
                                             wn_small_file *small);

#endif
