/* lookup: gets a file of keys. It opens the database for writing, since only a writer stores the
 * counters from which the observed rates come. */
#include "commands.h"
#include "common/escape.h"
#include "common/input.h"
#include "common/progress.h"
#include "database.h"
#include "keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const column counter_fields[] = {{"probes", NULL, SHOW_PLAIN},
                                        {"rejected", NULL, SHOW_PLAIN},
                                        {"false_positives", NULL, SHOW_PLAIN},
                                        {"true_positives", NULL, SHOW_PLAIN},
                                        {"unfiltered_found", NULL, SHOW_PLAIN},
                                        {"unfiltered_wasted", NULL, SHOW_PLAIN},
                                        {"cache_hits", NULL, SHOW_PLAIN},
                                        {"file_reads", NULL, SHOW_PLAIN},
                                        {0}};

typedef struct {
    input *in;
    bool hex;
    char *decoded; /* the bytes of `key`, if it was in hex */
    winnow_slice key;
    bool has_key;
    uint64_t lookups, found;
} key_source;

static bool next_key(key_source *keys) {
    input_record record;
    keys->has_key = input_next(keys->in, &record);
    if (!keys->has_key)
        return false;
    keys->key = record.key;
    if (!keys->hex || record.key.size == 0)
        return true;
    keys->decoded = must(realloc(keys->decoded, record.key.size));
    keys->key.data = memcpy(keys->decoded, record.key.data, record.key.size);
    keys->has_key =
        unhex(keys->decoded, &keys->key.size) ||
        input_refuse(keys->in, record.line, "'%.*s' is not pairs of hex digits, which --hex needs",
                     SNIPPET(record.key));
    return keys->has_key;
}

/* A bad file must not move the counters, so all that can be read twice is checked first. Ends on
 * the first key. */
static int check_keys(key_source *keys) {
    if (input_can_rewind(keys->in)) {
        while (next_key(keys))
            continue;
        if (!input_error(keys->in) && !input_rewind(keys->in))
            return complain("the file cannot be read a second time");
    }
    if (input_error(keys->in) || (!next_key(keys) && input_error(keys->in)))
        return complain("%s", input_error(keys->in));
    return EXIT_DONE;
}

static int get_each(key_source *keys, winnow_db *db) {
    for (; keys->has_key; next_key(keys)) {
        winnow_status status = winnow_get(db, NULL, keys->key, NULL);
        if (status != WINNOW_OK && status != WINNOW_NOT_FOUND)
            return checked(status);
        keys->found += status == WINNOW_OK;
        if (++keys->lookups % 4096 == 0)
            progress_show("looking up", keys->lookups, 0);
    }
    if (input_error(keys->in))
        return complain("%s (%" PRIu64 " lookups were counted)", input_error(keys->in),
                        keys->lookups);
    return EXIT_DONE;
}

static uint64_t count_in(const json_t *row, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(row, name));
}

/* The counts between two readings of the totals. */
static json_t *result_of(const key_source *keys, const json_t *before, const json_t *after) {
    json_t *result = json_object();
    set_count(result, "lookups", keys->lookups);
    set_count(result, "found", keys->found);
    set_count(result, "absent", keys->lookups - keys->found);
    for (const column *each = counter_fields; each->name; each++)
        set_count(result, each->name, count_in(after, each->name) - count_in(before, each->name));
    uint64_t passed = count_in(result, "false_positives");
    uint64_t absent = passed + count_in(result, "rejected");
    if (absent > 0)
        set_real(result, "observed_rate", (double)passed / (double)absent);
    return result;
}

static void print_result(const json_t *result) {
    json_t *shown = json_deep_copy(result);
    const json_t *rate = json_object_get(result, "observed_rate");
    if (rate)
        set_text(shown, "observed_rate", show_number(json_number_value(rate), SHOW_PERCENT).text);
    print_fields(shown, NULL);
    json_decref(shown);
    puts("\nThe counters are stored. 'winnow tables' shows each table's observed rate.");
}

static int look_up_and_print(const invocation *call, key_source *keys) {
    winnow_db *db = open_database(call, ACCESS_WRITE);
    if (!db)
        return EXIT_ERROR;
    json_t *before = read_stats(db);
    json_t *after = before && get_each(keys, db) == EXIT_DONE ? read_stats(db) : NULL;
    int status = close_database(db, after ? EXIT_DONE : EXIT_ERROR);
    if (status == EXIT_DONE) {
        input_print_notes(keys->in);
        json_t *result =
            result_of(keys, json_object_get(before, "total"), json_object_get(after, "total"));
        (flag_given(call, "json") ? print_json : print_result)(result);
        json_decref(result);
    }
    json_decref(before);
    json_decref(after);
    return status;
}

static int run_lookup(const invocation *call) {
    input_settings settings = input_settings_of(call, INPUT_KEYS);
    key_source keys = {.in = input_open(operand(call, 1), &settings),
                       .hex = flag_given(call, "hex")};
    int status = check_keys(&keys);
    if (status == EXIT_DONE)
        status = look_up_and_print(call, &keys);
    input_close(keys.in);
    free(keys.decoded);
    return status;
}

const command lookup_command = {
    .name = "lookup",
    .operands = "DB KEYS",
    .summary = "Look up a file of keys, to observe the filters' rates",
    .details = "Prints how the probes ended, and adds them to the stored counters, which tables\n"
               "and stats show. For that it needs the database to itself. Only absent keys give\n"
               "a rate. KEYS is read as load reads a file, and is - for standard input.",
    .example = "lookup fruit.db guesses.txt\nlookup fruit.db guesses.txt -o cache_size=0",
    .flags = {input_flags, hex_flags, json_flags, option_flags},
    .options = WRITE_OPTIONS,
    .run = run_lookup};
