/* The example service, as a program, under threads and across kills. */
#define main service_main
#include "service.inc"
#undef main

#include "behaviour/fixtures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Runs the program, which must end with `status` and print something that contains `part`. */
static void run_service(const char *dir, const char *words, int status, const char *part) {
    char line[1024];
    char *arguments[8] = {"service", (char *)dir};
    int count = 2;
    snprintf(line, sizeof line, "%s", words);
    for (char *rest = line; rest;)
        arguments[count++] = strsep(&rest, " ");
    FILE *output = fopen(test_scratch().text, "w+");
    ck_assert_ptr_nonnull(output);
    fflush(stdout);
    ck_assert(dup2(fileno(output), STDOUT_FILENO) >= 0 && dup2(fileno(output), STDERR_FILENO) >= 0);
    ck_assert_int_eq(service_main(count, arguments), status);
    rewind(output);
    line[fread(line, 1, sizeof line - 1, output)] = '\0';
    fclose(output);
    ck_assert_msg(status == 0 ? strcmp(line, part) == 0 : strstr(line, part) != NULL, "%s", line);
}

START_TEST(the_program_does_each_job_once_and_in_order) {
    test_path dir = test_scratch();
    run_service(dir.text, "submit token r1 early", 1, "not logged in");
    run_service(dir.text, "login token ada", 0, "");
    run_service(dir.text, "submit token r1 resize-photo", 0, "");
    run_service(dir.text, "submit token r0 send-mail", 0, "");
    run_service(dir.text, "submit token r1 resize-photo", 0, "");
    run_service(dir.text, "work", 0, "resize-photo\nsend-mail\n");
    run_service(dir.text, "submit token r1 resize-photo", 0, "");
    run_service(dir.text, "work", 0, "");
    run_service(dir.text, "login token", 2, "usage");
    char too_long[400];
    snprintf(too_long, sizeof too_long, "login %0300d ada", 0);
    run_service(dir.text, too_long, 1, "key");
    winnow_db *holder = test_open(dir.text, "");
    run_service(dir.text, "work", 1, "locked");
    REQUIRE_OK(winnow_close(holder));
}
END_TEST

enum {
    CLIENTS = 3,
    WORKERS = 3,
    REQUESTS = 400
};

static winnow_db *service;
static atomic_uint runs[REQUESTS], clients_left, workers_started;
static int listener = -1; /* hears of each job that has been accepted */

static void note_run(winnow_slice job) {
    char text[16] = "";
    memcpy(text, job.data, job.size);
    runs[strtoul(text, NULL, 10)]++;
}

/* Every client sends every request. */
static void *submit_all(void *unused) {
    for (unsigned request = 0; request < REQUESTS; request++) {
        char name[16];
        snprintf(name, sizeof name, "%u", request);
        REQUIRE_OK(submit(service, "token", name, name));
        if (listener >= 0)
            say(listener, request);
    }
    clients_left--;
    return unused;
}

static void *work_until_done(void *unused) {
    char name[16];
    snprintf(name, sizeof name, "worker %u", workers_started++);
    for (bool last = false; !last; usleep(100)) {
        last = clients_left == 0;
        REQUIRE_OK(work(service, name, note_run));
    }
    return unused;
}

static void serve(const char *dir, int workers) {
    service = test_open(dir, "memtable_size=32KiB");
    REQUIRE_OK(log_in(service, "token", "ada"));
    clients_left = CLIENTS;
    pthread_t threads[CLIENTS + WORKERS];
    for (int i = 0; i < CLIENTS + workers; i++)
        ck_assert(
            !pthread_create(&threads[i], NULL, i < CLIENTS ? submit_all : work_until_done, NULL));
    for (int i = 0; i < CLIENTS + workers; i++)
        pthread_join(threads[i], NULL);
}

static void accept_until_killed(const char *dir, int line) {
    listener = line;
    serve(dir, 0);
    hear(line);
}

START_TEST(threads_and_kills_neither_lose_nor_repeat_a_job) {
    test_path dir = test_scratch();
    for (uint64_t life = 1; life <= 3; life++) {
        child process = child_start(accept_until_killed, dir.text);
        while (hear(process.line) < life * 40)
            continue;
        child_kill(&process);
        close(process.line);
        winnow_db *db = test_open(dir.text, "read_only=true");
        winnow_slice from = winnow_str("job/");
        winnow_slice to = winnow_str("job0");
        ck_assert_uint_gt(count_entries(db, WINNOW_READ(.from = &from, .to = &to)), life * 40);
        REQUIRE_OK(winnow_close(db));
    }
    serve(dir.text, WORKERS);
    for (unsigned request = 0; request < REQUESTS; request++)
        ck_assert_uint_eq(runs[request], 1);
    ck_assert_uint_eq(count_entries(service, NULL),
                      REQUESTS + 2); /* "seen", the login and "last" */
    REQUIRE_OK(winnow_close(service));
}
END_TEST

/* Leaves the key as it would be once its time has come. */
static void expire_now(winnow_slice key) {
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(service, NULL, &cursor));
    REQUIRE_OK(winnow_cursor_seek(cursor, key));
    ck_assert(test_same_bytes(winnow_cursor_key(cursor), key));
    ck_assert_uint_le(winnow_cursor_expiry(cursor), from_now(SEEN_MS));
    REQUIRE_OK(winnow_put_until(service, key, winnow_cursor_value(cursor), from_now(-1), 0));
    winnow_cursor_close(cursor);
}

START_TEST(leases_logins_and_seen_requests_run_out) {
    static const char first[] = "00000000000000000001";
    service = test_open(test_scratch().text, INLINE);
    REQUIRE_OK(log_in(service, "token", "ada"));
    REQUIRE_OK(submit(service, "token", "request", "0"));
    REQUIRE_OK(lease(service, "slow", first, winnow_str("0")));
    REQUIRE_OK(work(service, "quick", note_run));
    ck_assert_uint_eq(runs[0], 0);
    expire_now(KEY_OF("lease", first));
    REQUIRE_STATUS(finish(service, "slow", first), WINNOW_CONFLICT);
    expire_now(KEY_OF("seen", "request"));
    REQUIRE_OK(submit(service, "token", "request", "1"));
    REQUIRE_OK(work(service, "quick", note_run));
    ck_assert(runs[0] == 1 && runs[1] == 1);
    expire_now(KEY_OF("login", "token"));
    REQUIRE_STATUS(submit(service, "token", "other", "2"), WINNOW_NOT_FOUND);
    REQUIRE_OK(winnow_close(service));
}
END_TEST

TCase *service_tests(void) {
    TCase *tests = tcase_create("service");
    tcase_add_test(tests, the_program_does_each_job_once_and_in_order);
    tcase_add_test(tests, threads_and_kills_neither_lose_nor_repeat_a_job);
    tcase_add_test(tests, leases_logins_and_seen_requests_run_out);
    return tests;
}
