/* Tables never change, so they are linked. The few other files are copied. */
#include "readamp/peer_copy.h"

#include "common/program.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_table(const char *name) {
    const char *extension = strrchr(name, '.');
    return extension && (strcmp(extension, ".ldb") == 0 || strcmp(extension, ".sst") == 0);
}

static bool copy_file(int from, int to, const char *name) {
    if (is_table(name) && linkat(from, name, to, name, 0) == 0)
        return true;
    const int in = openat(from, name, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return errno == ENOENT; /* an obsolete file, which the peer has just deleted */
    const int out = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, 1 << 30);
    close(in);
    return sent == 0 && close(out) == 0;
}

void copy_peer_database(const char *from, const char *to) {
    DIR *source = opendir(from);
    const int target = source && mkdir(to, 0700) == 0 ? open(to, O_RDONLY | O_CLOEXEC) : -1;
    if (target < 0)
        die("cannot copy %s to %s: %s", from, to, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(source));)
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, "LOCK") != 0 &&
            !copy_file(dirfd(source), target, entry->d_name))
            die("cannot copy %s/%s: %s", from, entry->d_name, strerror(errno));
    close(target);
    closedir(source);
}
