#include "sweep/grid.h"

#include "common/parse.h"
#include "readamp/settings.h"
#include "support/options.h"

#include <stdlib.h>
#include <string.h>

/* One size makes a clearer chart than readamp's four. */
static const flag ONE_SIZE = {"bits", "BITS", "10", ""};

/* The flag of that name, or NULL for an option. */
static const flag *flag_to_vary(const invocation *call, const char *name) {
    if (strcmp(name, "dir") == 0)
        die("--vary: a sweep works in one directory; save a result for each, and overlay them with "
            "`report`");
    wn_suggestion guess = {.typed = name};
    for (size_t i = 0; i < call->flag_count; i++) {
        if (!is_setting(call->flags[i]))
            continue;
        if (strcmp(call->flags[i]->name, name) == 0)
            return call->flags[i];
        wn_suggestion_consider(&guess, call->flags[i]->name);
    }
    for (size_t i = 0; option_name(i); i++) {
        if (strcmp(option_name(i), name) == 0)
            return NULL;
        wn_suggestion_consider(&guess, option_name(i));
    }
    if (guess.best)
        die("--vary: no flag or option is called '%s'; did you mean %s?", name, guess.best);
    die("--vary: no flag or option that can vary is called '%s'", name);
}

static void add_value(axis *varied, const char *value) {
    if (!*value)
        die("--vary %s has an empty value", varied->name);
    if (varied->count == MAX_LIST)
        die("--vary %s takes at most %d values", varied->name, MAX_LIST);
    if (varied->declared && !varied->declared->argument && strcmp(value, "true") != 0 &&
        strcmp(value, "false") != 0)
        die("--vary %s takes true and false, not '%s'", varied->name, value);
    for (size_t i = 0; i < varied->count; i++)
        if (strcmp(varied->values[i], value) == 0)
            die("--vary %s has %s twice", varied->name, value);
    varied->values[varied->count++] = value;
}

static void add_axis(grid *points, const char *text) {
    if (points->axis_count == MAX_AXES)
        die("a sweep varies at most %d settings", MAX_AXES);
    axis *varied = &points->axes[points->axis_count++];
    char *rest = must(strdup(text));
    varied->name = strsep(&rest, "=");
    if (!rest)
        die("--vary takes NAME=A,B,C, not '%s'", text);
    varied->declared = flag_to_vary(points->call, varied->name);
    if (varied->declared ? flag_given(points->call, varied->name)
                         : option_text(points->call, varied->name) != NULL)
        die("%s is both set and varied", varied->name);
    for (const axis *other = points->axes; other < varied; other++)
        if (strcmp(setting_name_of(other->name).text, setting_name_of(varied->name).text) == 0)
            die("%s is varied twice", varied->name);
    while (rest) {
        const char *value = strsep(&rest, ",");
        add_value(varied, value + strspn(value, " "));
    }
    points->point_count *= varied->count;
    if (points->point_count > MAX_POINTS)
        die("these lists make more than %d points", MAX_POINTS);
}

void grid_init(grid *points, const invocation *call) {
    *points = (grid){.call = call, .point_count = 1};
    for (size_t i = 0; i < call->given_count; i++)
        if (strcmp(call->given[i].declared->name, "vary") == 0)
            add_axis(points, call->given[i].value);
    if (points->axis_count == 0)
        die("say what to vary with --vary NAME=A,B,C, such as --vary size_ratio=2,4,10");
}

void grid_deinit(grid *points) {
    for (size_t i = 0; i < points->axis_count; i++)
        free(points->axes[i].name);
}

static void give(invocation *call, const axis *varied, const char *value, const char *pair) {
    if (!varied->declared)
        call->given[call->given_count++] = (given_flag){option_flags, pair};
    else if (varied->declared->argument || strcmp(value, "true") == 0)
        call->given[call->given_count++] = (given_flag){varied->declared, value};
}

void point_init(point *at, const grid *points, size_t number) {
    const invocation *typed = points->call;
    *at = (point){.call = *typed};
    at->call.given = must(calloc(typed->given_count + points->axis_count, sizeof *typed->given));
    memcpy(at->call.given, typed->given, typed->given_count * sizeof *typed->given);
    for (size_t i = 0; i < at->call.flag_count; i++)
        if (strcmp(at->call.flags[i]->name, ONE_SIZE.name) == 0)
            at->call.flags[i] = &ONE_SIZE;
    for (size_t i = points->axis_count; i-- > 0;) {
        const axis *varied = &points->axes[i];
        at->values[i] = varied->values[number % varied->count];
        number /= varied->count;
        if (asprintf(&at->pairs[i], "%s=%s", varied->name, at->values[i]) < 0)
            die("out of memory");
        give(&at->call, varied, at->values[i], at->pairs[i]);
    }
    winnow_options *options = must(winnow_options_new());
    apply_options(&at->call, options);
    winnow_options_free(options);
}

void point_deinit(point *at) {
    for (size_t i = 0; i < MAX_AXES; i++)
        free(at->pairs[i]);
    free(at->call.given);
}
