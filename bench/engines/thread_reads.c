/* Reads the `syscr` line of /proc/thread-self/io. */
#include "engines/thread_reads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t thread_reads(void) {
    static _Thread_local uint64_t own_reads;
    const int file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    char text[512] = "";
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    const char *line = size > 0 ? strstr(text, "syscr:") : NULL;
    return line == NULL ? 0 : strtoull(line + strlen("syscr:"), NULL, 10) - own_reads++;
}
