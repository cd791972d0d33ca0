/* How a benchmark behaves: what it refuses, what it prints, and what it leaves behind. */
#include "runner.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TINY "--keys 500 --lookups 200"

static const struct {
    const char *flags, *complaint;
} REFUSALS[] = {
    {"readamp --bitz 10", "bitz"},
    {"readamp --bits 10,many", "many"},
    {"readamp --absent 101", "101"},
    {"readamp --filter bloom", "blocked"},
    {"readamp --engines lmdb", "rocksdb"},
    {"readamp --keys 1", "--keys"},
    {"readamp --key-size 2", "--key-size 3"},
    {"readamp --key-size 3 --key-format decimal", "--key-size 6"},
    {"readamp --keys 5 --runs 6", "6 runs"},
    {"readamp --moments 101", "at most 100"},
    {"readamp --keep /", "there already"},
    {"readamp --keep /no/such/db", "/no/such/db"},
    {"sweep", "--vary"},
    {"sweep --vary keys", "NAME=A,B,C"},
    {"sweep --vary size_ration=2,3", "did you mean size_ratio"},
    {"sweep --vary report=a,b", "'report'"},
    {"sweep --vary dir=a,b", "one directory"},
    {"sweep --vary keys=10,,20", "empty"},
    {"sweep --vary keys=10,10", "10 twice"},
    {"sweep --vary bits=4 --vary filter_bits=5", "varied twice"},
    {"sweep --vary keys=10,20 --keys 5", "set and varied"},
    {"sweep --vary yardstick=yes", "true and false"},
    {"sweep --vary bits=4,8 --keys-from -", "pipe"},
    /* The first points would take hours, so these are refused before any is measured. */
    {"sweep --vary size_ratio=2,1 --keys 1e9", "size_ratio"},
    {"sweep --vary keys=1e9,many", "many"},
    {"plan --memory 1GiB", "alone need"},
    {"plan --memory 1GiB -o filter_bits=3", "not both"},
    {"plan --device disk --read-us 3", "not both"},
    {"plan -o cache_size=1GiB", "cache_size"},
    {"plan -o compaction=none", "compaction=none"},
    {"readamp --hot-at 10", "hot-range"},
    {"readamp --bits 8 -o filter_bits=9", "not both"},
    {"readamp --runs 2 -o compaction=tiered", "--runs"},
    {"readamp -o filter=none", "nothing to compare"},
    {"readamp --keys-from /no/such/file", "/no/such/file"},
    {"readamp --keys-from /dev/null", "/dev/null"},
    {"readamp --keys-from '" SAMPLE_WORDS "' --keys 5", "--keys-from"},
    {"readamp --lookups-from '" SAMPLE_WORDS "' --absent 5", "--lookups-from"},
    {"readamp --lookups-from '" SAMPLE_WORDS "' --warm-up 1000000", "--warm-up"},
    {"readamp --lookups-from /dev/null", "no key to look up"},
    {"readamp --keys-from '" SAMPLE_WORDS "' --trace-format ycsb", "needs --lookups-from"},
    {"readamp --db /no/such/db --key 2", "needs --keys-from or --lookups-from"},
    {"timeline --skip 1", "needs --keys-from"},
    {"replay /dev/null -o read_only=true", "has no effect"},
    {"readamp --db /no/such/db", "/no/such/db"},
    {"readamp --db /no/such/db --keys 5", "--db"},
    {"readamp --dir /no/such/dir", "/no/such/dir"},
    {"readamp --report /no/such/page.html", "/no/such/page.html"},
    {"readamp --json --csv", "--csv"},
    {"timeline -o background_threads=2", "background_threads"},
    {"timeline -o error_if_exists=true", "has no effect"},
    {"bloomier -o ignore_comparator=true", "ignore_comparator"},
    {"run -o ignore_comparator=true", "has no effect"},
};

