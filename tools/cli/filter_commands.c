/* `winnow filter calc`, `query` and `inspect`. */
#include "filter_commands.h"

#include "common/escape.h"
#include "filter_file.h"
#include "filter_spec.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- calc ---- */

/* A spectral filter rounds its counters up, and only a filter can tell how far. */
static unsigned value_bits_of(const winnow_filter_spec *spec) {
    winnow_filter *smallest = NULL;
    winnow_filter_new(
        WINNOW_FILTER_SPEC(.kind = spec->kind, .bytes = 8, .value_bits = spec->value_bits),
        &smallest);
    unsigned bits =
        smallest != NULL ? winnow_filter_value_bits(smallest) : (unsigned)spec->value_bits;
    winnow_filter_free(smallest);
    return bits;
}

static int run_calc(const invocation *call) {
    winnow_filter_spec spec = filter_spec_of(call);
    if (kind_has_values(spec.kind) && spec.value_bits == 0) {
        spec.value_bits = 8;
    }
    spec.keys = flag_count(call, "keys", 1, WINNOW_FILTER_MAX_KEYS);
    winnow_filter_prediction prediction;
    winnow_filter_status status = winnow_filter_predict(&spec, &prediction);
    if (status != WINNOW_FILTER_OK) {
        return complain_of_spec(&spec, status);
    }
    mention_fallback(&spec, prediction.kind);
    json_t *row = describe_prediction(&prediction, spec.keys, value_bits_of(&spec));
    if (prediction.kind == WINNOW_FILTER_CLASSIC && spec.rate > 0) {
        set_real(row, "textbook_bits_per_key", -log(spec.rate) / (M_LN2 * M_LN2));
    } else if (prediction.kind == WINNOW_FILTER_CLASSIC) {
        double bits_per_key = (double)prediction.bytes * 8 / (double)spec.keys;
        set_real(row, "textbook_rate", exp(-bits_per_key * M_LN2 * M_LN2));
    }
    print_filter_row(call, row);
    return EXIT_DONE;
}

static const flag calc_flags[] = {{"keys", "N", "1048576", "How many keys the filter holds"}, {0}};

const command filter_calc_command = {
    .name = "filter calc",
    .summary = "Work out a filter's size from its rate, or its rate from its size",
    .details = "The figures are those of the filter that would be built. The floor is what no\n"
               "filter can beat. The textbook figure lets a classic filter's k be a fraction.\n"
               "Values and counters have 8 bits, unless --value-bits says otherwise.",
    .example = "filter calc --kind ribbon --rate 0.001 --keys 5e6\n"
               "filter calc --kind classic --bits 10 --json",
    .flags = {spec_flags, value_bits_flags, calc_flags, json_flags},
    .run = run_calc};

/* ---- query ---- */

static void print_counts(const invocation *call, const winnow_filter *filter, uint64_t keys,
                         uint64_t maybes) {
    json_t *row = must(json_object());
    set_count(row, "keys", keys);
    set_count(row, "maybe", maybes);
    set_count(row, "no", keys - maybes);
    set_real(row, "maybe_share", keys > 0 ? (double)maybes / (double)keys : NAN);
    set_real(row, "rate", winnow_filter_rate(filter));
    print_filter_row(call, row);
}

/* A spectral filter's count, with a + if its counters are full; a bloomier filter's value; or else
 * `maybe` or `no`. */
static void print_answer(const winnow_filter *filter, uint64_t hash, bool maybe) {
    winnow_filter_kind kind = winnow_filter_kind_of(filter);
    uint64_t value = 0;
    winnow_filter_status status = winnow_filter_get(filter, hash, &value);
    if (status != WINNOW_FILTER_OK && kind != WINNOW_FILTER_SPECTRAL) {
        fputs(maybe ? "maybe" : "no", stdout);
    } else if (value == UINT64_MAX) {
        printf("%" PRIu64 "+", ((uint64_t)1 << winnow_filter_value_bits(filter)) - 1);
    } else {
        printf("%" PRIu64, value);
    }
}

static int run_query(const invocation *call) {
    bool only_count = flag_given(call, "count") || flag_given(call, "json");
    if (strcmp(operand(call, 0), "-") == 0 && strcmp(operand(call, 1), "-") == 0) {
        return complain("FILTER and KEYS cannot both be stdin");
    }
    winnow_filter *filter = filter_file_read(operand(call, 0), filter_form_of(call));
    if (filter == NULL) {
        return EXIT_ERROR;
    }
    hashed_input asked = hashed_input_open(call, operand(call, 1), INPUT_KEYS);
    uint64_t keys = 0;
    uint64_t maybes = 0;
    input_record record;
    for (uint64_t hash = 0; !output_failed() && hashed_input_next(&asked, &record, &hash); keys++) {
        bool maybe = winnow_filter_contains(filter, hash);
        maybes += maybe ? 1U : 0U;
        if (!only_count) {
            print_answer(filter, hash, maybe);
            putchar('\t');
            write_escaped(stdout, record.key);
            putchar('\n');
        }
    }
    bool whole = hashed_input_close(&asked);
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
    .details =
        "Prints `maybe` or `no`, a tab and the key. Exits with 1 if no key got `maybe`.\n"
        "A bloomier filter prints the key's value in place of `maybe`, and a spectral filter\n"
        "its count. KEYS may be - for stdin.",
    .example = "filter query words.filter guesses.txt --count",
    .flags = {query_flags, form_flags, input_flags, json_flags},
    .run = run_query};

/* ---- inspect ---- */

static int run_inspect(const invocation *call) {
    winnow_filter *filter = filter_file_read(operand(call, 0), filter_form_of(call));
    if (filter == NULL) {
        return EXIT_ERROR;
    }
    print_filter(call, filter);
    winnow_filter_free(filter);
    return EXIT_DONE;
}

static const flag inspect_flags[] = {{"parquet", NULL, NULL, "The filter is a bare Parquet bitset"},
                                     {"bip158", NULL, NULL, "The filter is a bare BIP 158 set"},
                                     {0}};

const command filter_inspect_command = {
    .name = "filter inspect",
    .operands = "FILTER",
    .summary = "Check a filter file, and show its kind, size, fill and predicted rate",
    .details = "FILTER may also be a table's filter file, NUMBER.filter in a database.",
    .example = "filter inspect words.filter\nfilter inspect fruit.db/000003.filter",
    .flags = {inspect_flags, json_flags},
    .run = run_inspect};
