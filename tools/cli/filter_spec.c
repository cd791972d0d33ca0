/* From flags to a filter's spec, and from a filter to its fields. */
#include "filter_spec.h"

#include "filter_form.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    PARQUET_BLOCK_BYTES = 32,
    COUNTING_COUNTER_BITS = 4
};

/* For kinds that 10 bits a key would leave passing most keys, or without room for their values. */
static const double default_rate = 0.01;

const flag spec_flags[] = {
    {"kind", "KIND", "blocked",
     "classic, blocked, split_block, cuckoo, quotient, fuse, ribbon, counting, scalable, golomb, "
     "compressed, d_left, spectral or bloomier"},
    {"bits", "B", "10", "Bits per key; fractions count"},
    {"rate", "P", NULL,
     "Instead: the false-positive rate to reach. d_left, spectral and bloomier default to 0.01"},
    {"bytes", "SIZE", NULL, "Instead: the size of the whole filter"},
    {"k", "K", NULL, "Places that a key sets, for a Bloom kind that has a choice; else the best"},
    {0}};

const flag value_bits_flags[] = {
    {"value-bits", "V", NULL, "Bits in a bloomier value or a spectral counter, up to 32"}, {0}};

bool kind_has_values(winnow_filter_kind kind) {
    return kind == WINNOW_FILTER_SPECTRAL || kind == WINNOW_FILTER_BLOOMIER;
}

static winnow_filter_kind kind_flag(const invocation *call) {
    const char *names[MAX_LIST] = {NULL};
    if (strcmp(flag_text(call, "kind"), "bloom") == 0) { /* which is no slip for bloomier */
        die("--kind bloom: say which Bloom filter: classic (the textbook's), blocked or "
            "split_block");
    }
    for (unsigned i = 0; winnow_filter_kind_name((winnow_filter_kind)(i + 1)) != NULL; i++) {
        names[i] = winnow_filter_kind_name((winnow_filter_kind)(i + 1));
    }
    return (winnow_filter_kind)(flag_choice(call, "kind", names) + 1);
}

static int sizes_given(const invocation *call) {
    return flag_given(call, "bits") + flag_given(call, "rate") + flag_given(call, "bytes");
}

static double most_bits(winnow_filter_kind kind) {
    if (kind == WINNOW_FILTER_SPECTRAL) {
        return WINNOW_FILTER_MAX_BITS * WINNOW_FILTER_MAX_VALUE_BITS;
    }
    return WINNOW_FILTER_MAX_BITS * (kind == WINNOW_FILTER_COUNTING ? COUNTING_COUNTER_BITS : 1);
}

static void read_size(const invocation *call, winnow_filter_spec *spec) {
    if (sizes_given(call) > 1) {
        die("give only one of --bits, --rate and --bytes");
    }
    if (flag_given(call, "bytes")) {
        spec->bytes = flag_size(call, "bytes", 1, WINNOW_FILTER_MAX_BYTES);
    } else if (flag_given(call, "rate")) {
        spec->rate = flag_real(call, "rate", 0, 1);
        if (spec->rate == 0 || spec->rate == 1) {
            die("--rate must be above 0 and below 1, such as 0.01 for 1%%");
        }
    } else if (!flag_given(call, "bits") &&
               (kind_has_values(spec->kind) || spec->kind == WINNOW_FILTER_D_LEFT)) {
        spec->rate = default_rate;
    } else {
        spec->bits_per_key = flag_real(call, "bits", 0, most_bits(spec->kind));
        if (spec->bits_per_key == 0) {
            die("--bits must be above 0");
        }
    }
}

static winnow_filter_kind kind_of_form(const invocation *call, filter_form form) {
    winnow_filter_kind kind = kind_flag(call);
    if (form == FORM_SAVED) {
        return kind;
    }
    winnow_filter_kind fixed =
        form == FORM_PARQUET ? WINNOW_FILTER_SPLIT_BLOCK : WINNOW_FILTER_GOLOMB;
    if (flag_given(call, "kind") && kind != fixed) {
        die("a %s filter is of kind %s; leave out --kind",
            form == FORM_PARQUET ? "Parquet" : "BIP 158", winnow_filter_kind_name(fixed));
    }
    return fixed;
}

winnow_filter_spec filter_spec_of(const invocation *call) {
    filter_form form = filter_form_of(call);
    winnow_filter_spec spec = WINNOW_FILTER_SPEC_INIT;
    spec.kind = kind_of_form(call, form);
    read_size(call, &spec);
    if (form == FORM_PARQUET && spec.bytes % PARQUET_BLOCK_BYTES != 0) {
        die("with --parquet, --bytes must be a multiple of %d", PARQUET_BLOCK_BYTES);
    }
    if (form == FORM_BIP158 && sizes_given(call) > 0) {
        die("BIP 158 fixes the size and the rate; leave out --bits, --rate and --bytes");
    }
    if (flag_given(call, "k")) {
        winnow_filter_prediction unused;
        if (winnow_filter_predict(WINNOW_FILTER_SPEC(.kind = spec.kind, .k = 1), &unused) !=
            WINNOW_FILTER_OK) {
            die("--k is for the kinds classic, blocked, counting, compressed and spectral");
        }
        spec.k = (unsigned)flag_count(call, "k", 1, WINNOW_FILTER_MAX_K);
    }
    if (!kind_has_values(spec.kind) &&
        (flag_given(call, "value-bits") || flag_given(call, "value"))) {
        die("--value and --value-bits are for the kinds spectral and bloomier");
    }
    if (flag_given(call, "value-bits")) {
        spec.value_bits = flag_count(call, "value-bits", 1, WINNOW_FILTER_MAX_VALUE_BITS);
    }
    return spec;
}

