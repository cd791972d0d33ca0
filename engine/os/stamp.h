/* How a file says what it is. Every file carries a stamp, whose layout will never change:
 *
 *     magic (8 bytes) | format version (u32) | checksum of those (u32)
 *
 * A sealed file is a small one that is written and read whole:
 *
 *     stamp | body | checksum of all before it (u64) */
#ifndef WINNOW_OS_STAMP_H
#define WINNOW_OS_STAMP_H

#include "base/coding.h"
#include "os/file.h"

enum {
    WN_FORMAT_VERSION = 1,
    WN_STAMP_SIZE = 16
};

#define WN_MAGIC_LOG "winnow.L"
#define WN_MAGIC_TABLE "winnow.T"
#define WN_MAGIC_FILTER "winnow.F"
#define WN_MAGIC_RANGES "winnow.R"
#define WN_MAGIC_MANIFEST "winnow.M"

void wn_stamp_store(uint8_t stamp[WN_STAMP_SIZE], const char *magic);

/* WINNOW_UNSUPPORTED for a newer version, WINNOW_CORRUPT for anything else that is wrong. */
WN_MUST_USE winnow_status wn_stamp_check(const uint8_t stamp[WN_STAMP_SIZE], const char *magic,
                                         const wn_file *file);

/* An encoder that holds a stamp. Add the body, then hand it to wn_sealed_write. */
wn_encoder wn_sealed_begin(const char *magic);

/* Writes a draft for wn_dir_publish, and frees the encoder's bytes. `checksum` may be NULL. */
WN_MUST_USE winnow_status wn_sealed_write(const wn_dir *dir, wn_name name, wn_encoder *contents,
                                          bool sync, uint64_t *checksum);

typedef struct {
    winnow_buffer bytes; /* the caller frees these, also after a failure */
    wn_decoder body;
    uint64_t checksum;
} wn_sealed;

WN_MUST_USE winnow_status wn_sealed_read(const wn_dir *dir, wn_name name, const char *magic,
                                         wn_sealed *sealed);

#endif
