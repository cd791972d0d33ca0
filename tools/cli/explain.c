/* explain: one lookup, table by table, and in each Bloom filter bit by bit. */
#include "commands.h"
#include "database.h"
#include "explain_range.h"
#include "false_positive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROW_BITS = 64, /* of a drawing; also what the map of a classic filter has for each tested bit */
    BITS_LISTED_IN_A_LINE = 12
};

static const char *text_in(const json_t *row, const char *name) {
    const char *text = json_string_value(json_object_get(row, name));
    return text ? text : "";
}

static bool has(const json_t *row, const char *name, const char *text) {
    return strcmp(text_in(row, name), text) == 0;
}

static size_t count_in(const json_t *row, const char *name) {
    return (size_t)json_integer_value(json_object_get(row, name));
}

static size_t bit_in(const json_t *bits, size_t index) {
    return (size_t)json_integer_value(json_array_get(bits, index));
}

/* ---- The result ---- */

/* Where a step's map has the bit that was tested at `index`. */
static size_t place_in_map(const json_t *step, size_t index) {
    size_t bit = bit_in(json_object_get(step, "tested_bits"), index);
    return json_object_get(step, "filter_block") ? bit : index * ROW_BITS + bit % ROW_BITS;
}

static bool is_set(const json_t *step, size_t place) {
    const unsigned char *map = bytes_of(json_object_get(step, "bit_map")).data;
    return (map[place / 8] >> (place % 8) & 1) != 0;
}

/* Turns the text of the tested bits into an array, and adds another of those that are clear. */
static void list_bits(json_t *step) {
    json_t *tested = json_array();
    char *end = NULL;
    for (const char *at = text_in(step, "tested_bits"); *at; at = end)
        json_array_append_new(tested, json_integer(strtoll(at, &end, 10)));
    json_object_set_new(step, "tested_bits", tested);
    json_t *clear = json_array();
    for (size_t i = 0; i < json_array_size(tested); i++)
        if (!is_set(step, place_in_map(step, i)))
            json_array_append(clear, json_array_get(tested, i));
    json_object_set_new(step, "clear_bits", clear);
}

static json_t *explanation_of(const invocation *call, winnow_slice key,
                              const winnow_report *report) {
    json_t *result = report_row(report, 0);
    const winnow_value *hash = winnow_report_find(report, 0, "hash");
    if (hash) /* JSON readers would round a number of 64 bits */
        json_object_set_new(result, "hash", json_sprintf("%016" PRIx64, hash->integer));
    json_t *steps = report_table(report, "step");
    show_keys_as_asked(call, steps);
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (json_object_get(json_array_get(steps, i), "tested_bits"))
            list_bits(json_array_get(steps, i));
    if (has(result, "outcome", "deleted"))
        json_object_set_new(json_array_get(steps, json_array_size(steps) - 1), "tombstone",
                            json_true());
    json_t *explanation = json_object();
    (flag_given(call, "hex") ? set_hex : set_bytes)(explanation, "key", key);
    json_object_set_new(explanation, "result", result);
    json_object_set_new(explanation, "steps", steps);
    return explanation;
}

static void print_as_json(json_t *explanation) {
    json_t *steps = json_object_get(explanation, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i);
        if (json_object_get(step, "bit_map"))
            set_hex(step, "bit_map", bytes_of(json_object_get(step, "bit_map")));
    }
    print_json(explanation);
}

/* ---- A filter at work ---- */

static void print_bits(const char *label, const json_t *bits) {
    printf("  %-7s", label);
    for (size_t i = 0; i < json_array_size(bits); i++)
        printf("%s %zu", i > 0 && i % BITS_LISTED_IN_A_LINE == 0 ? "\n         " : "",
               bit_in(bits, i));
    puts(json_array_size(bits) > 0 ? "" : " none");
}

