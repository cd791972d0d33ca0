/* The library is a guest: it copes with whatever its process does, and leaves nothing behind. */
#include "behaviour/fixtures.h"
#include "os/thread.h"
#include "sstable/prefetch.h"

#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Says each number once its put has returned. */
static void write_until_killed(const char *dir, int line) {
    winnow_db *db = test_open(dir, "memtable_size=16KiB table_size=8KiB size_ratio=3");
    for (uint64_t n = hear(line);; n++) {
        put_range(db, n, n + 1, 60);
        say(line, n);
    }
}

START_TEST(a_killed_writer_loses_no_acknowledged_write) {
    test_path dir = test_scratch();
    uint64_t random = test_seed();
    uint64_t stored = 0;
    for (int life = 0; life < 12; life++) {
        child writer = child_start(write_until_killed, dir.text);
        say(writer.line, stored);
        uint64_t acknowledged = 0;
        for (uint64_t left = 1 + test_random(&random) % 1000; left > 0; left--)
            acknowledged = hear(writer.line);
        child_kill(&writer);
        for (uint64_t n = 0; recv(writer.line, &n, sizeof n, MSG_WAITALL) == sizeof n;)
            acknowledged = n;
        close(writer.line);

        winnow_db *db = test_open(dir.text, life % 2 ? "read_only=true" : "");
        stored = count_entries(db, NULL);
        ck_assert_uint_gt(stored, acknowledged);
        ck_assert_uint_le(stored, acknowledged + 2);
        require_range(db, NULL, 0, stored, 60);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

START_TEST(files_stay_in_their_directory_when_the_host_moves) {
    test_path home = test_scratch();
    test_path away = test_scratch();
    ck_assert(mkdir(home.text, 0777) == 0 && mkdir(away.text, 0777) == 0 && chdir(home.text) == 0);
    winnow_db *db = test_open("db", "memtable_size=16KiB table_size=4KiB max_open_files=16");
    ck_assert_int_eq(chdir(away.text), 0);
    put_range(db, 0, 2000, 60);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    test_refilter(db, "filter=ribbon");
    require_range(db, NULL, 0, 2000, 60);
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_eq(list_files(".", "").files, 0);

    ck_assert_int_eq(chdir(home.text), 0);
    db = test_open("db", "create=false");
    require_range(db, NULL, 0, 2000, 60);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* A thread that took the signal would end the process. */
START_TEST(winnows_threads_take_no_signal) {
    ck_assert(signal(SIGTERM, SIG_DFL) != SIG_ERR);
    winnow_db *db = test_open(test_scratch().text, "background_threads=2 memtable_size=4KiB");
    put_range(db, 0, 500, 60);
    ck_assert_uint_gt(count_threads(), 1);

    sigset_t terminate;
    sigset_t before;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    ck_assert_int_eq(pthread_sigmask(SIG_BLOCK, &terminate, &before), 0);
    ck_assert(!sigismember(&before, SIGTERM));
    ck_assert_int_eq(kill(getpid(), SIGTERM), 0);
    REQUIRE_OK(winnow_flush(db));
    int taken = 0;
    ck_assert_int_eq(sigwait(&terminate, &taken), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_decimal_comma_changes_neither_parsing_nor_printing) {
    ck_assert_int_eq(setenv("LOCPATH", LOCALE_DIR, 1), 0);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "filter_bits=9.5");
    put_range(db, 0, 10000, 8);
    REQUIRE_OK(winnow_flush(db));
    require_option(db, "filter_bits", "9.5");
    ck_assert_double_eq_tol(test_real(db, "filter_bits_per_key"), 9.5, 0.1);
    REQUIRE_OK(winnow_close(db));
    winnow_options *options = winnow_options_new();
    REQUIRE_STATUS(winnow_options_set(options, "filter_bits", "9,5"), WINNOW_INVALID);
    winnow_options_free(options);

    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "C"));
    db = test_open(dir.text, "");
    require_option(db, "filter_bits", "9.5");
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void wait_for_word(const char *dir, int line) {
    (void)dir;
    hear(line);
}

static void use_threads(const char *dir, int line) {
    (void)line;
    winnow_db *db = test_open(dir, "background_threads=2 memtable_size=4KiB");
    put_scattered(db, 0, 300, 300, 60);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_gt(test_count(db, "compactions"), 0);
    REQUIRE_OK(winnow_close(db));
}

static void use_threads_and_leave_none(const char *dir, int line) {
    use_threads(dir, line);
    require_threads_at_most(1);
}

enum {
    MANY_PREFETCHERS = 100
};

static void take_all_prefetchers(wn_prefetcher **made) {
    static _Atomic uint64_t reads;
    size_t count = 0;
    for (size_t i = 0; i < MANY_PREFETCHERS; i++) {
        made[i] = wn_prefetcher_new(&reads);
        count += made[i] != NULL;
    }
    REQUIRE(count == wn_min(4 * (uint64_t)(wn_core_count() - 1), 16), "%zu prefetchers", count);
}

static void take_prefetchers_too(const char *dir, int line) {
    (void)dir;
    (void)line;
    wn_prefetcher *made[MANY_PREFETCHERS];
    take_all_prefetchers(made);
}

START_TEST(each_process_has_few_prefetchers_and_gets_them_back) {
    wn_prefetcher *made[MANY_PREFETCHERS];
    for (int round = 0; round < 2; round++) {
        take_all_prefetchers(made);
        child other = child_start(take_prefetchers_too, "");
        child_finish(&other);
        for (size_t i = 0; i < MANY_PREFETCHERS; i++)
            wn_prefetcher_free(made[i]);
    }
}
END_TEST

START_TEST(a_forked_child_gets_a_thread_pool_of_its_own) {
    winnow_db *db = test_open(test_scratch().text, "background_threads=2");
    REQUIRE_OK(winnow_settle(db));
    child other = child_start(use_threads_and_leave_none, test_scratch().text);
    child_finish(&other);
    use_threads(test_scratch().text, -1);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(close_releases_the_locks_though_a_forked_child_lives) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_flush(db));
    winnow_db *reader = test_open(dir.text, "read_only=true");
    child bystander = child_start(wait_for_word, dir.text);
    REQUIRE_OK(winnow_close(reader));
    REQUIRE_OK(winnow_close(db));

    db = test_open(dir.text, INLINE);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(list_files(dir.text, ".table").files, 1);
    say(bystander.line, 0);
    child_finish(&bystander);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static int count_inheritable_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) == 0;
    return count;
}

