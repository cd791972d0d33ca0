/* Reads /proc/self/io with exactly one read call. */
#include "support/kernel_io.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t field(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

kernel_io kernel_io_now(void) {
    const int file = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (kernel_io){0};
    char text[512];
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    if (size <= 0)
        return (kernel_io){0};
    text[size] = '\0';
    return (kernel_io){.available = true,
                       .read_calls = field(text, "syscr:"),
                       .write_calls = field(text, "syscw:"),
                       .bytes_read = field(text, "rchar:"),
                       .bytes_written = field(text, "wchar:"),
                       .device_bytes_read = field(text, "\nread_bytes:"),
                       .device_bytes_written = field(text, "\nwrite_bytes:"),
                       .own_bytes = (uint64_t)size};
}

kernel_io kernel_io_since(const kernel_io *start) {
    const kernel_io now = kernel_io_now();
    /* Some sandboxes show the file and count nothing, not even the reading of it. */
    if (!start->available || !now.available || now.read_calls == start->read_calls)
        return (kernel_io){0};
    return (kernel_io){.available = true,
                       .read_calls = now.read_calls - start->read_calls - 1,
                       .write_calls = now.write_calls - start->write_calls,
                       .bytes_read = now.bytes_read - start->bytes_read - start->own_bytes,
                       .bytes_written = now.bytes_written - start->bytes_written,
                       .device_bytes_read = now.device_bytes_read - start->device_bytes_read,
                       .device_bytes_written =
                           now.device_bytes_written - start->device_bytes_written};
}
