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
    LOG_TORN, /* a part of one record, or only zeros, follow the last whole record */
    LOG_DAMAGED,
    LOG_UNREADABLE /* errno says why */
} log_ending;

/* *offset is where the last whole record ends. */
log_ending find_log_ending(const char *path, uint64_t *offset);

#ifdef __cplusplus
}
#endif

#endif
