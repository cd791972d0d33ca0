/* A program that was linked with the real LevelDB by mistake meets a winnow database. */
#include "support/database.h"

#include <leveldb/c.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void require_refusal(const char *dir) {
    leveldb_options_t *options = leveldb_options_create();
    leveldb_options_set_create_if_missing(options, 1);
    char *error = NULL;
    ck_assert_ptr_null(leveldb_open(options, dir, &error));
    ck_assert_msg(strstr(error, "IO error") && strstr(error, "winnow database"), "%s", error);
    leveldb_free(error);
    leveldb_options_destroy(options);

    winnow_report *report = NULL;
    REQUIRE_OK(winnow_verify(dir, NULL, &report));
    ck_assert_uint_eq(winnow_report_rows(report), 1);
    winnow_report_free(report);
    winnow_db *db = test_open(dir, "");
    REQUIRE_OK(winnow_get(db, NULL, winnow_str("in a table"), NULL));
    REQUIRE_OK(winnow_get(db, NULL, winnow_str("in the log"), NULL));
    REQUIRE_OK(winnow_close(db));
}

START_TEST(leveldb_refuses_a_database_and_its_backup) {
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    winnow_db *db = test_open(dir.text, "");
    REQUIRE_OK(winnow_put(db, winnow_str("in a table"), winnow_str("1"), 0));
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_put(db, winnow_str("in the log"), winnow_str("2"), 0));
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_close(db));
    require_refusal(dir.text);
    require_refusal(copy.text);

    /* One that has no CURRENT gets it when it is next opened for writing. */
    char current[sizeof dir.text + 16];
    snprintf(current, sizeof current, "%s/CURRENT", dir.text);
    ck_assert_int_eq(unlink(current), 0);
    REQUIRE_OK(winnow_close(test_open(dir.text, "")));
    require_refusal(dir.text);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("LevelDB as an intruder");
    TCase *tests = tcase_create("intruder");
    tcase_add_test(tests, leveldb_refuses_a_database_and_its_backup);
    suite_add_tcase(suite, tests);
    return suite;
}
