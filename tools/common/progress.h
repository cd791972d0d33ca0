/* One line of progress on stderr, shown only on a terminal. For one thread at a time. */
#ifndef WINNOW_TOOLS_COMMON_PROGRESS_H
#define WINNOW_TOOLS_COMMON_PROGRESS_H

#include <stdint.h>

/* Shows "label: 42%", or "label: done" when `total` is 0, at most ten times a second. It reads the
 * clock, so a timed loop should call it only every few thousand rounds. */
void progress_show(const char *label, uint64_t done, uint64_t total);

/* Erases the line. Complaints and the printers of results do this themselves. */
void progress_clear(void);

#endif
