/* `winnow filter calc`, `build`, `query` and `inspect`. */
#include "filter_commands.h"

#include "common/escape.h"
#include "common/input.h"
#include "common/output.h"
#include "filter_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    PARQUET_BLOCK_BYTES = 32,
    COUNTER_BITS = 4
};

/* ---- What the commands share ---- */

static const flag spec_flags[] = {
    {"kind", "KIND", "blocked",
     "classic, blocked, split_block, cuckoo, quotient, fuse, ribbon, counting or scalable"},
    {"bits", "B", "10", "Bits per key; fractions count"},
    {"rate", "P", NULL, "Instead: the false-positive rate to reach, such as 0.01"},
    {"bytes", "SIZE", NULL, "Instead: the size of the whole filter"},
    {"k", "K", NULL, "Bits that a key sets, for classic, blocked and counting; else the best"},
    {0}};

static const flag parquet_flags[] = {
    {"parquet", NULL, NULL, "The filter is a bare Parquet bitset, and keys are hashed with XXH64"},
    {0}};

static winnow_filter_kind kind_flag(const invocation *call) {
    const char *names[WINNOW_FILTER_SCALABLE + 1] = {NULL};
    for (unsigned kind = WINNOW_FILTER_CLASSIC; kind <= WINNOW_FILTER_SCALABLE; kind++) {
        names[kind - 1] = winnow_filter_kind_name((winnow_filter_kind)kind);
    }
    return (winnow_filter_kind)(flag_choice(call, "kind", names) + 1);
}

static void read_size(const invocation *call, winnow_filter_spec *spec) {
    if (flag_given(call, "bits") + flag_given(call, "rate") + flag_given(call, "bytes") > 1) {
        die("give only one of --bits, --rate and --bytes");
    }
    if (flag_given(call, "bytes")) {
        spec->bytes = flag_size(call, "bytes", 1, WINNOW_FILTER_MAX_BYTES);
    } else if (flag_given(call, "rate")) {
        spec->rate = flag_real(call, "rate", 0, 1);
        if (spec->rate == 0 || spec->rate == 1) {
            die("--rate must be above 0 and below 1, such as 0.01 for 1%%");
        }
    } else {
        double cell_bits = spec->kind == WINNOW_FILTER_COUNTING ? COUNTER_BITS : 1;
        spec->bits_per_key = flag_real(call, "bits", 0, WINNOW_FILTER_MAX_BITS * cell_bits);
        if (spec->bits_per_key == 0) {
            die("--bits must be above 0");
        }
    }
}

static winnow_filter_spec spec_of(const invocation *call) {
    winnow_filter_spec spec = WINNOW_FILTER_SPEC_INIT;
    spec.kind = kind_flag(call);
    if (flag_given(call, "parquet")) {
        if (flag_given(call, "kind") && spec.kind != WINNOW_FILTER_SPLIT_BLOCK) {
            die("a Parquet filter is of kind split_block; leave out --kind");
        }
        spec.kind = WINNOW_FILTER_SPLIT_BLOCK;
    }
    read_size(call, &spec);
    if (flag_given(call, "parquet") && spec.bytes % PARQUET_BLOCK_BYTES != 0) {
        die("with --parquet, --bytes must be a multiple of %d", PARQUET_BLOCK_BYTES);
    }
    if (flag_given(call, "k")) {
        if (spec.kind != WINNOW_FILTER_CLASSIC && spec.kind != WINNOW_FILTER_BLOCKED &&
            spec.kind != WINNOW_FILTER_COUNTING) {
            die("--k is for the kinds classic, blocked and counting");
        }
        spec.k = (unsigned)flag_count(call, "k", 1, WINNOW_FILTER_MAX_K);
    }
    return spec;
}