START_TEST(no_descriptor_reaches_an_executed_program) {
    int before = count_inheritable_descriptors();
    winnow_db *db = test_open(test_scratch().text, INLINE "memtable_size=4KiB");
    put_range(db, 0, 200, 60);
    require_range(db, NULL, 0, 200, 60);
    ck_assert_int_eq(count_inheritable_descriptors(), before);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void expect_lock(const char *dir, int line) {
    hear(line);
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir, "", &db), WINNOW_LOCKED);
}

START_TEST(a_refused_open_does_not_lose_the_lock) {
    test_path dir = test_scratch();
    child rival = child_start(expect_lock, dir.text);
    winnow_db *db = test_open(dir.text, "");
    winnow_db *second = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, "", &second), WINNOW_LOCKED);
    require_error_mentions(dir.text);
    ck_assert_ptr_null(second);
    REQUIRE_OK(winnow_close(test_open(dir.text, "read_only=true")));
    say(rival.line, 0);
    child_finish(&rival);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Leaves a grandchild behind, which lives until the test closes the line. */
static void open_and_fork(const char *dir, int line) {
    put_range(test_open(dir, INLINE), 0, 10, 8);
    test_open(dir, "read_only=true");
    if (fork() == 0)
        say(line, 0);
    (void)recv(line, &(char){0}, 1, 0);
}

START_TEST(a_forked_child_does_not_keep_a_dead_writers_locks) {
    test_path dir = test_scratch();
    child writer = child_start(open_and_fork, dir.text);
    hear(writer.line);
    child_kill(&writer);
    REQUIRE_OK(winnow_repair(dir.text, NULL, NULL));
    winnow_db *db = test_open(dir.text, "");
    require_range(db, NULL, 0, 10, 8);
    REQUIRE_OK(winnow_close(db));
    close(writer.line);
}
END_TEST

static winnow_db *inherited;

/* As an exit handler would. A close would cut the log back to where it was at the fork. */
static void use_the_parents_handle(const char *dir, int line) {
    hear(line);
    REQUIRE_STATUS(winnow_put(inherited, KEY(99), KEY(99), 0), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_close(inherited), WINNOW_INVALID);
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir, "", &db), WINNOW_LOCKED);
}

