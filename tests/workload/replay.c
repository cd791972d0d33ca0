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

#define TWITTER                                                                                    \
    "5,u:1,3,40,2,add,60\n5,u:1,3,40,2,gets,0\n6,u:2,3,80,1,incr,0\n7,u:1,3,0,2,delete,0\n"
#define META "key,op,size,op_count,key_size\n7,SET_LEASE,30,2,9\n7,GET,30,5,9\n8,GET_LEASE,0,3,9\n"
#define YCSB                                                                                       \
    "***** properties *****\n\"db\"=\"basic\"\nINSERT t user1 [ f0=a b ]\n"                        \
    "READ t user1 [ <all fields>]\nSCAN t user1 9 [ <all fields>]\nDELETE t user2\n"               \
    "[READ], Operations, 1\n"

static const struct {
    const char *text, *flags;
    double mix[6]; /* as `names` below */
} layouts[] = {
    {TWITTER, "--trace-format twitter", {1, 2, 1, 0, 2, 60}},
    {TWITTER, "--key 2 --op 6 --size 0 --value-size 7", {1, 2, 1, 0, 2, 7}},
    {META, "", {8, 2, 0, 0, 2, 30}},
    {META, "--trace-format meta --count 0", {2, 1, 0, 0, 2, 30}},
    {YCSB, "--trace-format ycsb --engines " ENGINES, {1, 1, 1, 1, 2, 6}},
    {"# time, object, size\n0, 5, 70\n1, 6, 30\n2, 5, 70\n", "", {3, 2, 0, 0, 2, 50}},
    {"Key,Op,Value Size,OpCount\na,set,9,2\n", "", {0, 2, 0, 0, 1, 9}},
    {"key,count\na,3\n", "", {3, 1, 0, 0, 1, 100}},
    {"op,key,value_size\nput,a,9\ndelete,a,\n", "--key key", {0, 1, 1, 0, 1, 9}},
    {"put,a,9\nscan,a,2\nscan,b,2\n", "--key 2", {0, 1, 0, 2, 2, 9}},
    {"put a 9\nget a\n", "--delimiter ' '", {1, 1, 0, 0, 1, 9}},
    {"{\"command\":\"set\",\"key\":\"a\",\"size\":9}\n", "", {0, 1, 0, 0, 1, 9}},
    {"verb,url,n,times\nset,a,9,2\n", "--key url --op verb --size n --count 4", {0, 2, 0, 0, 1, 9}},
};

START_TEST(each_layout_gives_its_mix) {
    static const char *const names[] = {"gets",  "puts",          "deletes",
                                        "scans", "distinct_keys", "mean_size"};
    char line[2048];
    snprintf(line, sizeof line, BENCH " replay --repeat 1 %s '%s'", layouts[_i].flags,
             file_with(layouts[_i].text).text);
    const json_t *result = result_of(line);
    for (size_t i = 0; i < 6; i++) {
        const json_t *value = json_object_get(json_object_get(result, "mix"), names[i]);
        ck_assert_msg(value && json_number_value(value) == layouts[_i].mix[i], "%s", names[i]);
    }
    ck_assert_double_eq(figure(result, "replay", "winnow", "gets"), layouts[_i].mix[0]);
    ck_assert_double_eq(figure(result, "replay", "winnow", "writes"),
                        layouts[_i].mix[1] + layouts[_i].mix[2]);
}

START_TEST(lookups_are_a_traces_gets) {
    char line[2048];
    snprintf(line, sizeof line, BENCH " readamp --keys 100 --bits 10 --lookups-from '%s'",
             file_with(META).text);
    const json_t *workload = json_object_get(result_of(line), "workload");
    ck_assert_int_eq(json_integer_value(json_object_get(workload, "lookups")), 8);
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
    {TWITTER, "give --trace-format"},
    {YCSB, "--trace-format ycsb"},
    {"put a 9\nget a\n", "--delimiter ' '"},
    {"10 2 0\n11 2 0\n", "--delimiter ' '"},
    {"{\"verb\":\"del\",\"key\":\"a\"}\n", "give --op its column"},
    {"op,key,bytes\nput,a,9\n", "give --size its column"},
    {"op,key,op_count\nget,a,x\n", "'x' is no count"},
    {"scan,a\n", "is no count"},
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
    tcase_add_loop_test(tests, each_layout_gives_its_mix, 0, sizeof layouts / sizeof *layouts);
    tcase_add_test(tests, lookups_are_a_traces_gets);
    tcase_add_test(tests, a_long_trace_from_a_pipe_reaches_the_tables);
    tcase_add_loop_test(tests, bad_traces_are_refused, 0, sizeof refused / sizeof *refused);
    tcase_add_test(tests, a_missing_trace_is_named);
    return tests;
}
