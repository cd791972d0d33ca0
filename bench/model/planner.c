/* Turns a budget of memory into bits per key, and the model's reads into time. */
#include "model/planner.h"

#include "common/parse.h"
#include "model/model.h"
#include "support/notes.h"
#include "support/options.h"
#include "support/result.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_KEYS UINT64_C(1000000000000000)

enum {
    BLOCK_BYTES = 4096,
    INDEX_BYTES_PER_BLOCK = 12, /* a fence of 8 bytes and an offset of 4 */
    MEMTABLES = 2,
    MAX_BITS = 64
};

static const flag planner_flags[] = {
    {"keys", "N", "1e10", "Keys in the database"},
    {"key-size", "SIZE", "16", "Bytes in a key"},
    {"value-size", "SIZE", "100", "Bytes in a value, which compresses by half"},
    {"memory", "SIZE", NULL, "For memtables, indexes and filters; or else -o filter_bits"},
    {"device", "NAME", "nvme", "Or disk, or memory: 80 us, 8 ms or 100 ns a read"},
    {"read-us", "N", NULL, "Microseconds that your own device takes to read a block"},
    {0}};

typedef struct {
    model_tree tree;
    double read_ns;
    double index_bytes, memtable_bytes;
} question;

static void refuse_unmodelled_options(const invocation *call) {
    static const char *const modelled[] = {
        "memtable_size", "table_size", "size_ratio",  "level0_trigger",    "compaction",
        "compression",   "filter",     "filter_bits", "filter_allocation", NULL};
    for (size_t i = 0; option_name(i); i++) {
        const char *const *known = modelled;
        while (*known && strcmp(*known, option_name(i)) != 0)
            known++;
        if (!*known && option_text(call, option_name(i)))
            die("the model takes no account of -o %s", option_name(i));
    }
    if (strcmp(option_in_force(call, "compaction"), "none") == 0)
        die("the model is of leveled and tiered trees, not -o compaction=none");
    if (strcmp(option_in_force(call, "filter_allocation"), "by_reads") == 0)
        die("the model's lookups are uniform, so by_reads would be by_size; leave it out");
    if (strcmp(option_in_force(call, "filter"), "none") == 0)
        die("-o filter=none leaves nothing to plan: the first row is without filters");
}

static double read_device(const invocation *call) {
    static const char *const names[] = {"nvme", "disk", "memory", NULL};
    static const double times[] = {MODEL_NVME_READ_NS, MODEL_DISK_READ_NS, MODEL_MEMORY_READ_NS};
    if (!flag_given(call, "read-us"))
        return times[flag_choice(call, "device", names)];
    if (flag_given(call, "device"))
        die("give --device or --read-us, not both");
    return 1e3 * flag_real(call, "read-us", 0, 1e9);
}

/* The filters get what the memtables and the indexes leave. */
static double read_bits(const invocation *call, const question *asked) {
    double bits = 0;
    if (!flag_given(call, "memory")) {
        if (!parse_real(option_in_force(call, "filter_bits"), &bits))
            die("write filter_bits as a plain number, such as 10");
        return bits;
    }
    if (option_text(call, "filter_bits"))
        die("give --memory or -o filter_bits, not both");
    const double needed = asked->memtable_bytes + asked->index_bytes;
    const double memory = (double)flag_size(call, "memory", 0, INT64_MAX);
    if (memory < needed)
        die("--memory %s is too little: the memtables and indexes alone need %s",
            flag_text(call, "memory"), show_number(needed, SHOW_SIZE).text);
    return fmin(8 * (memory - needed) / (double)asked->tree.keys, MAX_BITS);
}

static question read_question(const invocation *call) {
    refuse_unmodelled_options(call);
    const size_t key_size = flag_size(call, "key-size", 1, WINNOW_MAX_KEY_SIZE);
    const size_t value_size = flag_size(call, "value-size", 0, WINNOW_MAX_VALUE_SIZE);
    question asked = {
        .tree = {.shape = load_shape_from_options(call),
                 .keys = flag_count(call, "keys", 1, MAX_KEYS),
                 .stored_entry_bytes = model_entry_bytes(call, key_size, value_size),
                 .by_size = strcmp(option_in_force(call, "filter_allocation"), "by_size") == 0},
        .read_ns = read_device(call)};
    model_tree *tree = &asked.tree;
    if (winnow_filter_kind_named(option_in_force(call, "filter"), &tree->kind) != WINNOW_FILTER_OK)
        die("there is no filter called '%s'", option_in_force(call, "filter"));
    tree->shape.flushes = flushes_for(tree->keys, key_size + value_size, tree->shape.memtable_size);
    const double keys_per_block = fmax(1, floor(BLOCK_BYTES / (double)(key_size + value_size)));
    asked.index_bytes = ceil((double)tree->keys / keys_per_block) * INDEX_BYTES_PER_BLOCK;
    asked.memtable_bytes = MEMTABLES * (double)tree->shape.memtable_size;
    tree->bits_per_key = read_bits(call, &asked);
    return asked;
}

