/* The commands, run as a user would run them. */
#include "commands.h"

#include "support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *run(int expected_status, const char *format, va_list arguments) {
    static char *output;
    static size_t capacity;
    char command[2048];
    char line[4096];
    vsnprintf(command, sizeof command, format, arguments);
    snprintf(line, sizeof line, "PATH='%s':$PATH; { %s; } %s", COMMAND_DIR, command,
             expected_status == 0 ? "" : "2>&1");
    FILE *pipe = popen(line, "r");
    ck_assert_ptr_nonnull(pipe);
    const char *text = getdelim(&output, &capacity, '\0', pipe) > 0 ? output : "";
    const int status = pclose(pipe);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == expected_status,
                  "`%s` ended with wait status %#x: %.500s", command, status, text);
    return text;
}

const char *output_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *output = run(EXIT_DONE, format, arguments);
    va_end(arguments);
    return output;
}

const char *refusal_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *output = run(EXIT_ERROR, format, arguments);
    va_end(arguments);
    const char *end = strchr(output, '\n');
    ck_assert_msg(end && end[1] == '\0', "not one line: %.500s", output);
    return output;
}

void enter_scratch(void) {
    const test_path dir = test_scratch();
    ck_assert_int_eq(mkdir(dir.text, 0700), 0);
    ck_assert_int_eq(chdir(dir.text), 0);
}
