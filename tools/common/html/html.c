/* The page is a template with one gap, and the results go into the gap as JSON. The page's
   scripts draw everything from that, so no key or file name is ever parsed as markup. */
#include "common/html/html.h"

#include "common/output.h"
#include "common/save.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The template's two halves, which embed.cmake makes from page/. */
extern const unsigned char html_before_results[], html_after_results[];

bool html_can_write(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) {
            errno = EISDIR;
            return false;
        }
        if (access(path, W_OK) != 0)
            return false;
        if (is_special_file(path))
            return true;
    } else if (errno != ENOENT || path[0] == '\0' || path[strlen(path) - 1] == '/') {
        return false;
    }
    char *copy = strdup(path);
    if (!copy)
        return false;
    bool writable = access(dirname(copy), W_OK | X_OK) == 0;
    free(copy);
    return writable;
}

/* Only a `<` can end a script element early. JSON has it in strings alone, where an escape
   means the same. */
static int write_inert_json(const char *json, size_t size, void *file) {
    for (size_t i = 0; i < size; i++) {
        if ((json[i] == '<' ? fputs("\\u003c", file) : fputc(json[i], file)) == EOF)
            return -1;
    }
    return 0;
}

static bool write_page(FILE *file, const void *results) {
    json_t *portable = portable_json(results);
    bool written = fputs((const char *)html_before_results, file) != EOF &&
                   json_dump_callback(portable, write_inert_json, file,
                                      JSON_COMPACT | JSON_REAL_PRECISION(10)) == 0 &&
                   fputs((const char *)html_after_results, file) != EOF;
    json_decref(portable);
    return written;
}

bool html_write(const char *path, const json_t *results) {
    if (!json_is_object(results) && !json_is_array(results)) {
        errno = EINVAL;
        return false;
    }
    return html_can_write(path) && save_file(path, write_page, results);
}
