/* The page as a file, and `winnow-bench report`. in_browser.c tests what the page draws. */
#include "commands.h"
#include "common/html/html.h"
#include "support/test.h"

#include <errno.h>
#include <unistd.h>

/* The results, read back as a browser would: up to the first `<` after the element opens. */
static json_t *results_in(const char *path) {
    static const char opening[] = "<script id=\"results\" type=\"application/json\">";
    const char *start = strstr(output_of("cat %s", path), opening);
    ck_assert_ptr_nonnull(start);
    start += strlen(opening);
    json_t *results = json_loadb(start, strcspn(start, "<"), JSON_ALLOW_NUL, NULL);
    ck_assert_ptr_nonnull(results);
    return results;
}

START_TEST(markup_in_results_stays_inside_the_json) {
    static const char key[] = "</script><!--<script>\0&amp;\"@STYLE@";
    json_t *result = json_pack("{s:s%}", "</SCRIPT >", key, sizeof key - 1);
    ck_assert(html_write("page.html", result));
    json_t *read_back = results_in("page.html");
    ck_assert(json_equal(read_back, result));
    json_decref(read_back);
    json_decref(result);
}
END_TEST

START_TEST(the_page_names_no_other_file) {
    output_of("echo '{\"tables\": []}' | winnow-bench report - --report page.html");
    const char *page = output_of("cat page.html");
    assert_contains(page, "default-src 'none'");
    ck_assert(!strstr(page, " src=") && !strstr(page, "<link") && !strstr(page, "url("));
}
END_TEST

START_TEST(asking_whether_a_path_is_writable_changes_nothing) {
    ck_assert(html_can_write("new.html"));
    ck_assert_int_eq(access("new.html", F_OK), -1);
    ck_assert(!html_can_write(".") && errno == EISDIR);
    ck_assert(!html_can_write("missing/page.html") && errno == ENOENT);
    ck_assert(!html_can_write("missing/") && !html_can_write(""));
}
END_TEST

START_TEST(results_are_combined_in_order) {
    output_of("echo '{\"benchmark\": \"first\"}' >a; echo '{\"tables\": []}' >b; "
              "winnow-bench report a b --report page.html");
    json_t *expected = json_pack("[{s:s}, {s:[]}]", "benchmark", "first", "tables");
    json_t *found = results_in("page.html");
    ck_assert(json_equal(found, expected));
    json_decref(found);
    json_decref(expected);
}
END_TEST

START_TEST(bad_input_is_refused_and_nothing_is_lost) {
    output_of("echo '{\"tables\": []}' >good; echo '[1]' >list; echo 'a,b' >csv; echo old >page");
    assert_contains(refusal_of("winnow-bench report good"), "--report");
    assert_contains(refusal_of("winnow-bench report good absent --report page"), "absent");
    assert_contains(refusal_of("winnow-bench report good csv --report page"), "line 1");
    assert_contains(refusal_of("winnow-bench report list --report page"), "not the result");
    assert_contains(refusal_of("winnow-bench report . --report page"), "directory");
    assert_contains(refusal_of("winnow-bench report good --report ./good"), "overwrite");
    assert_contains(refusal_of("winnow-bench report good --report /dev/full"), "space");
    assert_contains(refusal_of("winnow-bench filters --report missing/page"), "missing/page");
    assert_contains(refusal_of("ulimit -f 8; winnow-bench report good --report page"), "too large");
    ck_assert_str_eq(output_of("echo page*"), "page\n");
    ck_assert_str_eq(output_of("cat page good"), "old\n{\"tables\": []}\n");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("report page");
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, enter_scratch, NULL);
    tcase_add_test(tests, markup_in_results_stays_inside_the_json);
    tcase_add_test(tests, the_page_names_no_other_file);
    tcase_add_test(tests, asking_whether_a_path_is_writable_changes_nothing);
    tcase_add_test(tests, results_are_combined_in_order);
    tcase_add_test(tests, bad_input_is_refused_and_nothing_is_lost);
    suite_add_tcase(suite, tests);
    return suite;
}
