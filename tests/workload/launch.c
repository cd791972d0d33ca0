/* Starts the benchmarks through a shell. */
#include "launch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char output[1 << 18];

static int launch(const char *line, const char *suffix) {
    const test_path temporary = test_scratch();
    ck_assert_int_eq(mkdir(temporary.text, 0700), 0);
    char script[4096];
    snprintf(script, sizeof script, "export TMPDIR='%s'; %s %s 2>&1", temporary.text, line, suffix);
    FILE *shell = popen(script, "r");
    ck_assert_ptr_nonnull(shell);
    output[fread(output, 1, sizeof output - 1, shell)] = '\0';
    const int status = pclose(shell);
    ck_assert_msg(rmdir(temporary.text) == 0, "%s left files behind", line);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

const char *output_of(const char *line) {
    ck_assert_msg(launch(line, "") == 0, "%s: %.1000s", line, output);
    return output;
}

const json_t *result_of(const char *line) {
    static json_t *result;
    ck_assert_msg(launch(line, "--json") == 0, "%s: %.1000s", line, output);
    json_decref(result);
    result = json_loads(output + strcspn(output, "{"), 0, NULL); /* past any notes */
    ck_assert_msg(result != NULL, "%s: no JSON in %.1000s", line, output);
    return result;
}

void expect_refusal(const char *line, const char *message) {
    const int status = launch(line, "");
    ck_assert_msg(status == 2 && strstr(output, message) != NULL,
                  "%s: wanted '%s', got status %d and %.1000s", line, message, status, output);
}

test_path file_with(const char *text) {
    const test_path path = test_scratch();
    FILE *file = fopen(path.text, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

static bool has(const json_t *row, const char *name, const char *text) {
    return text == NULL || strcmp(json_string_value(json_object_get(row, name)), text) == 0;
}

double value_in(const json_t *result, const char *table, const char *workload, const char *engine,
                const char *name) {
    const json_t *rows = json_object_get(result, table);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (has(row, "workload", workload) && has(row, "engine", engine)) {
            const json_t *value = json_object_get(row, name);
            return value != NULL ? json_number_value(value) : NAN;
        }
    }
    ck_abort_msg("%s has no row for %s", table, workload);
    return NAN;
}

const char *engine_at(size_t index) {
    static const char *const names[] = {"winnow", "leveldb", "rocksdb", "lmdb"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strstr(ENGINES, names[i]) != NULL && index-- == 0) {
            return names[i];
        }
    }
    return NULL;
}
