/* The values of a command's operands, flags and -o options. */
#include "common/invocation.h"
#include "common/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *operand(const invocation *call, size_t index) {
    return index < call->operand_count ? call->operands[index] : NULL;
}

static const char *last_given(const invocation *call, const char *name) {
    for (size_t i = call->given_count; i-- > 0;)
        if (strcmp(call->given[i].declared->name, name) == 0)
            return call->given[i].value;
    return NULL;
}

bool flag_given(const invocation *call, const char *name) {
    return last_given(call, name) != NULL;
}

const char *flag_text(const invocation *call, const char *name) {
    const char *text = last_given(call, name);
    for (size_t i = 0; !text && i < call->flag_count; i++)
        if (strcmp(call->flags[i]->name, name) == 0)
            text = call->flags[i]->fallback;
    return text;
}

/* ---- One value ---- */

static const char *required(const invocation *call, const char *name) {
    const char *text = flag_text(call, name);
    if (!text)
        die("%s needs --%s", call->command->name, name);
    return text;
}

typedef struct {
    bool (*parse)(const char *text, uint64_t *value);
    const char *description;
} integer_kind;

static const integer_kind counts = {parse_count, "a whole number"};
static const integer_kind sizes = {parse_size, "a size in bytes, KiB, MiB or GiB"};

static uint64_t to_integer(const integer_kind *kind, const char *name, const char *text,
                           uint64_t min, uint64_t max) {
    uint64_t value = 0;
    if (!kind->parse(text, &value))
        die("--%s takes %s, not '%s'", name, kind->description, text);
    if (value < min)
        die("--%s must be at least %" PRIu64 ", not %s", name, min, text);
    if (value > max)
        die("--%s must be at most %" PRIu64 ", not %s", name, max, text);
    return value;
}

static double to_real(const char *name, const char *text, double min, double max) {
    double value = 0;
    if (!parse_real(text, &value) || value < min || value > max)
        die("--%s takes a number from %g to %g, not '%s'", name, min, max, text);
    return value;
}

static size_t to_choice(const char *name, const char *text, const char *const *choices) {
    char list[512] = "";
    wn_suggestion guess = {.typed = text};
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
        wn_suggestion_consider(&guess, choices[i]);
        size_t used = strlen(list);
        const char *joint = choices[i + 1] ? ", " : " or ";
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? joint : "", choices[i]);
    }
    if (guess.best)
        die("--%s takes %s, not '%s'; did you mean %s?", name, list, text, guess.best);
    die("--%s takes %s, not '%s'", name, list, text);
}

uint64_t flag_count(const invocation *call, const char *name, uint64_t min, uint64_t max) {
    return to_integer(&counts, name, required(call, name), min, max);
}

uint64_t flag_size(const invocation *call, const char *name, uint64_t min, uint64_t max) {
    return to_integer(&sizes, name, required(call, name), min, max);
}

double flag_real(const invocation *call, const char *name, double min, double max) {
    return to_real(name, required(call, name), min, max);
}

size_t flag_choice(const invocation *call, const char *name, const char *const *choices) {
    return to_choice(name, required(call, name), choices);
}

/* ---- Comma lists ---- */

typedef struct {
    char items[MAX_LIST][64];
    size_t count;
} item_list;

static void split_list(const invocation *call, const char *name, item_list *list) {
    list->count = 0;
    for (const char *item = flag_text(call, name); item;) {
        item += strspn(item, " ");
        size_t length = strcspn(item, ",");
        if (list->count == MAX_LIST)
            die("--%s takes at most %d values", name, MAX_LIST);
        if (length == 0 || length >= sizeof list->items[0])
            die("--%s takes values separated by commas, not '%s'", name, flag_text(call, name));
        memcpy(list->items[list->count], item, length);
        list->items[list->count++][length] = '\0';
        item = item[length] == ',' ? item + length + 1 : NULL;
    }
}

static size_t to_integers(const integer_kind *kind, const invocation *call, const char *name,
                          uint64_t min, uint64_t max, uint64_t values[MAX_LIST]) {
    item_list list;
    split_list(call, name, &list);
    for (size_t i = 0; i < list.count; i++)
        values[i] = to_integer(kind, name, list.items[i], min, max);
    return list.count;
}

size_t flag_counts(const invocation *call, const char *name, uint64_t min, uint64_t max,
                   uint64_t values[MAX_LIST]) {
    return to_integers(&counts, call, name, min, max, values);
}

size_t flag_sizes(const invocation *call, const char *name, uint64_t min, uint64_t max,
                  uint64_t values[MAX_LIST]) {
    return to_integers(&sizes, call, name, min, max, values);
}

size_t flag_reals(const invocation *call, const char *name, double min, double max,
                  double values[MAX_LIST]) {
    item_list list;
    split_list(call, name, &list);
    for (size_t i = 0; i < list.count; i++)
        values[i] = to_real(name, list.items[i], min, max);
    return list.count;
}

size_t flag_choices(const invocation *call, const char *name, const char *const *choices,
                    size_t indexes[MAX_LIST]) {
    item_list list;
    split_list(call, name, &list);
    for (size_t i = 0; i < list.count; i++)
        indexes[i] = to_choice(name, list.items[i], choices);
    return list.count;
}

/* ---- Options ---- */

const char *option_text(const invocation *call, const char *name) {
    size_t length = strlen(name);
    for (size_t i = call->given_count; i-- > 0;) {
        const char *pair = call->given[i].value;
        if (call->given[i].declared == option_flags && strncmp(pair, name, length) == 0 &&
            pair[length] == '=')
            return pair + length + 1;
    }
    return NULL;
}

bool lists_option(const char *options, const char *name) {
    size_t length = strcspn(name, "=");
    for (const char *word = options; word && *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");
        bool is_prefix = word[size - 1] == '*';
        if (is_prefix ? strncmp(name, word, size - 1) == 0
                      : size == length && strncmp(name, word, size) == 0)
            return true;
        word += size;
    }
    return !options;
}

void refuse_other_options(const invocation *call, const char *options, const char *user) {
    for (size_t i = 0; i < call->given_count; i++) {
        const char *pair = call->given[i].value;
        if (call->given[i].declared != option_flags || lists_option(options, pair))
            continue;
        if (lists_option("filter* range_filter_bits", pair) && !lists_option(options, "filter"))
            die("-o %s has no effect on %s; 'winnow refilter' changes the filters, or with "
                "--dry-run predicts the change",
                pair, user);
        die("-o %s has no effect on %s; see '%s %s --help'", pair, user, program_name(),
            call->command->name);
    }
}

void set_option(winnow_options *options, const char *name, const char *value) {
    if (winnow_options_set(options, name, value) != WINNOW_OK)
        die("%s", winnow_error());
}

void apply_options_except(const invocation *call, winnow_options *options, const char *left_out) {
    for (size_t i = 0; i < call->given_count; i++) {
        if (call->given[i].declared != option_flags)
            continue;
        const char *pair = call->given[i].value;
        const char *equals = strchr(pair, '=');
        if (!equals)
            die("-o takes name=value, not '%s'", pair);
        if (left_out && lists_option(left_out, pair))
            continue;
        char *name = must(strndup(pair, (size_t)(equals - pair)));
        set_option(options, name, equals + 1);
        free(name);
    }
}

void apply_options(const invocation *call, winnow_options *options) {
    apply_options_except(call, options, NULL);
}