START_TEST(a_forked_child_cannot_harm_its_parents_database) {
    test_path dir = test_scratch();
    inherited = test_open(dir.text, INLINE);
    child process = child_start(use_the_parents_handle, dir.text);
    put_range(inherited, 0, 10, 8);
    say(process.line, 0);
    child_finish(&process);
    REQUIRE_OK(winnow_close(inherited));
    winnow_db *db = test_open(dir.text, "");
    require_range(db, NULL, 0, 10, 8);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void *print_until_stopped(void *stop) {
    uintptr_t printed = 0;
    while (!atomic_load((atomic_bool *)stop)) {
        for (int stream = 0; stream < 3; stream++)
            printed += write(stream, "chatter\n", 8) >= 0;
    }
    return printed ? stop : NULL;
}

static void run_without_standard_streams(const char *dir, int line) {
    (void)line;
    for (int stream = 0; stream < 3; stream++)
        close(stream);
    atomic_bool stop = false;
    pthread_t printer;
    REQUIRE(pthread_create(&printer, NULL, print_until_stopped, &stop) == 0, "no thread");
    winnow_db *db = test_open(dir, "memtable_size=16KiB table_size=8KiB");
    put_range(db, 0, 2000, 60);
    REQUIRE_OK(winnow_settle(db));
    stop = true;
    void *printed = NULL;
    REQUIRE(pthread_join(printer, &printed) == 0 && !printed, "text went into a file");

    /* The host can give a stream a new place at any moment, and keeps it. */
    ck_assert_int_eq(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO), STDOUT_FILENO);
    put_range(db, 0, 2000, 60);
    REQUIRE_OK(winnow_close(db));
    ck_assert_int_eq(write(STDOUT_FILENO, "x", 1), 1);
}

START_TEST(no_file_takes_the_place_of_a_closed_standard_stream) {
    test_path dir = test_scratch();
    child daemon = child_start(run_without_standard_streams, dir.text);
    child_finish(&daemon);
    REQUIRE_OK(winnow_verify(dir.text, NULL, NULL));
}
END_TEST

/* The limit comes after the open, and is below or above the size that the log has by then. */
static void write_under_a_size_limit(const char *dir, int line) {
    rlim_t limit = hear(line);
    winnow_db *db = test_open(dir, "");
    put_range(db, 0, 1000, 100);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, RLIM_INFINITY}) == 0, "no limit");
    uint64_t stored = 1000;
    while (winnow_put(db, KEY(stored), VALUE(stored, 100), 0) == WINNOW_OK)
        stored++;
    require_error_mentions("File too large");
    REQUIRE_STATUS(winnow_flush(db), limit < 100000 ? WINNOW_IO : WINNOW_OK);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0, "stuck");
    put_range(db, stored, 3000, 100);
    require_range(db, NULL, 0, 3000, 100);
    REQUIRE_OK(winnow_close(db));
}

START_TEST(a_file_size_limit_gives_an_error_and_no_signal) {
    child writer = child_start(write_under_a_size_limit, test_scratch().text);
    say(writer.line, _i ? 150000 : 50000);
    child_finish(&writer);
}
END_TEST

TCase *host_tests(void) {
    TCase *tests = tcase_create("host");
    tcase_add_test(tests, a_killed_writer_loses_no_acknowledged_write);
    tcase_add_test(tests, files_stay_in_their_directory_when_the_host_moves);
    tcase_add_test(tests, winnows_threads_take_no_signal);
    tcase_add_test(tests, a_decimal_comma_changes_neither_parsing_nor_printing);
    tcase_add_test(tests, each_process_has_few_prefetchers_and_gets_them_back);
    tcase_add_test(tests, a_forked_child_gets_a_thread_pool_of_its_own);
    tcase_add_test(tests, close_releases_the_locks_though_a_forked_child_lives);
    tcase_add_test(tests, no_descriptor_reaches_an_executed_program);
    tcase_add_test(tests, a_refused_open_does_not_lose_the_lock);
    tcase_add_test(tests, a_forked_child_does_not_keep_a_dead_writers_locks);
    tcase_add_test(tests, a_forked_child_cannot_harm_its_parents_database);
    tcase_add_test(tests, no_file_takes_the_place_of_a_closed_standard_stream);
    tcase_add_loop_test(tests, a_file_size_limit_gives_an_error_and_no_signal, 0, 2);
    return tests;
}
