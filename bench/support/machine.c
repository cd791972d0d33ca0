/* Describes the machine from /proc and the mount table. */
#include "support/machine.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

static json_t *cpu_name(void) {
    char name[256] = "unknown";
    FILE *info = fopen("/proc/cpuinfo", "re");
    if (info) {
        char line[512];
        while (fgets(line, sizeof line, info) && sscanf(line, "model name : %255[ -~]", name) != 1)
            continue;
        (void)fclose(info);
    }
    return json_string(name);
}

json_t *machine_describe(void) {
    struct utsname system = {0};
    uname(&system);
    return json_pack("{so sI sI ss++ ss ss}", "cpu", cpu_name(), "cores",
                     (json_int_t)sysconf(_SC_NPROCESSORS_ONLN), "memory_bytes",
                     (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "kernel",
                     system.sysname, " ", system.release, "architecture", system.machine,
                     "compiler", COMPILER);
}

static bool lies_under(const char *path, const char *dir) {
    const size_t size = strlen(dir);
    return size == 1 || (strncmp(path, dir, size) == 0 && (path[size] == '/' || !path[size]));
}

file_system file_system_of(const char *path) {
    file_system found = {.type = "unknown"};
    char resolved[PATH_MAX];
    FILE *mounts = realpath(path, resolved) ? setmntent("/proc/self/mounts", "re") : NULL;
    if (!mounts)
        return found;
    size_t longest = 0;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        if (strlen(mount->mnt_dir) < longest || !lies_under(resolved, mount->mnt_dir))
            continue;
        longest = strlen(mount->mnt_dir);
        (void)snprintf(found.type, sizeof found.type, "%s", mount->mnt_type);
    }
    endmntent(mounts);
    found.in_memory = strcmp(found.type, "tmpfs") == 0 || strcmp(found.type, "ramfs") == 0;
    return found;
}