/* The flags were checked, so a spec is invalid only if its rate or its values are out of reach. */
int complain_of_spec(const winnow_filter_spec *spec, winnow_filter_status status) {
    if (status != WINNOW_FILTER_INVALID) {
        return complain("%s", winnow_filter_status_text(status));
    }
    if (spec->kind == WINNOW_FILTER_BLOOMIER && spec->keys > (uint64_t)1 << 31) {
        return complain("a bloomier filter holds at most 2^31 keys");
    }
    if (spec->rate > 0) {
        return complain("no %s filter reaches a rate of %g with the bits it may have; ask for a "
                        "higher --rate%s",
                        winnow_filter_kind_name(spec->kind), spec->rate,
                        spec->k > 0 ? ", or leave out --k" : "");
    }
    return complain("that size cannot hold %" PRIu64 " values of %" PRIu64
                    " bits; give more, or give --rate to have it worked out",
                    spec->keys, spec->value_bits);
}

void mention_fallback(const winnow_filter_spec *spec, winnow_filter_kind kind) {
    if (kind != spec->kind) {
        complain("note: too few keys or bits for a %s filter, so this is a %s one",
                 winnow_filter_kind_name(spec->kind), winnow_filter_kind_name(kind));
    }
}

/* ---- Describing ---- */

json_t *describe_prediction(const winnow_filter_prediction *filter, uint64_t keys,
                            unsigned value_bits) {
    json_t *row = must(json_object());
    double bits_per_key = keys > 0 ? (double)filter->bytes * 8 / (double)keys : NAN;
    /* A map must also hold each key's value. */
    double value_floor = filter->kind == WINNOW_FILTER_BLOOMIER ? value_bits : 0;
    set_text(row, "kind", winnow_filter_kind_name(filter->kind));
    set_count(row, "keys", keys);
    set_real(row, "bits_per_key", bits_per_key);
    set_count(row, "k", filter->k);
    if (value_bits > 0) {
        set_count(row, "value_bits", value_bits);
    }
    set_real(row, "rate", filter->rate);
    set_count(row, "bytes", filter->bytes);
    set_real(row, "floor_bits_per_key", value_floor + fabs(log2(filter->rate)));
    set_real(row, "floor_rate", exp2(value_floor - bits_per_key));
    return row;
}

void print_filter_row(const invocation *call, json_t *row) {
    static const column fields[] = {{"kind", NULL, SHOW_PLAIN},
                                    {"keys", NULL, SHOW_PLAIN},
                                    {"bits_per_key", NULL, SHOW_PLAIN},
                                    {"k", NULL, SHOW_PLAIN},
                                    {"value_bits", NULL, SHOW_PLAIN},
                                    {"maybe", NULL, SHOW_PLAIN},
                                    {"no", NULL, SHOW_PLAIN},
                                    {"maybe_share", NULL, SHOW_PERCENT},
                                    {"rate", NULL, SHOW_PERCENT},
                                    {"bytes", NULL, SHOW_PLAIN},
                                    {"floor_bits_per_key", NULL, SHOW_PLAIN},
                                    {"floor_rate", NULL, SHOW_PERCENT},
                                    {"textbook_bits_per_key", NULL, SHOW_PLAIN},
                                    {"textbook_rate", NULL, SHOW_PERCENT},
                                    {"unpacked_bits_per_key", NULL, SHOW_PLAIN},
                                    {"entropy_bits_per_key", NULL, SHOW_PLAIN},
                                    {"fill", NULL, SHOW_PERCENT},
                                    {"estimated_keys", NULL, SHOW_PLAIN},
                                    {0}};
    if (output_format_of(call) == OUTPUT_JSON) {
        print_json(row);
    } else {
        print_fields(row, fields);
    }
    json_decref(row);
}

void print_filter(const invocation *call, const winnow_filter *filter) {
    winnow_filter_prediction facts = {.kind = winnow_filter_kind_of(filter),
                                      .k = winnow_filter_k(filter),
                                      .bytes = winnow_filter_bytes(filter),
                                      .rate = winnow_filter_rate(filter)};
    uint64_t keys = winnow_filter_keys(filter);
    json_t *row = describe_prediction(&facts, keys, winnow_filter_value_bits(filter));
    double fill = winnow_filter_fill(filter);
    double unpacked = (double)winnow_filter_unpacked_bytes(filter) * 8 / (double)keys;
    if (unpacked > 0) {
        set_real(row, "unpacked_bits_per_key", unpacked);
    }
    if (facts.kind == WINNOW_FILTER_COMPRESSED) {
        set_real(row, "entropy_bits_per_key",
                 -unpacked * (fill * log2(fill) + (1 - fill) * log2(1 - fill)));
    }
    set_real(row, "fill", fill);
    set_count(row, "estimated_keys", (uint64_t)round(winnow_filter_estimate_keys(filter)));
    print_filter_row(call, row);
}
