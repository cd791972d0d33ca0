#include "behaviour/fixtures.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Numbered entries ---- */

winnow_slice key_in(key_room *space, uint64_t number) {
    for (size_t i = KEY_SIZE; i-- > 0; number /= 10)
        space->bytes[i] = (unsigned char)('0' + number % 10);
    return (winnow_slice){space->bytes, KEY_SIZE};
}

winnow_slice value_in(value_room *space, uint64_t number, size_t size) {
    for (size_t i = 0; i < size; i += sizeof number) {
        uint64_t word = test_random(&number);
        memcpy(space->bytes + i, &word, sizeof word);
    }
    return (winnow_slice){space->bytes, size};
}

void put_range(winnow_db *db, uint64_t first, uint64_t end, size_t value_size) {
    for (uint64_t n = first; n < end; n++)
        REQUIRE_OK(winnow_put(db, KEY(n), VALUE(n, value_size), 0));
}

uint64_t scattered(uint64_t index, uint64_t count) {
    const uint64_t prime = 2654435761U;
    return index * prime % count * 2;
}

void put_scattered(winnow_db *db, uint64_t first, uint64_t end, uint64_t count, size_t value_size) {
    winnow_batch *batch = winnow_batch_new();
    value_room value;
    for (uint64_t i = first; i < end; i++) {
        uint64_t n = scattered(i, count);
        REQUIRE_OK(winnow_batch_put(batch, KEY(n), value_in(&value, n, value_size)));
        if (i % 32 == 31 || i + 1 == end) {
            REQUIRE_OK(winnow_write(db, batch, 0));
            winnow_batch_clear(batch);
        }
    }
    winnow_batch_free(batch);
}

void delete_numbers(winnow_db *db, uint64_t from, uint64_t to) {
    winnow_slice bounds[] = {KEY(from), KEY(to)};
    REQUIRE_OK(winnow_delete_range(db, &bounds[0], &bounds[1], 0));
}

void compact_numbers(winnow_db *db, uint64_t from, uint64_t to) {
    winnow_slice bounds[] = {KEY(from), KEY(to)};
    REQUIRE_OK(winnow_compact(db, &bounds[0], &bounds[1]));
}

static int shown_size(winnow_slice key) {
    return key.size < 40 ? (int)key.size : 40;
}

void require_value(winnow_db *db, const winnow_read *read, winnow_slice key, winnow_slice value) {
    winnow_buffer found = {0};
    winnow_status status = winnow_get(db, read, key, &found);
    REQUIRE(status == WINNOW_OK && test_same_bytes(test_buffer_bytes(&found), value),
            "'%.*s' gave status %d and %zu bytes, not its value; last error: %s", shown_size(key),
            (const char *)key.data, status, found.size, winnow_error());
    winnow_buffer_free(&found);
}

void require_absent(winnow_db *db, const winnow_read *read, winnow_slice key) {
    winnow_status status = winnow_get(db, read, key, NULL);
    REQUIRE(status == WINNOW_NOT_FOUND, "absent '%.*s' gave status %d; last error: %s",
            shown_size(key), (const char *)key.data, status, winnow_error());
}

void require_range(winnow_db *db, const winnow_read *read, uint64_t first, uint64_t end,
                   size_t value_size) {
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, read, &cursor));
    winnow_status status = winnow_cursor_first(cursor);
    for (uint64_t n = first; n < end; n++) {
        winnow_slice key = KEY(n);
        winnow_slice value = VALUE(n, value_size);
        REQUIRE_OK(status);
        REQUIRE(test_same_bytes(winnow_cursor_key(cursor), key) &&
                    test_same_bytes(winnow_cursor_value(cursor), value),
                "the cursor does not show entry %" PRIu64, n);
        require_value(db, read, key, value);
        status = winnow_cursor_next(cursor);
    }
    REQUIRE_STATUS(status, WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
}

uint64_t count_entries(winnow_db *db, const winnow_read *read) {
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, read, &cursor));
    uint64_t count = 0;
    winnow_status status = winnow_cursor_first(cursor);
    for (; status == WINNOW_OK; status = winnow_cursor_next(cursor))
        count++;
    REQUIRE_STATUS(status, WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
    return count;
}

/* ---- Reports ---- */

uint64_t sum_rows(const winnow_report *report, const char *kind, const char *name) {
    uint64_t sum = 0;
    for (size_t row = 0; row < winnow_report_rows(report); row++)
        if (strcmp(winnow_report_kind(report, row), kind) == 0)
            sum += test_value(report, row, name)->integer;
    return sum;
}

const char *text_value(const winnow_report *report, size_t row, const char *name) {
    return test_value(report, row, name)->bytes.data;
}

