/* The code in README.md and docs/embedding.md, taken from the pages themselves. */
#include "embedding.inc"

#include "behaviour/fixtures.h"

#include <stdio.h>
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

START_TEST(the_counter_starts_from_nothing_and_adds_up) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    winnow_batch *batch = winnow_batch_new();
    winnow_buffer old = {0};
    REQUIRE_OK(add(db, KEY(1), 7, batch, &old));
    REQUIRE_OK(add(db, KEY(1), -2, batch, &old));
    require_value(db, NULL, KEY(1), (winnow_slice){&(int64_t){5}, sizeof(int64_t)});
    winnow_buffer_free(&old);
    winnow_batch_free(batch);
    REQUIRE_OK(winnow_close(db));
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
    tcase_add_test(tests, the_counter_starts_from_nothing_and_adds_up);
    tcase_add_test(tests, the_caseless_order_finds_a_key_through_its_filter);
    return tests;
}
