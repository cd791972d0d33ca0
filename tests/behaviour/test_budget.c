/* The filter budget's cases, which take large samples of lookups. */
#include "behaviour/fixtures.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("budget");
    suite_add_tcase(suite, budget_tests());
    return suite;
}
