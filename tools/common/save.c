#include "common/save.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_special_file(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Keeps the errno of an earlier failure. */
static bool close_after(FILE *stream, bool written) {
    int cause = errno;
    bool closed = fclose(stream) == 0;
    if (!written)
        errno = cause;
    return written && closed;
}

bool save_file(const char *path, contents_writer *write_contents, const void *contents) {
    if (is_special_file(path)) {
        FILE *stream = fopen(path, "we");
        return stream && close_after(stream, write_contents(stream, contents));
    }
    char *draft = NULL;
    if (asprintf(&draft, "%s.%ld.tmp", path, (long)getpid()) < 0)
        return false;
    FILE *stream = fopen(draft, "wxe");
    bool created = stream != NULL;
    struct stat old;
    if (created && stat(path, &old) == 0)
        (void)fchmod(fileno(stream), old.st_mode & 0777);
    bool saved = created &&
                 close_after(stream, write_contents(stream, contents) && fflush(stream) == 0 &&
                                         fsync(fileno(stream)) == 0) &&
                 rename(draft, path) == 0;
    int cause = errno;
    if (created && !saved)
        unlink(draft);
    free(draft);
    errno = cause;
    return saved;
}
