/* `winnow-bench replay` on traces whose right counts are known. */
#include "launch.h"

#include <stdio.h>

static const struct {
    const char *text, *flags;
    double operations, gets, found, writes, live_bytes;
} traces[] = {
    {"a\nb\na\nc\na\nb\n", "--engines " ENGINES, 6, 6, 3, 3, 3 * 101},
    {"a\nb\na\nc\na\nb\n", "--threads 2 --value-size 0", 6, 6, 3, 3, 3},
    {"get,a\nput,a,10\nget,a\nput,a,5000\nget,a\nput,b\ndelete,b\nget,b\ndelete,c\nput,d,0\nget,"
     "d\n",
     "--engines " ENGINES, 11, 5, 3, 6, 5001 + 1},
    {"op,key,size\r\nSET,\"x,y\",1KiB\r\nRead,\"x,y\",1024\r\nread,x,\r\n", "", 3, 2, 1, 1, 1027},
    {"op,key,size\nput,k,120.0\nget,k,\n", "", 2, 1, 1, 1, 121},
    {"op\tkey\tsize\nput\tk\t 7 \nGET\tk\t\n", "", 2, 1, 1, 1, 8},
};

START_TEST(counts_are_exact) {
    char line[2048];
    snprintf(line, sizeof line, BENCH " replay --repeat 1 %s '%s'", traces[_i].flags,
             file_with(traces[_i].text).text);
    const json_t *result = result_of(line);
    for (size_t at = 0; at < json_array_size(json_object_get(result, "engines")); at++) {
        const char *engine = engine_at(at);
        ck_assert_double_eq(figure(result, "replay", engine, "operations"), traces[_i].operations);
        ck_assert_double_eq(figure(result, "replay", engine, "gets"), traces[_i].gets);
        ck_assert_double_eq(figure(result, "replay", engine, "found"), traces[_i].found);
        ck_assert_double_eq(figure(result, "replay", engine, "writes"), traces[_i].writes);
        ck_assert_double_eq_tol(figure(result, "replay", engine, "disk_bytes") /
                                    figure(result, "replay", engine, "space_amplification"),
                                traces[_i].live_bytes, 0.1);
    }
}

START_TEST(a_long_trace_from_a_pipe_reaches_the_tables) {
    const json_t *result =
        result_of("(seq 5000; seq 2501 7500) | " BENCH " replay - --repeat 1 --threads 2 "
                  "-o memtable_size=16KiB -o cache_size=0");
    ck_assert_int_eq(json_integer_value(json_object_get(result, "keys")), 7500);
    ck_assert_double_eq(figure(result, "replay", "winnow", "found"), 2500);
    ck_assert_double_gt(figure(result, "replay", "winnow", "reads_per_op"), 0.1);
}

static const struct {
    const char *text, *message;
} refused[] = {
    {"", "no operation"},
    {"op,key,size\n", "no operation"},
    {"op,key\nget,a\nfrob,b\n", "line 3: 'frob' is no operation"},
    {"op,key\nget,a\n,b\n", "line 3"},
    {"put,a,1\nput,b,-5\n", "line 2: '-5' is no size"},
    {"put,a,1\nput,b,1.024\n", "line 2: '1.024' is no size"},
    {"put,a,1.000\n", "is no size"},
    {"put,a,268435457\n", "up to 256MiB"},
};

START_TEST(bad_traces_are_refused) {
    char line[2048];
    snprintf(line, sizeof line, BENCH " replay '%s'", file_with(refused[_i].text).text);
    expect_refusal(line, refused[_i].message);
}

START_TEST(a_missing_trace_is_named) {
    expect_refusal(BENCH " replay \"$TMPDIR/no-such-trace\"", "no-such-trace");
}

TCase *replay_tests(void) {
    TCase *tests = tcase_create("replay");
    tcase_add_loop_test(tests, counts_are_exact, 0, sizeof traces / sizeof *traces);
    tcase_add_test(tests, a_long_trace_from_a_pipe_reaches_the_tables);
    tcase_add_loop_test(tests, bad_traces_are_refused, 0, sizeof refused / sizeof *refused);
    tcase_add_test(tests, a_missing_trace_is_named);
    return tests;
}
