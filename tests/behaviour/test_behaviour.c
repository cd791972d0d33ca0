/* What the manual promises, checked by counting. The cases that need threads are in
 * test_threads.c, and those of the filter budget in test_budget.c. */
#include "behaviour/fixtures.h"

Suite *test_suite(void) {
    TCase *(*const cases[])(void) = {
        counter_tests, multi_get_tests,   prefix_tests,   space_tests,      read_only_tests,
        backup_tests,  edge_tests,        resource_tests, host_tests,       dead_entry_tests,
        opening_tests, example_tests,     upkeep_tests,   live_stats_tests, operator_tests,
        expiry_tests,  range_delete_tests};
    Suite *suite = suite_create("behaviour");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        suite_add_tcase(suite, cases[i]());
    return suite;
}
