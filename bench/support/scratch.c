/* A janitor process removes the scratch directory. It waits on a pipe, and starts when the
 * benchmark writes to that or dies. A signal handler may not walk a directory, but it may write
 * one byte and wait, so Ctrl-C is prompt even in the middle of a compaction. */
#include "support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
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
    pid_t owner, janitor;
    int wake_janitor;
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
    remove_tree(scratch.path);
    if (scratch.made_parent)
        rmdir(scratch.made_parent);
}

static _Noreturn void run_janitor(int wake) {
    setsid(); /* out of reach of signals sent to the benchmark's process group */
    char byte;
    while (read(wake, &byte, 1) < 0 && errno == EINTR)
        continue;
    remove_what_was_made();
    _exit(0);
}

static void clean_up(void) {
    if (getpid() == scratch.owner && scratch.janitor > 0 && write(scratch.wake_janitor, "", 1) == 1)
        while (waitpid(scratch.janitor, NULL, 0) < 0 && errno == EINTR)
            continue;
    scratch.janitor = 0;
}

static void clean_up_and_die(int signal_number) {
    clean_up();
    (void)raise(signal_number);
}

static void catch_ending_signals(void) {
    struct sigaction action = {.sa_handler = clean_up_and_die, .sa_flags = (int)SA_RESETHAND};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof ENDING_SIGNALS / sizeof *ENDING_SIGNALS; i++) {
        struct sigaction before;
        sigaction(ENDING_SIGNALS[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(ENDING_SIGNALS[i], &action, NULL);
    }
}

static bool start_janitor(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    scratch.janitor = fork();
    if (scratch.janitor == 0) {
        close(ends[1]);
        run_janitor(ends[0]);
    }
    close(ends[0]);
    scratch.wake_janitor = ends[1];
    scratch.owner = getpid();
    catch_ending_signals();
    return scratch.janitor > 0 && atexit(clean_up) == 0;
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
    /* A signal that comes before the janitor is ready waits for it. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const bool ready = make_directory(parent) && start_janitor();
    const int reason = errno;
    if (!ready)
        remove_what_was_made();
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = reason;
    return ready ? scratch.path : NULL;
}

scratch_path scratch_path_of(const char *name) {
    scratch_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%.*s", scratch.path, NAME_MAX, name);
    return path;
}

void scratch_remove(const char *name) {
    if (scratch.path[0] != '\0')
        remove_tree(scratch_path_of(name).text);
}
