#include "options/options.h"

#include "base/parse.h"
#include "base/report.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Values as people write them, the same in every locale ---- */

typedef enum {
    TYPE_CHOICE, /* the value is an index into `choices` */
    TYPE_WHOLE,
    TYPE_WHOLE_OR_AUTO, /* "auto" is WN_AUTO */
    TYPE_SIZE,          /* bytes, or a number of KiB, MiB or GiB */
    TYPE_DECIMAL,       /* the value is in millionths */
} option_type;

#define MILLION ((uint64_t)1000000)

typedef struct {
    option_type type;
    uint64_t least, most;
    const char *const *choices; /* ends with NULL */
} option_range;

typedef struct {
    char text[128];
} option_text;

static bool parse_value(const option_range *range, winnow_slice text, uint64_t *value) {
    if (range->type == TYPE_CHOICE) {
        for (*value = 0; range->choices[*value]; ++*value) {
            if (wn_same_bytes(text, winnow_str(range->choices[*value])))
                return true;
        }
        return false;
    }
    if (range->type == TYPE_WHOLE_OR_AUTO && wn_same_bytes(text, winnow_str("auto"))) {
        *value = WN_AUTO;
        return true;
    }
    uint64_t scale = range->type == TYPE_DECIMAL ? MILLION : 1;
    bool parsed = range->type == TYPE_SIZE ? wn_parse_size(text.data, text.size, value)
                                           : wn_parse_number(text.data, text.size, scale, value);
    return parsed && *value >= range->least && *value <= range->most;
}

static void append(option_text *out, const char *text) {
    size_t used = strlen(out->text);
    (void)snprintf(out->text + used, sizeof out->text - used, "%s", text);
}

static option_text format_value(const option_range *range, uint64_t value) {
    option_text out = {""};
    if (range->type == TYPE_CHOICE) {
        append(&out, range->choices[value]);
    } else if (value == WN_AUTO) {
        append(&out, "auto");
    } else if (range->type == TYPE_DECIMAL) {
        int end = snprintf(out.text, sizeof out.text, "%" PRIu64 ".%06" PRIu64, value / MILLION,
                           value % MILLION);
        while (out.text[end - 1] == '0')
            end--;
        out.text[out.text[end - 1] == '.' ? end - 1 : end] = '\0';
    } else {
        static const char *const units[] = {"", "KiB", "MiB", "GiB"};
        size_t unit = 0;
        for (; range->type == TYPE_SIZE && value > 0 && value % 1024 == 0 && unit < 3; unit++)
            value /= 1024;
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value, units[unit]);
    }
    return out;
}

static option_text describe_value(const option_range *range) {
    static const char *const nouns[] = {
        [TYPE_WHOLE] = "a whole number from ",
        [TYPE_WHOLE_OR_AUTO] = "auto, or a whole number from ",
        [TYPE_SIZE] = "a size in bytes, KiB, MiB or GiB from ",
        [TYPE_DECIMAL] = "a number (such as 9.5) from ",
    };
    option_text out = {""};
    if (range->type == TYPE_CHOICE) {
        for (size_t i = 0; range->choices[i]; i++) {
            if (i > 0)
                append(&out, range->choices[i + 1] ? ", " : " or ");
            append(&out, range->choices[i]);
        }
        return out;
    }
    append(&out, nouns[range->type]);
    append(&out, format_value(range, range->least).text);
    append(&out, " to ");
    append(&out, format_value(range, range->most).text);
    return out;
}

/* ---- The options ---- */

static const char *const booleans[] = {"false", "true", NULL};
static const char *const styles[] = {
    [WN_LEVELED] = "leveled", [WN_TIERED] = "tiered", [WN_NO_COMPACTION] = "none", NULL};
static const char *const compressions[] = {"none", "lz4", NULL};
static const char *const io_modes[] = {"buffered", "direct", NULL};
static const char *const allocations[] = {
    [WN_BY_SIZE] = "by_size", [WN_UNIFORM] = "uniform", [WN_BY_READS] = "by_reads", NULL};
static const char *const filter_kinds[] = {
    "none", "classic", "blocked", "split_block", "cuckoo", "quotient", "fuse", "ribbon", NULL};