/* Draws the bits from number `first`, which the map has from `place`. */
static void draw_row(const json_t *step, size_t first, size_t place) {
    const json_t *tested = json_object_get(step, "tested_bits");
    printf("  %10zu ", first);
    for (size_t bit = 0; bit < ROW_BITS; bit++) {
        const char *symbols = ".:";
        for (size_t i = 0; i < json_array_size(tested); i++)
            symbols = bit_in(tested, i) == first + bit ? "01" : symbols;
        printf("%s%c", bit % 8 == 0 ? " " : "", symbols[is_set(step, place + bit)]);
    }
    putchar('\n');
}

/* The whole block, or of a classic filter the rows that hold a tested bit. */
static void draw_map(const json_t *step) {
    const json_t *tested = json_object_get(step, "tested_bits");
    size_t rows = bytes_of(json_object_get(step, "bit_map")).size * 8 / ROW_BITS;
    bool is_block = json_object_get(step, "filter_block");
    for (size_t row = 0; row < rows; row++) {
        size_t number = is_block ? row : bit_in(tested, row) / ROW_BITS;
        bool drawn = false;
        for (size_t earlier = 0; !is_block && earlier < row; earlier++)
            drawn = drawn || bit_in(tested, earlier) / ROW_BITS == number;
        if (!drawn)
            draw_row(step, number * ROW_BITS, row * ROW_BITS);
    }
}

static void print_probe(const json_t *step, bool with_map) {
    const json_t *tested = json_object_get(step, "tested_bits");
    printf("\nTable %zu: its %s filter says %s.\n", count_in(step, "table"),
           text_in(step, "filter"),
           has(step, "outcome", "rejected")         ? "no, so the table is not read"
           : has(step, "outcome", "false_positive") ? "maybe, but the table lacks the key"
                                                    : "maybe, and the table has the key");
    if (!tested) {
        puts("  This kind compares a fingerprint of the hash, and has no single bits to show.");
        return;
    }
    if (json_object_get(step, "filter_block"))
        printf("  The hash picks block %zu of %zu, and k = %zu of its %zu bits.\n",
               count_in(step, "filter_block"), count_in(step, "filter_blocks"),
               json_array_size(tested), bytes_of(json_object_get(step, "bit_map")).size * 8);
    else
        printf("  The hash picks k = %zu bits anywhere in the filter.\n", json_array_size(tested));
    print_bits("tested", tested);
    print_bits("clear", json_object_get(step, "clear_bits"));
    if (with_map)
        draw_map(step);
}

/* One rejection looks much like another, so only the first is drawn. */
static void print_probes(const json_t *probed) {
    bool drew_any = false;
    bool drew_rejection = false;
    for (size_t i = 0; i < json_array_size(probed); i++) {
        const json_t *step = json_array_get(probed, i);
        if (!json_object_get(step, "filter") || has(step, "filter", "none"))
            continue;
        bool rejected = has(step, "outcome", "rejected");
        bool with_map = json_object_get(step, "bit_map") && !(rejected && drew_rejection);
        print_probe(step, with_map);
        drew_any = drew_any || with_map;
        drew_rejection = drew_rejection || (with_map && rejected);
    }
    if (drew_any)
        puts("\nIn a map, a tested bit is 1 (set) or 0 (clear), and any other is : (set) or . "
             "(clear).");
}

/* ---- The lookup ---- */

/* The steps but for those out of range, with the outcomes that the text shows. */
static json_t *steps_taken(const json_t *explanation) {
    const json_t *steps = json_object_get(explanation, "steps");
    bool range_deleted = has(json_object_get(explanation, "result"), "outcome", "range_deleted");
    json_t *taken = json_array();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        if (has(json_array_get(steps, i), "outcome", "out_of_range"))
            continue;
        json_t *step = json_copy(json_array_get(steps, i));
        if (json_object_get(step, "tombstone"))
            set_text(step, "outcome", "tombstone");
        else if (range_deleted && i + 1 == json_array_size(steps))
            set_text(step, "outcome", "found, under a range tombstone");
        else if (has(json_object_get(explanation, "result"), "outcome", "expired") &&
                 i + 1 == json_array_size(steps))
            set_text(step, "outcome", "expired");
        json_array_append_new(taken, step);
    }
    return taken;
}