/* The flags were checked, so only a rate that is out of reach can make a spec invalid. */
static int complain_of_spec(const winnow_filter_spec *spec, winnow_filter_status status) {
    if (status == WINNOW_FILTER_INVALID && spec->rate > 0) {
        return complain("no %s filter reaches a rate of %g with the bits it may have; ask for a "
                        "higher --rate",
                        winnow_filter_kind_name(spec->kind), spec->rate);
    }
    return complain("%s", winnow_filter_status_text(status));
}

static void mention_fallback(const winnow_filter_spec *spec, winnow_filter_kind kind) {
    if (kind != spec->kind) {
        complain("note: too few keys or bits for a %s filter, so this is a %s one",
                 winnow_filter_kind_name(spec->kind), winnow_filter_kind_name(kind));
    }
}

static json_t *describe(const winnow_filter_prediction *filter, uint64_t keys) {
    json_t *row = must(json_object());
    double bits_per_key = keys > 0 ? (double)filter->bytes * 8 / (double)keys : NAN;
    set_text(row, "kind", winnow_filter_kind_name(filter->kind));
    set_count(row, "keys", keys);
    set_real(row, "bits_per_key", bits_per_key);
    set_count(row, "k", filter->k);
    set_real(row, "rate", filter->rate);
    set_count(row, "bytes", filter->bytes);
    set_real(row, "floor_bits_per_key", fabs(log2(filter->rate)));
    set_real(row, "floor_rate", exp2(-bits_per_key));
    return row;
}

static const column fields[] = {{"kind", NULL, SHOW_PLAIN},
                                {"keys", NULL, SHOW_PLAIN},
                                {"bits_per_key", NULL, SHOW_PLAIN},
                                {"k", NULL, SHOW_PLAIN},
                                {"maybe", NULL, SHOW_PLAIN},
                                {"no", NULL, SHOW_PLAIN},
                                {"maybe_share", NULL, SHOW_PERCENT},
                                {"rate", NULL, SHOW_PERCENT},
                                {"bytes", NULL, SHOW_PLAIN},
                                {"floor_bits_per_key", NULL, SHOW_PLAIN},
                                {"floor_rate", NULL, SHOW_PERCENT},
                                {"textbook_bits_per_key", NULL, SHOW_PLAIN},
                                {"textbook_rate", NULL, SHOW_PERCENT},
                                {"fill", NULL, SHOW_PERCENT},
                                {"estimated_keys", NULL, SHOW_PLAIN},
                                {0}};

/* Takes the row. */
static void print_row(const invocation *call, json_t *row) {
    if (output_format_of(call) == OUTPUT_JSON) {
        print_json(row);
    } else {
        print_fields(row, fields);
    }
    json_decref(row);
}

static void print_filter(const invocation *call, const winnow_filter *filter) {
    winnow_filter_prediction facts = {.kind = winnow_filter_kind_of(filter),
                                      .k = winnow_filter_k(filter),
                                      .bytes = winnow_filter_bytes(filter),
                                      .rate = winnow_filter_rate(filter)};
    json_t *row = describe(&facts, winnow_filter_keys(filter));
    set_real(row, "fill", winnow_filter_fill(filter));
    set_count(row, "estimated_keys", (uint64_t)round(winnow_filter_estimate_keys(filter)));
    print_row(call, row);
}

static uint64_t hash_of(winnow_slice key, bool parquet) {
    return parquet ? XXH64(key.data, key.size, 0) : winnow_filter_hash(key.data, key.size);
}

/* Closes the input, and complains if it had failed. */
static bool finish_input(input *in) {
    bool whole = input_error(in) == NULL;
    if (whole) {
        input_print_notes(in);
    } else {
        complain("%s", input_error(in));
    }
    input_close(in);
    return whole;
}

/* ---- calc ---- */