_Static_assert(WINNOW_FILTER_RIBBON + 2 == sizeof filter_kinds / sizeof *filter_kinds,
               "a kind's place in the list is its number");

typedef struct {
    const char *name;
    size_t offset, size; /* of its field in winnow_options */
    option_range range;
    uint64_t initial;
    enum {
        FORGOTTEN,
        KEPT,       /* the manifest remembers it */
        KEPT_FILTER /* likewise, and winnow_refilter can change it */
    } memory;
    const char *help;
} option;

#define FIELD(field) offsetof(winnow_options, field), sizeof((winnow_options *)0)->field
#define CHOICE(list)                                                                               \
    { TYPE_CHOICE, 0, 0, list }
#define RANGE(type, least, most)                                                                   \
    { type, least, most, NULL }

// clang-format off
static const option table[] = {
    {"create", FIELD(config.create), CHOICE(booleans), true, FORGOTTEN,
        "create a missing database"},
    {"error_if_exists", FIELD(config.error_if_exists), CHOICE(booleans), false, FORGOTTEN,
        "refuse a database that is already there"},
    {"read_only", FIELD(config.read_only), CHOICE(booleans), false, FORGOTTEN,
        "see the database as of the open, beside any writer, and change no file"},
    {"ignore_comparator", FIELD(config.ignore_comparator), CHOICE(booleans), false, FORGOTTEN,
        "with read_only: open without the database's comparator, for reports and checkpoints"},
    {"memtable_size", FIELD(config.memtable_size), RANGE(TYPE_SIZE, 4 * WN_KIB, 64 * WN_GIB),
        64 * WN_MIB, KEPT, "memory that a memtable fills before it is flushed"},
    {"table_size", FIELD(config.table_size), RANGE(TYPE_SIZE, 4 * WN_KIB, 64 * WN_GIB),
        64 * WN_MIB, KEPT, "file size at which a new table is begun"},
    {"size_ratio", FIELD(config.size_ratio), RANGE(TYPE_WHOLE, 2, 100), 10, KEPT,
        "leveled: the size ratio between levels; tiered: how many runs merge at a time"},
    {"level0_trigger", FIELD(config.level0_trigger), RANGE(TYPE_WHOLE, 1, 100), 4, KEPT,
        "leveled: level 0 is merged when it has this many runs"},
    {"cache_size", FIELD(config.cache_size), RANGE(TYPE_SIZE, 0, 65536 * WN_GIB),
        64 * WN_MIB, FORGOTTEN, "the cache of rows and blocks; 0 for none"},
    {"compaction", FIELD(config.compaction), CHOICE(styles), WN_LEVELED, KEPT,
        "how runs are merged; none: only on request"},
    {"compression", FIELD(config.compress), CHOICE(compressions), true, KEPT,
        "for the blocks of new tables"},
    {"io", FIELD(config.direct_io), CHOICE(io_modes), false, FORGOTTEN,
        "direct: tables are read past the page cache"},
    {"background_threads", FIELD(config.background_threads), RANGE(TYPE_WHOLE_OR_AUTO, 0, 1024),
        WN_AUTO, FORGOTTEN, "threads for flush and compaction; 0: inline"},
    {"max_open_files", FIELD(config.max_open_files), RANGE(TYPE_WHOLE_OR_AUTO, 16, INT32_MAX),
        WN_AUTO, FORGOTTEN, "descriptors that the handle may hold; auto: half the process limit"},
    {"filter", FIELD(filter), CHOICE(filter_kinds), WINNOW_FILTER_BLOCKED, KEPT_FILTER,
        "the kind of filter on each table"},
    {"filter_bits", FIELD(filter_bits), RANGE(TYPE_DECIMAL, 0, 64 * MILLION),
        10 * MILLION, KEPT_FILTER, "average bits per key over the database"},
    {"filter_allocation", FIELD(filter_allocation), CHOICE(allocations), WN_BY_SIZE, KEPT_FILTER,
        "how those bits are shared out between tables"},
    {"filter_memory", FIELD(filter_memory), RANGE(TYPE_SIZE, 0, 65536 * WN_GIB), 0, KEPT_FILTER,
        "a cap on the bytes of all filters; 0 for none"},
    {"filter_prefix", FIELD(filter_prefix), RANGE(TYPE_SIZE, 0, WINNOW_MAX_KEY_SIZE), 0,
        KEPT_FILTER, "filters also hold so many leading bytes of each key, for cursors; 0 for none"},
    {"range_filter_bits", FIELD(range_filter_bits), RANGE(TYPE_DECIMAL, 0, 64 * MILLION),
        MILLION, KEPT_FILTER,
        "average bits per key for range filters, which spare seeks; 0 for none"},
};
// clang-format on

