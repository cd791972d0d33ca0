/* Runs the commands as a user does. */
#include "shell.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char out_text[1 << 18];
static char err_text[1 << 14];

static void enter_scratch(void) {
    test_path dir = test_scratch();
    ck_assert(mkdir(dir.text, 0700) == 0 && chdir(dir.text) == 0);
}

Suite *shell_suite(const char *name, const TTest *const *tests) {
    Suite *suite = suite_create(name);
    TCase *all = tcase_create(name);
    tcase_set_timeout(all, 300);
    tcase_add_checked_fixture(all, enter_scratch, NULL);
    for (; *tests; tests++)
        tcase_add_test(all, *tests);
    suite_add_tcase(suite, all);
    return suite;
}

static void read_file(const char *path, char *text, size_t capacity) {
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, capacity - 1, file)] = '\0';
    fclose(file);
}

static int run(const char *script, const char *out_path, const char *err_path) {
    pid_t child = fork();
    if (child == 0) {
        if (freopen("/dev/null", "r", stdin) && freopen(out_path, "w", stdout) &&
            freopen(err_path, "w", stderr))
            execlp("bash", "bash", "-o", "pipefail", "-c", "PATH=$1:$PATH; SOURCE=$2; eval \"$3\"",
                   "bash", COMMAND_DIR, SOURCE_DIR, script, (char *)NULL);
        _exit(127);
    }
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void expect(const char *script, int status, const char *out) {
    int got = run(script, ".out", ".err");
    read_file(".out", out_text, sizeof out_text);
    read_file(".err", err_text, sizeof err_text);
    ck_assert_msg(got == status && (!out || strcmp(out, out_text) == 0),
                  "%s\nexit status %d; stdout:\n%.1000s\nstderr:\n%.1000s", script, got, out_text,
                  err_text);
}

void expect_part(const char *script, const char *part) {
    expect(script, 0, NULL);
    ck_assert_msg(strstr(out_text, part), "%s\nlacks '%s':\n%.2000s", script, part, out_text);
}

void expect_error(const char *script, const char *part) {
    expect(script, 2, "");
    const char *line_end = strchr(err_text, '\n');
    ck_assert_msg(strncmp(err_text, "winnow: ", 8) == 0 && line_end && line_end[1] == '\0' &&
                      strstr(err_text, part),
                  "%s\nis not one line with '%s':\n%.1000s", script, part, err_text);
}

json_t *expect_json(const char *script) {
    expect(script, 0, NULL);
    json_t *value = json_loads(out_text, JSON_ALLOW_NUL, NULL);
    ck_assert_msg(value, "%s\nis not JSON:\n%.1000s", script, out_text);
    return value;
}

const char *last_stderr(void) {
    return err_text;
}

const char *on_terminal(const char *script) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    ck_assert_int_eq(run(script, ptsname(terminal), ptsname(terminal)), 0);
    size_t size = 0;
    for (ssize_t got; (got = read(terminal, out_text + size, sizeof out_text - 1 - size)) > 0;)
        size += (size_t)got;
    out_text[size] = '\0';
    close(terminal);
    return out_text;
}

json_t *member(json_t *value, const char *path) {
    for (const char *step = path; *step; step += strspn(step, ".")) {
        size_t length = strcspn(step, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_getn(value, step, length);
        step += length;
    }
    ck_assert_msg(value, "there is no %s in:\n%.2000s", path, out_text);
    return value;
}

double number_at(json_t *value, const char *path) {
    ck_assert(json_is_number(member(value, path)));
    return json_number_value(member(value, path));
}

winnow_db *open_writer(const winnow_comparator *comparator) {
    winnow_options *options = winnow_options_new();
    winnow_db *db = NULL;
    ck_assert_int_eq(winnow_options_set_comparator(options, comparator), WINNOW_OK);
    ck_assert_msg(winnow_open("db", options, &db) == WINNOW_OK, "%s", winnow_error());
    winnow_options_free(options);
    return db;
}
