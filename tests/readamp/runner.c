/* Runs winnow-bench through a shell. */
#include "runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

outcome run_shell(const char *format, ...) {
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    ck_assert_int_ge(vasprintf(&line, format, arguments), 0);
    va_end(arguments);
    char *joined = NULL;
    ck_assert_int_ge(asprintf(&joined, "exec 2>&1; %s", line), 0);
    FILE *pipe = popen(joined, "r");
    ck_assert_ptr_nonnull(pipe);

    outcome ended = {0};
    size_t size = 0;
    FILE *text = open_memstream(&ended.text, &size);
    for (int byte; (byte = fgetc(pipe)) != EOF;)
        fputc(byte, text);
    fclose(text);
    const int status = pclose(pipe);
    ended.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    free(joined);
    free(line);
    return ended;
}

json_t *run_bench(const char *format, ...) {
    char flags[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flags, sizeof flags, format, arguments);
    va_end(arguments);
    const char *seed_flag = strstr(flags, "--seed") ? "#" : "--seed";
    const outcome ended = run_shell("'%s' %s --json %s %" PRIu64, BENCH_PROGRAM, flags, seed_flag,
                                    test_seed() % INT64_MAX);
    ck_assert_msg(ended.status == 0, "%s: status %d: %.300s", flags, ended.status, ended.text);
    json_error_t error;
    json_t *result = json_loads(ended.text, JSON_ALLOW_NUL, &error);
    ck_assert_msg(result, "%s: %s", flags, error.text);
    free(ended.text);
    return result;
}

json_t *row_at(const json_t *result, const char *table, size_t index) {
    json_t *row = json_array_get(json_object_get(result, table), index);
    ck_assert_msg(row, "there is no %s[%zu]", table, index);
    return row;
}

size_t rows_in(const json_t *result, const char *table) {
    return json_array_size(json_object_get(result, table));
}

double figure(const json_t *row, const char *name) {
    ck_assert_msg(!isnan(number_in(row, name)), "the row has no %s", name);
    return number_in(row, name);
}

void assert_within(double actual, double expected, double share) {
    ck_assert_msg(fabs(actual - expected) <= share * expected, "%g is not within %g%% of %g",
                  actual, 100 * share, expected);
}

TCase *add_case(Suite *suite, const char *name) {
    TCase *tests = tcase_create(name);
    suite_add_tcase(suite, tests);
    return tests;
}