static int run_calc(const invocation *call) {
    winnow_filter_spec spec = spec_of(call);
    spec.keys = flag_count(call, "keys", 1, WINNOW_FILTER_MAX_KEYS);
    winnow_filter_prediction prediction;
    winnow_filter_status status = winnow_filter_predict(&spec, &prediction);
    if (status != WINNOW_FILTER_OK) {
        return complain_of_spec(&spec, status);
    }
    mention_fallback(&spec, prediction.kind);
    json_t *row = describe(&prediction, spec.keys);
    if (prediction.kind == WINNOW_FILTER_CLASSIC && spec.rate > 0) {
        set_real(row, "textbook_bits_per_key", -log(spec.rate) / (M_LN2 * M_LN2));
    } else if (prediction.kind == WINNOW_FILTER_CLASSIC) {
        double bits_per_key = (double)prediction.bytes * 8 / (double)spec.keys;
        set_real(row, "textbook_rate", exp(-bits_per_key * M_LN2 * M_LN2));
    }
    print_row(call, row);
    return EXIT_DONE;
}

static const flag calc_flags[] = {{"keys", "N", "1048576", "How many keys the filter holds"}, {0}};

const command filter_calc_command = {
    .name = "filter calc",
    .summary = "Work out a filter's size from its rate, or its rate from its size",
    .details = "The figures are those of the filter that would be built. The floor is what no\n"
               "filter can beat. The textbook figure lets a classic filter's k be a fraction.",
    .example = "filter calc --kind ribbon --rate 0.001 --keys 5e6\n"
               "filter calc --kind classic --bits 10 --json",
    .flags = {spec_flags, calc_flags, json_flags},
    .run = run_calc};

/* ---- build ---- */

typedef struct {
    uint64_t *hashes;
    size_t count, capacity;
} hash_list;

static int compare_hashes(const void *a, const void *b) {
    const uint64_t *left = a;
    const uint64_t *right = b;
    return *left < *right ? -1 : *left > *right;
}

/* A repeated key must not make the filter larger. */
static void keep_distinct(hash_list *list) {
    if (list->count == 0) {
        return;
    }
    qsort(list->hashes, list->count, sizeof *list->hashes, compare_hashes);
    size_t last = 0;
    for (size_t i = 1; i < list->count; i++) {
        last += list->hashes[i] != list->hashes[last] ? 1U : 0U;
        list->hashes[last] = list->hashes[i];
    }
    list->count = last + 1;
}

static bool read_hashes(const invocation *call, const char *path, hash_list *list) {
    input_settings settings = input_settings_of(call, INPUT_KEYS);
    bool parquet = flag_given(call, "parquet");
    input *in = must(input_open(path, &settings));
    for (input_record record; input_next(in, &record);) {
        if (list->count == list->capacity) {
            list->capacity = list->capacity * 2 + 1024;
            list->hashes = must(realloc(list->hashes, list->capacity * sizeof *list->hashes));
        }
        list->hashes[list->count++] = hash_of(record.key, parquet);
    }
    keep_distinct(list);
    return finish_input(in);
}

static int build_and_write(const invocation *call, const winnow_filter_spec *spec,
                           const hash_list *list, const char *path) {
    winnow_filter *filter = NULL;
    winnow_filter_status status = winnow_filter_build(spec, list->hashes, list->count, &filter);
    if (status != WINNOW_FILTER_OK) {
        return complain_of_spec(spec, status);
    }
    bool written = filter_file_write(filter, path, flag_given(call, "parquet"));
    if (written) {
        mention_fallback(spec, winnow_filter_kind_of(filter));
    }
    if (written && strcmp(path, "-") != 0) {
        print_filter(call, filter);
    }
    winnow_filter_free(filter);
    return written ? EXIT_DONE : EXIT_ERROR;
}

static int run_build(const invocation *call) {
    winnow_filter_spec spec = spec_of(call);
    const char *keys = operand(call, 0);
    const char *out = operand(call, 1);
    if (is_same_file(keys, out)) {
        return complain("%s holds the keys; give another file for the filter", out);
    }
    if (strcmp(out, "-") == 0 && isatty(STDOUT_FILENO)) {
        return complain("a filter is not text; give a file, or pipe it");
    }
    hash_list list = {0};
    int status =
        read_hashes(call, keys, &list) ? build_and_write(call, &spec, &list, out) : EXIT_ERROR;
    free(list.hashes);
    return status;
}