START_TEST(a_bad_request_gets_one_line_and_status_2) {
    const outcome ended = run_shell("'%s' %s", BENCH_PROGRAM, REFUSALS[_i].flags);
    ck_assert_msg(ended.status == 2 && strstr(ended.text, REFUSALS[_i].complaint),
                  "%s: status %d: %.300s", REFUSALS[_i].flags, ended.status, ended.text);
    ck_assert_ptr_eq(strchr(ended.text, '\n'), ended.text + strlen(ended.text) - 1);
    free(ended.text);
}
END_TEST

static void assert_prints(const char *flags, const char *const *pieces) {
    const outcome ended = run_shell("'%s' %s", BENCH_PROGRAM, flags);
    ck_assert_int_eq(ended.status, 0);
    for (; *pieces; pieces++)
        ck_assert_msg(strstr(ended.text, *pieces), "%s does not print %s", flags, *pieces);
    free(ended.text);
}

START_TEST(results_say_how_they_were_made) {
    assert_prints("readamp " TINY " --seed 42",
                  (const char *[]){"seed 42", "buffered", "; cache off", "sorted runs", "device",
                                   "blocked uniform 16", "model", "filters (uniform) avoided",
                                   NULL});
    assert_prints("readamp " TINY " --csv -o compression=none",
                  (const char *[]){"reads_avoided", "seed", "version", "machine.cpu", "runs",
                                   "options.compression", NULL});
    assert_prints("timeline " TINY, (const char *[]){"Step 1: flush", "removed", "built", NULL});
}
END_TEST

START_TEST(a_file_name_cannot_act_on_the_terminal) {
    const test_path dir = test_scratch();
    const outcome ended = run_shell("mkdir '%s' && cd '%s' && seq -f k%%g 50 >'\033[2J' && '%s' %s "
                                    "--keys-from '\033[2J' --lookups 10",
                                    dir.text, dir.text, BENCH_PROGRAM, _i ? "timeline" : "readamp");
    ck_assert_int_eq(ended.status, 0);
    ck_assert_ptr_null(strchr(ended.text, '\033'));
    free(ended.text);
}
END_TEST

static size_t count_matches(const test_path *dir, const char *pattern) {
    char path[sizeof dir->text + 64];
    snprintf(path, sizeof path, "%s/%s", dir->text, pattern);
    glob_t matches = {0};
    const size_t count = glob(path, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
    globfree(&matches);
    return count;
}

/* With a file and a look-alike directory that are not the benchmark's to remove. */
static test_path occupied_directory(void) {
    const test_path dir = test_scratch();
    free(
        run_shell("mkdir -p '%s/winnow-bench.theirs' && touch '%s/tree'", dir.text, dir.text).text);
    ck_assert_uint_eq(count_matches(&dir, "*"), 2);
    return dir;
}

START_TEST(only_its_own_directory_is_removed) {
    const test_path dir = occupied_directory();
    json_decref(run_bench("readamp " TINY " --dir '%s'", dir.text));
    json_decref(run_bench("timeline " TINY " --dir '%s/new'", dir.text));
    ck_assert_uint_eq(count_matches(&dir, "*"), 2);
}
END_TEST

START_TEST(a_signal_leaves_nothing_behind) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const test_path dir = occupied_directory();
    const pid_t child = fork();
    if (child == 0) {
        signal(signals[_i], SIG_DFL);
        execl(BENCH_PROGRAM, BENCH_PROGRAM, "readamp", "--yardstick", "--dir", dir.text, NULL);
        _exit(127);
    }
    while (count_matches(&dir, "*/tree/*") < 5)
        usleep(5000);
    kill(child, signals[_i]);
    int status = 0;
    waitpid(child, &status, 0);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == signals[_i]);
    ck_assert_uint_eq(count_matches(&dir, "*"), 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("readamp manners");
    TCase *tests = add_case(suite, "manners");
    tcase_add_loop_test(tests, a_bad_request_gets_one_line_and_status_2, 0,
                        sizeof REFUSALS / sizeof *REFUSALS);
    tcase_add_test(tests, results_say_how_they_were_made);
    tcase_add_loop_test(tests, a_file_name_cannot_act_on_the_terminal, 0, 2);
    tcase_add_test(tests, only_its_own_directory_is_removed);
    tcase_add_loop_test(tests, a_signal_leaves_nothing_behind, 0, 3);
    return suite;
}
