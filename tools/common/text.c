/* Results as aligned text. */
#include "common/escape.h"
#include "common/output.h"
#include "common/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

enum {
    LONGEST_CELL = 32 /* bytes of a key shown in a table, unless it is in the last column */
};

/* About `digits` significant digits, with no exponent for any likely value. */
static void show_digits(shown_number *shown, double value, int digits, const char *unit) {
    double size = fabs(value);
    if (size >= 1e15 || (size > 0 && size < 1e-7)) {
        snprintf(shown->text, sizeof shown->text, "%.*g%s", digits, value, unit);
        return;
    }
    double rounded_up = size * (1 + 0.5 * pow(10, -digits)); /* 9.9999 has the digits of 10 */
    int decimals = value == floor(value) ? 0 : digits - 1 - (int)floor(log10(rounded_up));
    snprintf(shown->text, sizeof shown->text, "%.*f%s", decimals > 0 ? decimals : 0, value, unit);
}

shown_number show_number(double value, number_style style) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    shown_number shown = {"-"};
    if (!isfinite(value))
        return shown;
    if (style == SHOW_PERCENT) {
        show_digits(&shown, 100 * value, 3, "%");
    } else if (style == SHOW_SIZE) {
        size_t unit = 0;
        for (; fabs(value) >= 1024 && unit < 4; unit++)
            value /= 1024;
        show_digits(&shown, value, 3, units[unit]);
    } else if (style == SHOW_TIME) {
        time_t seconds = value > 0 && value < 1e11 ? (time_t)value : 0;
        struct tm parts;
        if (seconds > 0 && gmtime_r(&seconds, &parts))
            strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    } else {
        show_digits(&shown, value, 4, "");
    }
    return shown;
}

/* The caller frees the text. */
static char *show_value(const json_t *value, number_style style, size_t limit) {
    if (json_is_string(value))
        return escaped(bytes_of(value), limit);
    shown_number shown = {"-"};
    if (json_is_integer(value) && style == SHOW_PLAIN)
        snprintf(shown.text, sizeof shown.text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_number(value))
        shown = show_number(json_number_value(value), style);
    else if (json_is_boolean(value))
        snprintf(shown.text, sizeof shown.text, "%s", json_is_true(value) ? "yes" : "no");
    return must(strdup(shown.text));
}

/* The columns that printable UTF-8 takes on a terminal. */
static int width_of(const char *text) {
    int width = 0;
    int32_t character = 0;
    for (utf8proc_ssize_t length;
         *text && (length = utf8proc_iterate((const uint8_t *)text, -1, &character)) > 0;
         text += length)
        width += utf8proc_charwidth(character);
    return width;
}

static const char *heading_of(const column *shown) {
    return shown->heading ? shown->heading : shown->name;
}

/* A column for each scalar that occurs. The caller frees the list, which borrows its names. */
static column *all_columns(const json_t *table) {
    size_t count = 0;
    column *columns = must(calloc(1, sizeof *columns));
    for (size_t row = 0; row < json_array_size(table); row++) {
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach(json_array_get(table, row), name, value) {
            size_t at = 0;
            while (at < count && strcmp(columns[at].name, name) != 0)
                at++;
            if (at < count || json_is_object(value) || json_is_array(value))
                continue;
            columns = must(reallocarray(columns, count + 2, sizeof *columns));
            columns[count++] = (column){.name = name};
            columns[count] = (column){0};
        }
    }
    return columns;
}

typedef struct {
    int width;
    bool numeric;
} column_layout;

/* Line 0 is the headings. The caller frees the text. */
static char *cell_text(const json_t *table, size_t line, const column *shown) {
    if (line == 0)
        return must(strdup(heading_of(shown)));
    const json_t *value = json_object_get(json_array_get(table, line - 1), shown->name);
    return show_value(value, shown->style, shown[1].name ? LONGEST_CELL : SIZE_MAX);
}

static column_layout measure(const json_t *table, const column *shown) {
    column_layout layout = {0, true};
    for (size_t line = 0; line <= json_array_size(table); line++) {
        char *text = cell_text(table, line, shown);
        int width = width_of(text);
        free(text);
        if (width > layout.width)
            layout.width = width;
        if (json_is_string(json_object_get(json_array_get(table, line), shown->name)))
            layout.numeric = false;
    }
    return layout;
}

void print_table(const json_t *table, const column *columns) {
    progress_clear();
    column *found = columns ? NULL : all_columns(table);
    columns = columns ? columns : found;
    size_t count = 0;
    while (columns[count].name)
        count++;
    column_layout *layouts = must(calloc(count + 1, sizeof *layouts));
    for (size_t i = 0; i < count; i++)
        layouts[i] = measure(table, &columns[i]);

    for (size_t line = 0; line <= json_array_size(table) && !output_failed(); line++) {
        for (size_t i = 0; i < count; i++) {
            char *text = cell_text(table, line, &columns[i]);
            int padding = layouts[i].width - width_of(text);
            int before = layouts[i].numeric ? padding : 0;
            printf("%*s%s%*s", before, "", text, i + 1 < count ? padding - before + 2 : 0, "");
            free(text);
        }
        putchar('\n');
    }
    free(layouts);
    free(found);
}

void print_fields(const json_t *row, const column *columns) {
    progress_clear();
    json_t *table = json_pack("[O]", row);
    column *found = columns ? NULL : all_columns(table);
    columns = columns ? columns : found;
    int width = 0;
    for (const column *each = columns; each->name; each++)
        if (json_object_get(row, each->name) && (int)strlen(heading_of(each)) > width)
            width = (int)strlen(heading_of(each));
    for (const column *each = columns; each->name; each++) {
        const json_t *value = json_object_get(row, each->name);
        if (!value)
            continue;
        char *text = show_value(value, each->style, SIZE_MAX);
        printf("%-*s  %s\n", width, heading_of(each), text);
        free(text);
    }
    free(found);
    json_decref(table);
}
