#ifndef WINNOW_OS_OVERLAP_H
#define WINNOW_OS_OVERLAP_H

#include "os/fs.h"

/* The real file system's `read_together`. */
void wn_posix_read_together(wn_fs *fs, wn_read *reads, size_t count, bool direct);

#endif