static const json_t *add_answer(json_t *rows, const char *label, const question *asked,
                                double bits) {
    model_tree tree = asked->tree;
    tree.bits_per_key = bits;
    const model_costs costs = model_costs_of(&tree);
    const double probe_ns = bits > 0 ? MODEL_PROBE_NS : 0;
    json_t *row = add_row(rows);
    set_text(row, "case", label);
    set_real(row, "bits_per_key", bits);
    set_count(row, "filter_bytes", (uint64_t)(bits * (double)tree.keys / 8));
    set_real(row, "runs", costs.runs);
    set_real(row, "reads_per_absent", costs.reads_per_absent);
    set_real(row, "reads_per_absent_min", costs.reads_per_absent_min);
    set_real(row, "reads_per_absent_max", costs.reads_per_absent_max);
    set_real(row, "reads_per_present", costs.reads_per_present);
    set_real(row, "us_per_absent",
             (costs.runs * probe_ns + costs.reads_per_absent * asked->read_ns) / 1e3);
    set_real(row, "us_per_present",
             (costs.probes_per_present * probe_ns + costs.reads_per_present * asked->read_ns) /
                 1e3);
    set_real(row, "writes_per_entry", costs.writes_per_entry);
    return row;
}

static void add_gain(json_t *result, const json_t *now, const json_t *more) {
    const double reads = number_in(now, "reads_per_absent");
    json_object_set_new(
        result, "summary",
        must(json_sprintf(
            "One more bit per key takes %s, and saves %.0f%% of the wasted reads: %.3g reads "
            "and %.3g us for each absent key.",
            show_number(number_in(more, "filter_bytes") - number_in(now, "filter_bytes"), SHOW_SIZE)
                .text,
            100 * (1 - number_in(more, "reads_per_absent") / reads),
            reads - number_in(more, "reads_per_absent"),
            number_in(now, "us_per_absent") - number_in(more, "us_per_absent"))));
}

static void print_plan(const json_t *result) {
    static const column figures[] = {{"case", "", SHOW_PLAIN},
                                     {"bits_per_key", "bits/key", SHOW_PLAIN},
                                     {"filter_bytes", "filters", SHOW_SIZE},
                                     {"reads_per_absent", "absent: reads", SHOW_PLAIN},
                                     {"reads_per_absent_max", "at worst", SHOW_PLAIN},
                                     {"us_per_absent", "us", SHOW_PLAIN},
                                     {"reads_per_present", "present: reads", SHOW_PLAIN},
                                     {"us_per_present", "us", SHOW_PLAIN},
                                     {0}};
    const json_t *rows = json_object_get(result, "rows");
    const json_t *first = json_array_get(rows, 0);
    printf("%.0f keys make %s of tables in %.1f sorted runs. Each entry is written %.1f times.\n",
           number_in(result, "keys"), show_number(number_in(result, "table_bytes"), SHOW_SIZE).text,
           number_in(first, "runs"), number_in(first, "writes_per_entry"));
    printf("Memtables take %s, and indexes %s. A read takes %g us.\n\n",
           show_number(number_in(result, "memtable_bytes"), SHOW_SIZE).text,
           show_number(number_in(result, "index_bytes"), SHOW_SIZE).text,
           number_in(result, "read_us"));
    print_table(rows, figures);
    if (*text_in(result, "summary"))
        printf("\n%s\n", text_in(result, "summary"));
    print_notes(result);
}

static int run_planner(const invocation *call) {
    const question asked = read_question(call);
    const double bits = asked.tree.bits_per_key;
    json_t *result = result_begin(call, "plan");
    set_count(result, "keys", asked.tree.keys);
    set_real(result, "table_bytes", round((double)asked.tree.keys * asked.tree.stored_entry_bytes));
    set_count(result, "memtable_bytes", (uint64_t)asked.memtable_bytes);
    set_count(result, "index_bytes", (uint64_t)asked.index_bytes);
    set_real(result, "read_us", asked.read_ns / 1e3);
    json_t *rows = add_table(result, "rows");
    add_table(result, "notes");
    add_answer(rows, "no filters", &asked, 0);
    const json_t *planned = add_answer(rows, "planned", &asked, bits);
    if (bits + 1 <= MAX_BITS)
        add_gain(result, planned, add_answer(rows, "one more bit", &asked, bits + 1));
    else
        add_note(result, "There is no room for one more bit: the engine's limit is %d.", MAX_BITS);
    add_note(result, "This is a model, of uniform lookups with no cache, at %g ns a filter probe.",
             MODEL_PROBE_NS);
    add_note(result, "`winnow-bench sweep` sets it beside measurements.");
    return result_end(call, result, "rows", print_plan);
}

const command planner_command = {
    .name = "plan",
    .summary = "Work out what lookups would cost, for so many keys and so much memory",
    .details =
        "Builds nothing. It gives the reads and the time of a lookup from a model of the tree,\n"
        "and what one more bit of filter per key would buy. -o chooses the filter and the shape\n"
        "of the tree; the engine's defaults hold for the rest.",
    .example = "plan --keys 1e10 --memory 24GiB --device nvme\n"
               "plan --keys 1e9 --read-us 500 -o filter=ribbon -o compaction=tiered",
    .flags = {planner_flags, result_flags, json_flags, csv_flags, option_flags},
    .run = run_planner};
