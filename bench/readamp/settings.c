#include "readamp/settings.h"

#include "common/parse.h"
#include "readamp/handle.h"
#include "support/options.h"
#include "support/result.h"

#include <string.h>

/* The flags and options that rows show, and the names that they show them under. */
static const char *const IN_ROWS[][2] = {{"engines", "engine"},
                                         {"runs", "runs"},
                                         {"absent", "absent_percent"},
                                         {"hot-at", "hot_at_percent"},
                                         {"filter", "filter"},
                                         {"bits", "bits"},
                                         {"filter_bits", "bits"},
                                         {"allocation", "allocation"},
                                         {"filter_allocation", "allocation"},
                                         {"cache", "cache_bytes"},
                                         {"cache_size", "cache_bytes"}};

static const char *name_in_rows(const char *name) {
    for (size_t i = 0; i < sizeof IN_ROWS / sizeof *IN_ROWS; i++)
        if (strcmp(IN_ROWS[i][0], name) == 0)
            return IN_ROWS[i][1];
    return NULL;
}

setting_name setting_name_of(const char *name) {
    setting_name field;
    snprintf(field.text, sizeof field.text, "%s", name_in_rows(name) ? name_in_rows(name) : name);
    for (char *dash = field.text; (dash = strchr(dash, '-'));)
        *dash = '_';
    return field;
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool is_setting(const flag *declared) {
    return !is_among(declared->name, NAMES("option", "report", "json", "csv", "brief", "keep",
                                           "vary", "help", "seeks", "range-bits", "range-prefix"));
}

json_t *setting_value(const char *text) {
    uint64_t whole = 0;
    double real = 0;
    if (!text)
        return json_null();
    if ((parse_count(text, &whole) || parse_size(text, &whole)) && whole <= INT64_MAX)
        return json_integer((json_int_t)whole);
    return parse_real(text, &real) ? json_real(real) : json_string_nocheck(text);
}

static void add_flags(json_t *settings, const invocation *call, const flag *table) {
    for (; table && table->name; table++)
        if (is_setting(table) && !name_in_rows(table->name))
            json_object_set_new(settings, setting_name_of(table->name).text,
                                table->argument ? setting_value(flag_text(call, table->name))
                                                : json_boolean(flag_given(call, table->name)));
}

/* A user's database has options of its own, so the defaults say nothing about it. */
static void add_options(json_t *settings, const plan *made) {
    for (size_t i = 0; option_name(i); i++) {
        const char *name = option_name(i);
        if (!name_in_rows(name) && !is_among(name, OPTIONS_FOR_OPENING))
            json_object_set_new(settings, name,
                                setting_value(made->db ? option_text(made->call, name)
                                                       : option_in_force(made->call, name)));
    }
}

/* Replaces the defaults that the plan did not follow. */
static void add_load(json_t *settings, const plan *made) {
    const load_shape shape = plan_load_shape(made, made->runs[0]);
    set_count(settings, "keys", made->keys.stored_count);
    set_count(settings, "key_size", made->keys.mean_key_size);
    set_text(settings, "compaction", shape.compaction);
    set_count(settings, "memtable_size", shape.memtable_size);
    set_count(settings, "table_size", shape.table_size);
    if (!option_text(made->call, "background_threads"))
        set_count(settings, "background_threads", 0);
}

static void clear(json_t *settings, const char *const *names) {
    for (; *names; names++)
        json_object_set_new(settings, *names, json_null());
}

json_t *settings_of(const plan *made, const command *declaring) {
    json_t *settings = must(json_object());
    for (size_t i = 0; i < MAX_FLAG_TABLES; i++)
        add_flags(settings, made->call, declaring->flags[i]);
    add_options(settings, made);
    set_count(settings, "lookups", made->lookups);
    set_count(settings, "warm_up", made->warm_up);
    set_count(settings, "moments", made->moments);
    if (made->db)
        clear(settings, NAMES("key_size", "value_size"));
    else
        add_load(settings, made);
    if (made->db || made->keys.format == KEYS_LISTED)
        clear(settings, NAMES("key_format"));
    if (made->runs[0] > 0) /* each tree has its own */
        clear(settings, NAMES("memtable_size", "table_size"));
    if (made->trace.count > 0)
        clear(settings, NAMES("distribution"));
    return settings;
}
