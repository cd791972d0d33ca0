#include "support/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_ROOM = NAME_MAX + 2,
    WALK_DESCRIPTORS = 16,
    REMOVE_ATTEMPTS = 100 /* the benchmark's threads may still be making files */
};

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static struct {
    char path[PATH_MAX - NAME_ROOM];
    const char *made_parent; /* NULL if it was there before */
    pid_t owner;
} scratch;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

static void remove_tree(const char *path) {
    for (int attempt = 0; attempt < REMOVE_ATTEMPTS && access(path, F_OK) == 0; attempt++)
        nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_what_was_made(void) {
    if (getpid() != scratch.owner)
        return;
    remove_tree(scratch.path);
    if (scratch.made_parent)
        rmdir(scratch.made_parent);
}

/* A signal handler may not walk a directory, but it may become a shell that does. That also stops
 * the threads that are making files. A trial's process may still be, hence the second try. */
static void clean_up_and_die(int signal_number) {
    const char number[] = {(char)('0' + signal_number / 10), (char)('0' + signal_number % 10), 0};
    if (getpid() == scratch.owner)
        execl("/bin/sh", "sh", "-c",
              "exec 2>&-; rm -rf -- \"$0\" || rm -rf -- \"$0\"; rmdir -- \"$1\"; kill -${2#0} $$",
              scratch.path, scratch.made_parent ? scratch.made_parent : "", number, NULL);
    (void)raise(signal_number);
}

static void catch_ending_signals(void) {
    struct sigaction action = {.sa_handler = clean_up_and_die,
                               .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    for (size_t i = 0; i < sizeof ENDING_SIGNALS / sizeof *ENDING_SIGNALS; i++) {
        struct sigaction before;
        sigaction(ENDING_SIGNALS[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(ENDING_SIGNALS[i], &action, NULL);
    }
}

static bool make_directory(const char *parent) {
    char pattern[sizeof scratch.path];
    const int size = snprintf(pattern, sizeof pattern, "%s/winnow-bench.XXXXXX", parent);
    if (size < 0 || (size_t)size >= sizeof pattern) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (mkdir(parent, 0777) == 0)
        scratch.made_parent = parent;
    else if (errno != EEXIST)
        return false;
    if (!mkdtemp(pattern))
        return false;
    memcpy(scratch.path, pattern, sizeof pattern);
    return true;
}

const char *scratch_default_parent(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

const char *scratch_open(const char *parent) {
    scratch.owner = getpid();
    catch_ending_signals();
    return atexit(remove_what_was_made) == 0 && make_directory(parent) ? scratch.path : NULL;
}

scratch_path scratch_path_of(const char *name) {
    scratch_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%.*s", scratch.path, NAME_MAX, name);
    return path;
}

FILE *scratch_nameless_file(void) {
    const scratch_path path = scratch_path_of("nameless");
    FILE *file = fopen(path.text, "w+xe");
    if (file)
        unlink(path.text);
    return file;
}

void scratch_remove(const char *name) {
    if (scratch.path[0] != '\0')
        remove_tree(scratch_path_of(name).text);
}
