/* The code in README.md and docs/embedding.md, taken from the pages themselves. */
#define main queue_main
#include "embedding.inc"
#undef main

#include "behaviour/fixtures.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(the_readme_example_stores_and_prints_its_value) {
    test_path dir = test_scratch();
    ck_assert(mkdir(dir.text, 0777) == 0 && chdir(dir.text) == 0);
    FILE *output = popen("'" README_EXAMPLE "'", "r");
    ck_assert_ptr_nonnull(output);
    char printed[100] = "";
    ck_assert_uint_gt(fread(printed, 1, sizeof printed - 1, output), 0);
    ck_assert_int_eq(pclose(output), 0);
    ck_assert_str_eq(printed, "red\n");
    winnow_db *db = test_open("fruit.db", "read_only=true");
    require_value(db, NULL, winnow_str("apple"), winnow_str("red"));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Runs the queue program, whose output lands in `printed`. */
static int run_queue(int count, char **arguments, char printed[static 600]) {
    FILE *output = fopen(test_scratch().text, "w+");
    ck_assert_ptr_nonnull(output);
    fflush(stdout);
    ck_assert(dup2(fileno(output), STDOUT_FILENO) >= 0 && dup2(fileno(output), STDERR_FILENO) >= 0);
    int status = queue_main(count, arguments);
    rewind(output);
    printed[fread(printed, 1, 599, output)] = '\0';
    fclose(output);
    return status;
}

START_TEST(the_queue_program_does_each_job_once_and_in_order) {
    test_path dir = test_scratch();
    char *arguments[] = {"queue", dir.text, "resize-photo", "send-mail"};
    char printed[600];
    ck_assert_int_eq(run_queue(4, arguments, printed), 0);
    ck_assert_int_eq(run_queue(2, arguments, printed), 0);
    ck_assert_str_eq(printed, "job 0: resize-photo\njob 1: send-mail\n");
    ck_assert_int_eq(run_queue(2, arguments, printed), 0);
    ck_assert_str_eq(printed, "");
    ck_assert_int_eq(run_queue(3, arguments, printed), 0);
    ck_assert_int_eq(run_queue(2, arguments, printed), 0);
    ck_assert_str_eq(printed, "job 2: resize-photo\n");

    winnow_db *holder = test_open(dir.text, "");
    ck_assert_int_eq(run_queue(2, arguments, printed), 1);
    ck_assert_ptr_nonnull(strstr(printed, dir.text));
    REQUIRE_OK(winnow_close(holder));
}
END_TEST

/* Finishes one job for every two that it pushes, and says how many it has pushed. */
static void push_and_finish(const char *dir, int line) {
    queue q;
    REQUIRE_OK(queue_open(&q, dir));
    for (;;) {
        REQUIRE_OK(queue_push(&q, VALUE(q.next, 50)));
        if (q.next % 2 == 0)
            REQUIRE_OK(queue_finish(&q));
        say(line, q.next);
    }
}

START_TEST(the_queue_loses_no_job_when_its_process_is_killed) {
    test_path dir = test_scratch();
    uint64_t pushed = 0;
    for (int life = 0; life < 4; life++) {
        child worker = child_start(push_and_finish, dir.text);
        for (int i = 0; i < 150; i++)
            pushed = hear(worker.line);
        child_kill(&worker);
        close(worker.line);
    }
    queue q;
    REQUIRE_OK(queue_open(&q, dir.text));
    ck_assert_uint_ge(q.next, pushed);
    ck_assert_uint_le(q.head, q.next / 2);
    ck_assert_uint_ge(q.head + 4, q.next / 2);
    winnow_buffer job = {0};
    while (q.head < q.next) {
        REQUIRE_OK(queue_peek(&q, &job));
        REQUIRE(test_same_bytes(test_buffer_bytes(&job), VALUE(q.head, 50)), "a job has changed");
        REQUIRE_OK(queue_finish(&q));
    }
    REQUIRE_STATUS(queue_peek(&q, &job), WINNOW_NOT_FOUND);
    winnow_buffer_free(&job);
    REQUIRE_OK(winnow_close(q.db));
}
END_TEST

START_TEST(the_caseless_order_finds_a_key_through_its_filter) {
    winnow_options *options = test_options("");
    REQUIRE_OK(winnow_options_set_comparator(options, &caseless));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    put_range(db, 0, 100, 8);
    REQUIRE_OK(winnow_put(db, winnow_str("Winnow"), KEY(1), 0));
    REQUIRE_OK(winnow_flush(db));
    require_value(db, NULL, winnow_str("wINNOW"), KEY(1));
    ck_assert_uint_eq(test_count(db, "true_positives"), 1);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *example_tests(void) {
    TCase *tests = tcase_create("examples");
    tcase_add_test(tests, the_readme_example_stores_and_prints_its_value);
    tcase_add_test(tests, the_queue_program_does_each_job_once_and_in_order);
    tcase_add_test(tests, the_queue_loses_no_job_when_its_process_is_killed);
    tcase_add_test(tests, the_caseless_order_finds_a_key_through_its_filter);
    return tests;
}
