/* Finds the blocks of a table whose index is lost.
 *
 * A frame does not say how long it is. But a block ends with the four bytes of WN_BLOCK_END, and
 * LZ4 leaves the last bytes of its input as they are. So a frame can end only 8 bytes after those,
 * and its checksum says whether it does. */
#ifndef WINNOW_ADMIN_CARVE_H
#define WINNOW_ADMIN_CARVE_H

#include "base/bytes.h"

/* Start it zeroed, with the first two set. */
typedef struct {
    winnow_slice file;
    uint64_t number;
    size_t start, end; /* of the frame found last */
    uint64_t wasted;   /* bytes checksummed in vain */
} wn_carver;

/* Moves to the next frame that passes its checksum. False when there is none, or when the search
 * has taken some seconds. */
bool wn_carve(wn_carver *carver);

#endif
