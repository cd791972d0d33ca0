/* The tests of `winnow-bench run` and `replay`. */
#include "launch.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("workload");
    TCase *const cases[] = {run_tests(), replay_tests(), fault_tests()};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tcase_set_timeout(cases[i], 300);
        suite_add_tcase(suite, cases[i]);
    }
    return suite;
}