const command filter_build_command = {
    .name = "filter build",
    .operands = "KEYS OUT",
    .summary = "Build a filter of the keys in a file, one a line",
    .details = "A key that repeats counts once. KEYS may be - for stdin, and OUT - for stdout.",
    .example = "filter build words.txt words.filter --kind ribbon --rate 0.01\n"
               "filter build words.txt words.bitset --parquet --bytes 1024",
    .flags = {spec_flags, parquet_flags, input_flags, json_flags},
    .run = run_build};

/* ---- query ---- */

static void print_counts(const invocation *call, const winnow_filter *filter, uint64_t keys,
                         uint64_t maybes) {
    json_t *row = must(json_object());
    set_count(row, "keys", keys);
    set_count(row, "maybe", maybes);
    set_count(row, "no", keys - maybes);
    set_real(row, "maybe_share", keys > 0 ? (double)maybes / (double)keys : NAN);
    set_real(row, "rate", winnow_filter_rate(filter));
    print_row(call, row);
}

static int run_query(const invocation *call) {
    input_settings settings = input_settings_of(call, INPUT_KEYS);
    bool parquet = flag_given(call, "parquet");
    bool only_count = flag_given(call, "count") || flag_given(call, "json");
    if (strcmp(operand(call, 0), "-") == 0 && strcmp(operand(call, 1), "-") == 0) {
        return complain("FILTER and KEYS cannot both be stdin");
    }
    winnow_filter *filter = filter_file_read(operand(call, 0), parquet);
    if (filter == NULL) {
        return EXIT_ERROR;
    }
    input *in = must(input_open(operand(call, 1), &settings));
    uint64_t keys = 0;
    uint64_t maybes = 0;
    for (input_record record; !output_failed() && input_next(in, &record); keys++) {
        bool maybe = winnow_filter_contains(filter, hash_of(record.key, parquet));
        maybes += maybe ? 1U : 0U;
        if (!only_count) {
            fputs(maybe ? "maybe\t" : "no\t", stdout);
            write_escaped(stdout, record.key);
            putchar('\n');
        }
    }
    bool whole = finish_input(in);
    if (whole && only_count) {
        print_counts(call, filter, keys, maybes);
    }
    winnow_filter_free(filter);
    if (!whole) {
        return EXIT_ERROR;
    }
    return maybes > 0 ? EXIT_DONE : EXIT_NO;
}

static const flag query_flags[] = {
    {"count", NULL, NULL, "Print only how many keys got each answer, as --json does"}, {0}};

const command filter_query_command = {
    .name = "filter query",
    .operands = "FILTER KEYS",
    .summary = "Ask a filter about each key in a file",
    .details = "Prints `maybe` or `no`, a tab and the key. Exits with 1 if no key got `maybe`.\n"
               "KEYS may be - for stdin.",
    .example = "filter query words.filter guesses.txt --count",
    .flags = {query_flags, parquet_flags, input_flags, json_flags},
    .run = run_query};

/* ---- inspect ---- */

static int run_inspect(const invocation *call) {
    winnow_filter *filter = filter_file_read(operand(call, 0), flag_given(call, "parquet"));
    if (filter == NULL) {
        return EXIT_ERROR;
    }
    print_filter(call, filter);
    winnow_filter_free(filter);
    return EXIT_DONE;
}

const command filter_inspect_command = {
    .name = "filter inspect",
    .operands = "FILTER",
    .summary = "Check a filter file, and show its kind, size, fill and predicted rate",
    .example = "filter inspect words.filter",
    .flags = {parquet_flags, json_flags},
    .run = run_inspect};