#define TABLE_END (table + sizeof table / sizeof *table)
_Static_assert(sizeof table / sizeof *table <= 32, "set_by_user has a bit for each");

/* A field is a bool, an enum or a uint64_t. */
static uint64_t value_of(const winnow_options *options, const option *which) {
    const void *field = (const char *)options + which->offset;
    if (which->size == sizeof(bool))
        return *(const bool *)field;
    return which->size == sizeof(unsigned) ? *(const unsigned *)field : *(const uint64_t *)field;
}

static void assign(winnow_options *options, const option *which, uint64_t value) {
    void *field = (char *)options + which->offset;
    if (which->size == sizeof(bool))
        *(bool *)field = value;
    else if (which->size == sizeof(unsigned))
        *(unsigned *)field = (unsigned)value;
    else
        *(uint64_t *)field = value;
}

static bool is_set(const winnow_options *options, const option *which) {
    return options->set_by_user >> (which - table) & 1;
}

winnow_options wn_options_or_defaults(const winnow_options *options) {
    if (options)
        return *options;
    winnow_options defaults = {.config = {.fs = wn_posix_fs(), .clock = wn_unix_milliseconds}};
    for (const option *each = table; each < TABLE_END; each++)
        assign(&defaults, each, each->initial);
    return defaults;
}

winnow_options *winnow_options_new(void) {
    winnow_options *options = malloc(sizeof *options);
    if (options)
        *options = wn_options_or_defaults(NULL);
    else
        (void)wn_no_memory();
    return options;
}

void winnow_options_free(winnow_options *options) {
    free(options);
}

static const option *option_named(winnow_slice name) {
    for (const option *each = table; each < TABLE_END; each++) {
        if (wn_same_bytes(name, winnow_str(each->name)))
            return each;
    }
    return NULL;
}

static winnow_status fail_unknown(const char *name) {
    char all[WN_MESSAGE_SIZE / 2] = "";
    wn_suggestion guess = {.typed = name};
    for (const option *each = table; each < TABLE_END; each++) {
        size_t used = strlen(all);
        (void)snprintf(all + used, sizeof all - used, "%s%s", used ? ", " : "", each->name);
        wn_suggestion_consider(&guess, each->name);
    }
    if (guess.best)
        return wn_fail(WINNOW_INVALID, "unknown option '%s'; did you mean '%s'?", name, guess.best);
    return wn_fail(WINNOW_INVALID, "unknown option '%.64s'; the options are %s", name, all);
}

winnow_status winnow_options_set(winnow_options *options, const char *name, const char *value) {
    if (!options || !name || !value)
        return wn_null_argument();
    const option *which = option_named(winnow_str(name));
    if (!which)
        return fail_unknown(name);
    uint64_t parsed;
    if (!parse_value(&which->range, winnow_str(value), &parsed))
        return wn_fail(WINNOW_INVALID, "option %s takes %s, not '%.64s'", name,
                       describe_value(&which->range).text, value);
    assign(options, which, parsed);
    options->set_by_user |= 1U << (which - table);
    return WINNOW_OK;
}

winnow_status winnow_options_set_comparator(winnow_options *options,
                                            const winnow_comparator *comparator) {
    if (!options)
        return wn_null_argument();
    wn_order order = {0};
    if (comparator) {
        winnow_status status =
            wn_check_sized("winnow_comparator", comparator, comparator->size, sizeof *comparator);
        if (status)
            return status;
        size_t length = winnow_str(comparator->name).size;
        if (!comparator->compare || length == 0 || length > WN_MAX_COMPARATOR_NAME)
            return wn_fail(WINNOW_INVALID,
                           "a comparator needs a compare function and a name of 1 to 255 bytes");
        order = (wn_order){comparator->compare, comparator->hash, comparator->context,
                           comparator->equal_keys_have_equal_bytes != 0, ""};
        wn_copy(order.name, comparator->name, length);
    }
    options->config.order = order;
    return WINNOW_OK;
}

