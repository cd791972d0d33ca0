/* One line of progress on stderr, shown only on a terminal. */
#include "common/progress.h"

#include "common/escape.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static bool showing;
static int64_t last_tenth = -1;

void progress_show(const char *label, uint64_t done, uint64_t total) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t tenth = (int64_t)now.tv_sec * 10 + now.tv_nsec / 100000000;
    if (tenth == last_tenth)
        return;
    last_tenth = tenth;
    if (!isatty(STDERR_FILENO))
        return;
    fputs(ERASE_LINE, stderr);
    write_printable(stderr, (winnow_slice){label, strlen(label)});
    if (total > 0)
        fprintf(stderr, ": %.0f%%", 100 * (double)done / (double)total);
    else
        fprintf(stderr, ": %" PRIu64, done);
    fflush(stderr);
    showing = true;
}

void progress_clear(void) {
    if (!showing)
        return;
    fputs(ERASE_LINE, stderr);
    fflush(stderr);
    showing = false;
}
