/* The damage to a LevelDB log or manifest that LevelDB does not report, even with paranoid checks:
 * it skips a block from a header of zeros on, and takes a wrong length in the last block for a
 * write that a crash cut short. It checks the rest itself. */
#ifndef WINNOW_TOOLS_IMPORT_LEVELDB_LOG_H
#define WINNOW_TOOLS_IMPORT_LEVELDB_LOG_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    LOG_WHOLE,
    LOG_TORN, /* a part of one record, zeros, or both, follow the last whole record */
    LOG_DAMAGED,
    LOG_UNREADABLE /* errno says why */
} log_ending;

typedef struct {
    uint64_t size;       /* up to the end of the last whole record */
    uint64_t log_number; /* in a manifest, the oldest live log by that record, or 0 */
} log_extent;

log_ending find_log_ending(const char *path, log_extent *whole);

#ifdef __cplusplus
}
#endif

#endif