winnow_status winnow_options_set_logger(winnow_options *options, winnow_logger *logger,
                                        void *context) {
    if (!options)
        return wn_null_argument();
    options->config.logger = (wn_logger){logger, context};
    return WINNOW_OK;
}

void wn_options_encode_kept(const winnow_options *options, wn_encoder *encoder) {
    for (const option *each = table; each < TABLE_END; each++) {
        if (each->memory == FORGOTTEN)
            continue;
        option_text value = format_value(&each->range, value_of(options, each));
        wn_encode_raw(encoder, each->name, strlen(each->name));
        wn_encode_raw(encoder, "=", 1);
        wn_encode_raw(encoder, value.text, strlen(value.text));
        wn_encode_raw(encoder, "\n", 1);
    }
}

/* Takes the text up to `separator` off the front, and the separator too. */
static winnow_slice take_until(wn_decoder *in, char separator) {
    const uint8_t *found = memchr(in->at, separator, wn_decoder_left(in));
    winnow_slice taken = wn_decode_raw(in, found ? (size_t)(found - in->at) : SIZE_MAX);
    wn_decode_raw(in, 1);
    return taken;
}

bool wn_options_recall(winnow_options *options, winnow_slice kept) {
    wn_decoder in = wn_decoder_over(kept);
    while (wn_decoder_left(&in) > 0) {
        const option *which = option_named(take_until(&in, '='));
        winnow_slice text = take_until(&in, '\n');
        if (!which || which->memory == FORGOTTEN || is_set(options, which))
            continue;
        uint64_t value;
        if (!parse_value(&which->range, text, &value))
            return false;
        assign(options, which, value);
    }
    return !in.failed;
}

void wn_options_change_filter(winnow_options *options, const winnow_options *changes) {
    for (const option *each = table; changes && each < TABLE_END; each++) {
        if (each->memory == KEPT_FILTER && is_set(changes, each))
            assign(options, each, value_of(changes, each));
    }
}

void wn_options_report(const winnow_options *options, winnow_report *report) {
    wn_report_row(report, "options");
    for (const option *each = table; each < TABLE_END; each++)
        wn_report_text(report, each->name,
                       format_value(&each->range, value_of(options, each)).text);
    if (options->config.order.name[0])
        wn_report_text(report, "comparator", options->config.order.name);
}

winnow_status winnow_options_describe(winnow_report **report) {
    if (!report)
        return wn_null_argument();
    *report = NULL;
    winnow_report *out = wn_report_new();
    for (const option *each = table; each < TABLE_END; each++) {
        wn_report_row(out, "option");
        wn_report_text(out, "name", each->name);
        wn_report_text(out, "default", format_value(&each->range, each->initial).text);
        wn_report_text(out, "values", describe_value(&each->range).text);
        wn_report_text(out, "help", each->help);
        wn_report_integer(out, "kept", each->memory != FORGOTTEN);
    }
    return wn_report_finish(out, report);
}

wn_filter_policy wn_options_filter_policy(const winnow_options *options) {
    const wn_order *order = &options->config.order;
    wn_filter_policy policy = {.allocation = (wn_allocation)options->filter_allocation,
                               .cap = options->filter_memory ? options->filter_memory : UINT64_MAX};
    if (wn_can_hash(order) && options->filter && options->filter_bits)
        policy.average = (wn_filter_recipe){
            .kind = (winnow_filter_kind)options->filter,
            .bits_per_key = (double)options->filter_bits / MILLION,
            /* In another order, the keys that share a prefix need not lie together. */
            .prefix = wn_is_bytewise(order) ? options->filter_prefix : 0,
        };
    if (wn_is_bytewise(order))
        policy.average.range_bits = (double)options->range_filter_bits / MILLION;
    return policy;
}

const char *wn_allocation_name(wn_allocation allocation) {
    return allocations[allocation];
}
