/* Reads what --json printed, and hands it all to the page. */
#include "report/report.h"

#include "common/html/html.h"
#include "common/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static json_t *read_result(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        die("cannot read %s: %s", path, strerror(errno));
    json_error_t error;
    json_t *result = json_loadf(file, JSON_ALLOW_NUL, &error);
    if (ferror(file))
        die("cannot read %s: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    if (!result)
        die("%s is not the output of --json: line %d: %s", path, error.line, error.text);
    if (!json_is_string(json_object_get(result, "benchmark")) &&
        !json_is_array(json_object_get(result, "tables")))
        die("%s is not the result of a benchmark or of `winnow tables`", path);
    return result;
}

static int run_report(const invocation *call) {
    const char *page = flag_text(call, "report");
    if (!page)
        die("say where the page goes with --report FILE.html");
    json_t *results = must(json_array());
    for (size_t i = 0; operand(call, i); i++) {
        if (is_same_file(operand(call, i), page))
            die("the page would overwrite the result in %s", page);
        json_array_append_new(results, read_result(operand(call, i)));
    }
    const int status = html_write(page, results)
                           ? EXIT_DONE
                           : complain("cannot write %s: %s", page, strerror(errno));
    json_decref(results);
    return status;
}

static const flag page_flags[] = {{"report", "FILE.html", NULL, "The page to write"}, {0}};

const command report_command = {
    .name = "report",
    .operands = "RESULT [RESULT]...",
    .summary = "Draw saved results on one page",
    .details =
        "Each RESULT is a file that holds the --json output of a benchmark or of\n"
        "`winnow tables`; - is standard input. Results of readamp and sweep are also overlaid\n"
        "on one chart, and so are those of run and replay. The page needs no network.",
    .example = "report readamp.json filters.json timeline.json --report all.html",
    .flags = {page_flags},
    .run = run_report};