static void print_explanation(json_t *explanation) {
    static const column columns[] = {{"source", NULL, SHOW_PLAIN},
                                     {"table", NULL, SHOW_PLAIN},
                                     {"level", NULL, SHOW_PLAIN},
                                     {"run", NULL, SHOW_PLAIN},
                                     {"smallest", NULL, SHOW_PLAIN},
                                     {"largest", NULL, SHOW_PLAIN},
                                     {"filter", NULL, SHOW_PLAIN},
                                     {"predicted_rate", "predicted", SHOW_PERCENT},
                                     {"file_reads", "blocks read", SHOW_PLAIN},
                                     {"outcome", NULL, SHOW_PLAIN},
                                     {0}};
    json_t *summary = json_pack("{sO}", "key", json_object_get(explanation, "key"));
    json_object_update(summary, json_object_get(explanation, "result"));
    print_fields(summary, NULL);
    json_decref(summary);
    putchar('\n');

    json_t *taken = steps_taken(explanation);
    print_table(taken, columns);
    size_t folded = json_array_size(json_object_get(explanation, "steps")) - json_array_size(taken);
    if (folded > 0)
        printf("%zu more %s out_of_range: no filter is asked about a key outside its table's "
               "range.\n",
               folded, folded == 1 ? "table is" : "tables are");
    print_probes(taken);
    json_decref(taken);
}

static int explain(const invocation *call, winnow_db *db, winnow_slice key) {
    winnow_report *report = NULL;
    if (checked(winnow_explain(db, NULL, key, &report)) != EXIT_DONE)
        return EXIT_ERROR;
    json_t *explanation = explanation_of(call, key, report);
    (flag_given(call, "json") ? print_as_json : print_explanation)(explanation);
    json_decref(explanation);
    winnow_report_free(report);
    return EXIT_DONE;
}

/* The search has a handle of its own, since it leaves blocks in the cache. */
static int search(const invocation *call, argument *key) {
    argument stem = *key;
    winnow_slice given = slice_of(stem);
    *key = (argument){0};
    winnow_db *db = open_database(call, ACCESS_READ);
    int status = EXIT_ERROR;
    if (db)
        status = close_database(db, find_false_positive(db, operand(call, 1) ? &given : NULL, key));
    free(stem.data);
    return status;
}

static int run_explain(const invocation *call) {
    const char *text = operand(call, 1);
    bool of_key = text || flag_given(call, "false-positive");
    if (flag_given(call, "from") || flag_given(call, "to") || flag_given(call, "prefix"))
        return of_key ? complain("give a key or a range, not both") : explain_range(call);
    if (!of_key)
        return complain("KEY is missing; give it, a range, or --false-positive to have one found");
    argument key = key_argument(call, text ? text : "");
    int status = flag_given(call, "false-positive") ? search(call, &key) : EXIT_DONE;
    if (status == EXIT_DONE) {
        winnow_db *db = open_database(call, ACCESS_READ);
        status = db ? close_database(db, explain(call, db, slice_of(key))) : EXIT_ERROR;
    }
    free(key.data);
    return status;
}

static const flag explain_flags[] = {
    {"false-positive", NULL, NULL,
     "Find an absent key that a filter lets through; it starts with KEY, if that is given"},
    {0}};

const command explain_command = {
    .name = "explain",
    .operands = "DB [KEY]",
    .summary = "Show one lookup or seek, table by table and bit by bit",
    .details = "Each table is out of range, rejected by its filter, a false positive, or has the\n"
               "key or its tombstone. The exit status is 0 whether or not the key is there, and\n"
               "1 if --false-positive finds none. With a range in place of KEY, it shows which\n"
               "sorted runs a seek to the range's first key has to read.",
    .example = "explain fruit.db apple\nexplain fruit.db --false-positive\n"
               "explain fruit.db --prefix ap",
    .flags = {explain_flags, range_flags, hex_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_explain};
