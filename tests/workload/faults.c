/* An engine that answers wrongly gets no figures, and one that dawdles is charged for it. */
#include "launch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define RUN FAULTY_BENCH " run --keys 200 --reads 2000 --warm-up 0 --repeat 1 --workloads "

static const struct {
    const char *fault, *workloads, *message;
} faults[] = {
    {"lose_put", "fillseq,readrandom", "winnow, readrandom: wrong answer: key 144 is missing"},
    {"lose_put", "fillseq,readseq", "key 144 did not come next"},
    {"lose_updates", "ycsb-a", "stale"},
    {"lose_updates", "ycsb-f:2", "stale"},
    {"lose_updates", "ycsb-d", "is missing"},
    {"lose_updates", "overwrite,multiget", "stale"},
    {"lose_updates", "overwrite,seekrandom", "stale"},
    {"change_value", "readrandom", "wrong value"},
    {"change_value", "multiget", "wrong value"},
    {"cut_value", "readwhilewriting", "wrong size"},
    {"find_absent", "readmissing", "never written"},
    {"find_absent", "multigetmissing", "never written"},
    {"skip_entry", "seekrandom", "did not come next"},
    {"repeat_entry", "ycsb-e", "did not come next"},
    {"end_scan", "readseq", "key 144 is missing from the end"},
    {"change_key", "readseq", "under another key"},
    {"lose_deletes", "queue --reads 4000", "wrong value"},
    {"change_value", "longsnapshot", "wrong value"},
    {"tear_transaction", "transfer", "399 halves"},
    {"ignore_presence", "dedup", "accepted twice"},
    {"find_absent", "transfer", "wrong size"},
    {"change_value", "expiry", "wrong value"},
    {"refuse_put", "fillrandom", "winnow, fillrandom: "},
    {"demand_sync", "fillsync,fillseq", "winnow, fillseq: Killed"},
};

START_TEST(run_notices) {
    char line[1024];
    snprintf(line, sizeof line, "FAULT=%s " RUN "%s", faults[_i].fault, faults[_i].workloads);
    expect_refusal(line, faults[_i].message);
}

START_TEST(replay_notices) {
#define REPLAY FAULTY_BENCH " replay -"
    expect_refusal("(seq 50; seq 50) | FAULT=lose_put " REPLAY, "key 37 is missing");
    expect_refusal("(seq 5; seq 5) | FAULT=change_value " REPLAY, "key 1 has a wrong value");
    expect_refusal("printf 'put,a\\ndelete,a\\nscan,a,1\\n' | FAULT=lose_deletes " REPLAY,
                   "key a was found");
    expect_refusal("seq 5 | FAULT=find_absent " REPLAY, "key 1 was found");
    expect_refusal("printf 'put,a\\ndelete,a\\nget,a\\n' | FAULT=lose_deletes " REPLAY,
                   "key a was found");
}

/* The delays are 0.2 seconds. Only lower bounds are asserted, so a busy machine cannot fail this.
 */
START_TEST(time_and_memory_are_charged) {
    const json_t *result = result_of("FAULT=slow_settle " RUN "fillrandom");
    ck_assert_double_ge(figure(result, "fillrandom", "winnow", "seconds"), 0.2);
    ck_assert_double_le(figure(result, "fillrandom", "winnow", "ops_per_second"), 200 / 0.2);

    result = result_of("FAULT=slow_put " RUN "fillrandom");
    ck_assert_double_ge(figure(result, "fillrandom", "winnow", "max_us"), 200000);

    result = result_of("FAULT=hoard " RUN "fillrandom,readseq");
    ck_assert_double_ge(figure(result, "fillrandom", "winnow", "peak_memory_bytes"),
                        figure(result, "readseq", "winnow", "peak_memory_bytes") + (48 << 20));
}

START_TEST(a_kernel_that_counts_nothing_gives_no_figure_of_reads) {
    const json_t *result = result_of("FAULT=silent_kernel " RUN "readrandom");
    ck_assert(isnan(figure(result, "readrandom", "winnow", "reads_per_op")));
    ck_assert_ptr_nonnull(strstr(output_of("FAULT=silent_kernel " RUN "readrandom"), "no count"));
}

TCase *fault_tests(void) {
    TCase *tests = tcase_create("faults");
    tcase_add_loop_test(tests, run_notices, 0, sizeof faults / sizeof *faults);
    tcase_add_test(tests, replay_notices);
    tcase_add_test(tests, time_and_memory_are_charged);
    tcase_add_test(tests, a_kernel_that_counts_nothing_gives_no_figure_of_reads);
    return tests;
}
