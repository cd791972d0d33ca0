/* One trial, from the fork to the figures. The parent never loads a peer or opens a database, so
 * each child starts from the same small process. */
#include "workload/trial.h"

#include "support/kernel_io.h"
#include "workload/threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_WARM_UP_ROUNDS = 20
};

void *trial_shared_memory(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return must(memory == MAP_FAILED ? NULL : memory);
}

void trial_release_memory(void *memory, size_t size) {
    if (memory != NULL) {
        munmap(memory, size);
    }
}

/* A line of /proc/self/status such as "VmHWM:", in bytes; 0 if there is none. */
static uint64_t memory_figure(const char *name) {
    uint64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (status != NULL) {
        for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
            if (strncmp(line, name, strlen(name)) == 0) {
                kibibytes = strtoull(line + strlen(name), NULL, 10);
            }
        }
        fclose(status);
    }
    return kibibytes << 10;
}

static DIR *list_files(const char *dir) {
    DIR *files = opendir(dir);
    if (files == NULL) {
        worker_fail("cannot list %s: %s", dir, strerror(errno));
    }
    return files;
}

/* Some kernels drop cached pages that have been idle for a while. Without this, an engine's speed
 * would depend on how long the others had taken since its last turn. */
static void load_page_cache(const char *dir) {
    DIR *files = list_files(dir);
    for (const struct dirent *file = readdir(files); file != NULL; file = readdir(files)) {
        const int descriptor = openat(dirfd(files), file->d_name, O_RDONLY | O_CLOEXEC);
        if (descriptor >= 0) {
            for (char chunk[64 << 10]; read(descriptor, chunk, sizeof chunk) > 0;) {
            }
            close(descriptor);
        }
    }
    closedir(files);
}

static uint64_t bytes_in(const char *dir) {
    DIR *files = list_files(dir);
    uint64_t bytes = 0;
    for (const struct dirent *file = readdir(files); file != NULL; file = readdir(files)) {
        struct stat status;
        if (fstatat(dirfd(files), file->d_name, &status, 0) == 0 && S_ISREG(status.st_mode)) {
            bytes += (uint64_t)status.st_size;
        }
    }
    closedir(files);
    return bytes;
}

static engine_shape settled_shape(const thread_group *group) {
    engine_shape shape;
    worker_require(group->api, group->api->settle(group->db));
    worker_require(group->api, group->api->shape(group->db, &shape));
    return shape;
}

/* Reads fill the cache, and in LevelDB they set off compactions that speed later reads. They go on
 * until the tree stays as it is, so every engine is measured in the state it would keep. */
static engine_shape warm_up(const thread_group *group) {
    engine_shape shape = settled_shape(group);
    for (unsigned round = 0; group->work->warm_up != NULL && round < MAX_WARM_UP_ROUNDS; round++) {
        const engine_shape before = shape;
        threads_warm_up(group, round);
        shape = settled_shape(group);
        if (memcmp(shape.levels, before.levels, sizeof shape.levels) == 0) {
            break;
        }
    }
    return shape;
}

static void measure_work(const thread_group *group, measurement *result) {
    const engine_shape before = warm_up(group);
    const kernel_io start = kernel_io_now();
    result->work_seconds = threads_work(group, &result->done);
    const uint64_t worked = clock_ns();
    if (result->done.writes > 0) {
        worker_require(group->api, group->api->flush(group->db));
    }
    worker_require(group->api, group->api->settle(group->db));
    result->settle_seconds = clock_seconds_since(worked);
    if (group->work->mode == ENGINE_EXPIRY) {
        /* Untimed: every key expires, even for an engine that counts whole seconds. */
        sleep(ENGINE_TTL_SECONDS + 1);
        worker_require(group->api, group->api->settle(group->db));
    }
    result->bytes_written = kernel_io_since(&start).bytes_written;

    const engine_shape shape = group->work->fresh ? settled_shape(group) : before;
    result->runs = shape.runs;
    result->tables = shape.tables;
    result->live_bytes = group->work->live_bytes != NULL
                             ? group->work->live_bytes(group->work->plan, group->notes)
                             : result->done.live_bytes;
}

/* With no stage, it only opens and closes. */
static void measure(const contestant *who, const stage *work, measurement *result) {
    if (work != NULL && work->warm_up != NULL) {
        load_page_cache(who->dir);
    }
    const uint64_t inherited = memory_figure("VmRSS:");
    char why[512];
    const engine *api = engine_load(who->engine_name, why, sizeof why);
    if (api == NULL) {
        worker_fail("%s", why);
    }
    thread_group group = {.work = work, .api = api, .notes = who->notes};
    engine_settings settings = *who->settings;
    settings.mode = work != NULL ? work->mode : ENGINE_PLAIN;
    const uint64_t start = clock_ns();
    worker_require(api, api->open(who->dir, &settings, &group.db));
    result->open_seconds = clock_seconds_since(start);
    snprintf(result->version, sizeof result->version, "%s", api->version());
    snprintf(result->settings, sizeof result->settings, "%s", api->describe(group.db));
    if (work != NULL) {
        measure_work(&group, result);
    }
    worker_require(api, api->close(group.db));
    result->disk_bytes = bytes_in(who->dir);
    const uint64_t peak = memory_figure("VmHWM:");
    result->peak_memory_bytes = peak > inherited ? peak - inherited : 0;
}

/* A trial dies with the benchmark, and no engine is held back by a low limit on descriptors. */
static void prepare_process(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(EXIT_ERROR);
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static bool ended_well(pid_t child, const char *engine_name, const char *label) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) {
            complain("%s, %s: lost its process: %s", engine_name, label, strerror(errno));
            return false;
        }
    }
    if (WIFSIGNALED(status)) {
        complain("%s, %s: %s", engine_name, label, strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != EXIT_DONE && WEXITSTATUS(status) != EXIT_ERROR) {
        complain("%s, %s: exit status %d", engine_name, label, WEXITSTATUS(status));
    }
    return status == 0;
}

bool trial_run(const contestant *who, const stage *work, measurement *result) {
    const char *label = work != NULL ? work->label : "opening";
    measurement *shared = trial_shared_memory(sizeof *shared);
    const pid_t parent = getpid();
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        prepare_process(parent);
        worker_name_trial(who->engine_name, label);
        measure(who, work, shared);
        exit(EXIT_DONE);
    }
    if (child < 0) {
        complain("cannot start a process: %s", strerror(errno));
    }
    const bool done = child > 0 && ended_well(child, who->engine_name, label);
    *result = *shared;
    trial_release_memory(shared, sizeof *shared);
    return done;
}