void require_option(winnow_db *db, const char *name, const char *expected) {
    winnow_report *stats = NULL;
    REQUIRE_OK(winnow_stats(db, &stats));
    size_t row = 0;
    while (row < winnow_report_rows(stats) &&
           strcmp(winnow_report_kind(stats, row), "options") != 0)
        row++;
    const char *value = text_value(stats, row, name);
    REQUIRE(strcmp(value, expected) == 0, "%s is %s, not %s", name, value, expected);
    winnow_report_free(stats);
}

void require_error_mentions(const char *text) {
    REQUIRE(strstr(winnow_error(), text), "'%s' does not mention '%s'", winnow_error(), text);
}

static int compare_and_count(void *comparisons, winnow_slice a, winnow_slice b) {
    ++*(uint64_t *)comparisons;
    return test_reversed.compare(NULL, b, a);
}

winnow_db *open_counting(const char *dir, const char *settings, uint64_t *comparisons) {
    winnow_comparator counting = {.size = sizeof counting,
                                  .name = "counting",
                                  .compare = compare_and_count,
                                  .equal_keys_have_equal_bytes = 1};
    counting.context = comparisons;
    winnow_options *options = test_options(settings);
    REQUIRE_OK(winnow_options_set(options, "background_threads", "0"));
    REQUIRE_OK(winnow_options_set_comparator(options, &counting));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(dir, options, &db));
    winnow_options_free(options);
    return db;
}

/* ---- From outside ---- */

static uint64_t digest_file(const char *name, const struct stat *status) {
    uint64_t digest = 0;
    for (; *name; name++)
        digest = test_random(&digest) ^ (unsigned char)*name;
    digest = test_random(&digest) ^ status->st_ino;
    digest = test_random(&digest) ^ (uint64_t)status->st_size;
    digest = test_random(&digest) ^ (uint64_t)status->st_mtim.tv_sec;
    digest = test_random(&digest) ^ (uint64_t)status->st_mtim.tv_nsec;
    return test_random(&digest);
}

listing list_files(const char *dir, const char *suffix) {
    listing found = {0};
    DIR *stream = opendir(dir);
    REQUIRE(stream, "cannot list %s", dir);
    for (struct dirent *entry = readdir(stream); entry; entry = readdir(stream)) {
        const char *name = entry->d_name;
        struct stat status;
        if (name[0] == '.' || strlen(name) < strlen(suffix) ||
            strcmp(name + strlen(name) - strlen(suffix), suffix) != 0 ||
            fstatat(dirfd(stream), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        found.files++;
        found.bytes += (uint64_t)status.st_size;
        found.digest += digest_file(name, &status);
    }
    closedir(stream);
    return found;
}

void write_file(const char *dir, const char *name, const char *text) {
    char path[sizeof(test_path) + 64];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    mkdir(dir, 0777);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

uint64_t count_descriptors(void) {
    /* One is the listing's own. */
    return list_files("/proc/self/fd", "").files - 1;
}

uint64_t count_threads(void) {
    return list_files("/proc/self/task", "").files;
}

static void *count_other_threads(void *count) {
    *(uint64_t *)count = count_threads() - 1;
    return NULL;
}

/* A sanitizer may start a thread of its own along with the first. */
uint64_t count_host_threads(void) {
    uint64_t count = 0;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, count_other_threads, &count) == 0, "no thread");
    pthread_join(thread, NULL);
    return count;
}

/* A joined thread stays listed for a moment. */
void require_threads_at_most(uint64_t most) {
    for (int tries = 0; count_threads() > most; tries++) {
        REQUIRE(tries < 10000, "%" PRIu64 " threads too many", count_threads() - most);
        usleep(1000);
    }
}

void limit_descriptors(uint64_t limit) {
    struct rlimit limits;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limits) == 0, "cannot read the descriptor limit");
    limits.rlim_cur = limit;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limits) == 0, "cannot set the descriptor limit");
}

child child_start(void (*run)(const char *dir, int line), const char *dir) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "cannot make a socket pair");
    pid_t pid = fork();
    REQUIRE(pid >= 0, "cannot fork");
    if (pid == 0) {
        close(ends[0]);
        run(dir, ends[1]);
        _exit(0);
    }
    close(ends[1]);
    return (child){pid, ends[0]};
}

void child_finish(child *process) {
    int status = 0;
    REQUIRE(waitpid(process->pid, &status, 0) == process->pid && status == 0, "the child failed");
    close(process->line);
}

/* The line stays open, with all that the child had said. */
void child_kill(child *process) {
    int status = 0;
    kill(process->pid, SIGKILL);
    REQUIRE(waitpid(process->pid, &status, 0) == process->pid && WIFSIGNALED(status) &&
                WTERMSIG(status) == SIGKILL,
            "the child ended before it was killed");
}

void say(int line, uint64_t number) {
    REQUIRE(send(line, &number, sizeof number, MSG_NOSIGNAL) == sizeof number,
            "the other process has gone");
}

uint64_t hear(int line) {
    uint64_t number = 0;
    REQUIRE(recv(line, &number, sizeof number, MSG_WAITALL) == sizeof number,
            "the other process has gone");
    return number;
}
