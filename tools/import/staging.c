#include "import/staging.h"

#include "common/program.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void on_signal(int number) {
    (void)number;
    interrupted = 1;
}

bool staging_interrupted(void) {
    return interrupted != 0;
}

static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], on_signal) == SIG_IGN) /* as under nohup */
            signal(numbers[i], SIG_IGN);
}

static bool is_empty_directory(const char *path) {
    DIR *dir = opendir(path);
    size_t entries = 0;
    while (dir && readdir(dir))
        entries++;
    return dir && closedir(dir) == 0 && entries <= 2;
}

/* The path without links. Only its parent need exist. */
static bool resolve(const char *path, char resolved[PATH_MAX]) {
    if (realpath(path, resolved))
        return true;
    char *for_parent = must(strdup(path));
    char *for_name = must(strdup(path));
    bool found = errno == ENOENT && realpath(dirname(for_parent), resolved);
    size_t used = found ? strlen(resolved) : 0;
    found = found && snprintf(resolved + used, PATH_MAX - used, "/%s", basename(for_name)) <
                         (int)(PATH_MAX - used);
    free(for_parent);
    free(for_name);
    return found;
}

/* With an ACL, the group's bits are only the most that anyone named in it may have. */
static bool has_acl(const char *path) {
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

/* The rights that all of the source's data gives to `group` and to others. */
static mode_t shared_rights(const char *source, gid_t group) {
    mode_t rights = 0666;
    DIR *dir = opendir(source);
    for (struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *extension = strrchr(entry->d_name, '.');
        bool is_self = strcmp(entry->d_name, ".") == 0;
        if (!is_self && !(extension && strlen(extension) == 4 && strstr(".log.ldb.sst", extension)))
            continue;
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", source, entry->d_name);
        struct stat file;
        mode_t mode = stat(path, &file) == 0 && !has_acl(path) ? file.st_mode : 0;
        if (is_self) /* whoever cannot enter it can read nothing */
            mode = (mode & 011) * 6;
        if (mode != 0 && file.st_gid != group) /* either class may hold members of the other */
            mode = (mode & mode >> 3 & 07) * 011;
        rights &= mode | 0600;
    }
    return dir && closedir(dir) == 0 ? rights : 0600;
}

static const char *find_obstacle(staging *place, const char *target, const char *source,
                                 struct stat *model) {
    char inside[PATH_MAX];
    if (!realpath(source, inside) || stat(source, model) != 0 || !resolve(target, place->target))
        return strerror(errno);
    if (strncmp(place->target, inside, strlen(inside)) == 0 && place->target[strlen(inside)] == '/')
        return "it lies inside the source, which must not change";
    mode_t mask = umask(0);
    umask(mask);
    model->st_mode &= ~mask;
    if (stat(place->target, model) != 0)
        return NULL;
    if (!is_empty_directory(place->target))
        return "an import needs a missing or empty directory";
    struct stat parent;
    snprintf(place->path, sizeof place->path, "%s/..", place->target);
    if (stat(place->path, &parent) == 0 && parent.st_dev != model->st_dev)
        return "it is a mount point; name a new directory inside it";
    return NULL;
}

bool staging_begin(staging *place, const char *target, const char *source) {
    *place = (staging){.source = source};
    const char *obstacle = find_obstacle(place, target, source, &place->model);
    if (obstacle)
        return !complain("cannot import into %s: %s", target, obstacle);
    catch_signals();
    snprintf(place->path, sizeof place->path, "%s.unfinished-XXXXXX", place->target);
    return mkdtemp(place->path) ||
           !complain("cannot make a directory beside %s: %s", target, strerror(errno));
}

/* Only root can give a file away. A different group gets only what everyone has. */
static bool set_rights(const staging *place, const char *path, mode_t mode) {
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return false;
    if (fchown(file, geteuid() == 0 ? place->model.st_uid : (uid_t)-1, place->model.st_gid) != 0 ||
        has_acl(path))
        mode = (mode & 0700) | (mode & mode >> 3 & 07) * 011;
    /* A file system without modes refuses, and then the mount decides who may read. */
    bool done = (fchmod(file, mode) == 0 || errno == EPERM || errno == ENOTSUP) && fsync(file) == 0;
    close(file);
    return done;
}

/* Until now the directory was private. Files that the engine adds later follow the manifest. */
static bool hand_over(const staging *place) {
    mode_t rights = shared_rights(place->source, place->model.st_gid);
    DIR *dir = opendir(place->path);
    bool done = dir != NULL;
    for (struct dirent *entry; done && (entry = readdir(dir));) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", place->path, entry->d_name);
        struct stat file;
        done = entry->d_name[0] == '.' ||
               (stat(path, &file) == 0 && set_rights(place, path, file.st_mode & rights));
    }
    if (dir)
        closedir(dir);
    return done && set_rights(place, place->path, (place->model.st_mode & 02777) | 0700);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int staging_end(const staging *place, int status) {
    if (status == EXIT_DONE && (!hand_over(place) || rename(place->path, place->target) != 0))
        status = complain("cannot move the import to %s: %s", place->target, strerror(errno));
    if (status != EXIT_DONE) {
        nftw(place->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
        return status;
    }
    char *copy = must(strdup(place->target));
    int parent = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    free(copy);
    if (parent >= 0 && fsync(parent) != 0 && errno != EINVAL)
        status =
            complain("%s is whole, but its name is not synced: %s", place->target, strerror(errno));
    if (parent >= 0)
        close(parent);
    return status;
}
