/* Reads the `syscr` line of /proc/thread-self/io. */
#include "engines/thread_reads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Makes one read call. 0 if the file or the line is missing. */
static uint64_t read_calls(void) {
    const int file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    char text[512] = "";
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    const char *line = size > 0 ? strstr(text, "syscr:") : NULL;
    return line == NULL ? 0 : strtoull(line + strlen("syscr:"), NULL, 10);
}

/* Some sandboxes show the file and count nothing. A kernel that counts has counted the first
 * reading by the time of the second. */
bool thread_reads(uint64_t *count) {
    static _Thread_local uint64_t own_reads;
    const uint64_t first = read_calls();
    const bool counted = read_calls() > first;
    *count = counted ? first - own_reads : 0;
    own_reads += 2;
    return counted;
}
