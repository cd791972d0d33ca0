#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t test_seed(void) {
    const char *seed = getenv("WINNOW_TEST_SEED");
    return seed ? strtoull(seed, NULL, 10) : 1;
}

int main(void) {
    /* The timeout only catches hangs: no test measures time. */
    setenv("CK_DEFAULT_TIMEOUT", "600", 0);
    test_scratch_init();
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    int run = srunner_ntests_run(runner);
    srunner_free(runner);
    test_scratch_deinit();
    if (failed > 0)
        printf("repeat with WINNOW_TEST_SEED=%" PRIu64 "\n", test_seed());
    return failed == 0 && run > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
