#include "options/options.h"

#include "base/parse.h"
#include "base/report.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Values as people write them, the same in every locale ---- */

typedef enum {
    TYPE_CHOICE,        /* the value is an index into `choices` */
    TYPE_WHOLE,         /* digits */
    TYPE_WHOLE_OR_AUTO, /* digits, or "auto" for UINT64_MAX */
    TYPE_SIZE,          /* bytes, or a number of KiB, MiB or GiB */
    TYPE_DECIMAL,       /* the value is in millionths */
} option_type;

enum {
    MILLION = 1000000
};

typedef struct {
    option_type type;
    uint64_t least, most;
    const char *const *choices; /* ends with NULL */
} option_range;

typedef struct {
    char text[128];
} option_text;

static const struct {
    const char *name;
    uint64_t bytes;
} units[] = {{"GiB", WN_GIB}, {"MiB", WN_MIB}, {"KiB", WN_KIB}, {"", 1}};

enum {
    UNIT_COUNT = sizeof units / sizeof *units
};

static bool parse_value(const option_range *range, winnow_slice text, uint64_t *value) {
    if (range->type == TYPE_CHOICE) {
        for (*value = 0; range->choices[*value]; ++*value) {
            if (wn_same_bytes(text, winnow_str(range->choices[*value])))
                return true;
        }
        return false;
    }
    if (range->type == TYPE_WHOLE_OR_AUTO && wn_same_bytes(text, winnow_str("auto"))) {
        *value = UINT64_MAX;
        return true;
    }
    uint64_t scale = range->type == TYPE_DECIMAL ? MILLION : 1;
    bool parsed = range->type == TYPE_SIZE ? wn_parse_size(text.data, text.size, value)
                                           : wn_parse_number(text.data, text.size, scale, value);
    return parsed && *value >= range->least && *value <= range->most && *value != UINT64_MAX;
}

static void append(option_text *out, const char *text) {
    size_t used = strlen(out->text);
    (void)snprintf(out->text + used, sizeof out->text - used, "%s", text);
}

static option_text format_value(const option_range *range, uint64_t value) {
    option_text out = {""};
    if (range->type == TYPE_CHOICE) {
        append(&out, range->choices[value]);
    } else if (value == UINT64_MAX) {
        append(&out, "auto");
    } else if (range->type == TYPE_DECIMAL) {
        int end = snprintf(out.text, sizeof out.text, "%" PRIu64 ".%06" PRIu64, value / MILLION,
                           value % MILLION);
        while (out.text[end - 1] == '0')
            end--;
        out.text[out.text[end - 1] == '.' ? end - 1 : end] = '\0';
    } else {
        size_t unit = range->type == TYPE_SIZE && value > 0 ? 0 : UNIT_COUNT - 1;
        while (value % units[unit].bytes != 0)
            unit++;
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / units[unit].bytes,
                       units[unit].name);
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
    option_text least = format_value(range, range->least);
    option_text most = format_value(range, range->most);
    append(&out, nouns[range->type]);
    append(&out, least.text);
    append(&out, " to ");
    append(&out, most.text);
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

enum {
    FORGOTTEN,
    KEPT,       /* the manifest remembers it */
    KEPT_FILTER /* likewise, and winnow_refilter can change it */
};

#define CHOICE(list)                                                                               \
    { TYPE_CHOICE, 0, 0, list }
#define RANGE(type, least, most)                                                                   \
    { type, least, most, NULL }

// clang-format off
static const struct {
    const char *name;
    option_range range;
    uint64_t initial;
    int memory;
    const char *help;
} table[WN_OPTION_COUNT] = {
    [WN_OPTION_CREATE] = {"create", CHOICE(booleans), true, FORGOTTEN,
        "create a missing database"},
    [WN_OPTION_ERROR_IF_EXISTS] = {"error_if_exists", CHOICE(booleans), false, FORGOTTEN,
        "refuse a database that is already there"},
    [WN_OPTION_READ_ONLY] = {"read_only", CHOICE(booleans), false, FORGOTTEN,
        "see the database as of the open, beside any writer, and change no file"},
    [WN_OPTION_IGNORE_COMPARATOR] = {"ignore_comparator", CHOICE(booleans), false, FORGOTTEN,
        "with read_only: open without the database's comparator, for reports and checkpoints"},
    [WN_OPTION_MEMTABLE_SIZE] = {"memtable_size", RANGE(TYPE_SIZE, 4 * WN_KIB, 64 * WN_GIB),
        64 * WN_MIB, KEPT, "memory that a memtable fills before it is flushed"},
    [WN_OPTION_TABLE_SIZE] = {"table_size", RANGE(TYPE_SIZE, 4 * WN_KIB, 64 * WN_GIB),
        64 * WN_MIB, KEPT, "file size at which a new table is begun"},
    [WN_OPTION_SIZE_RATIO] = {"size_ratio", RANGE(TYPE_WHOLE, 2, 100), 10, KEPT,
        "leveled: the size ratio between levels; tiered: how many runs merge at a time"},
    [WN_OPTION_LEVEL0_TRIGGER] = {"level0_trigger", RANGE(TYPE_WHOLE, 1, 100), 4, KEPT,
        "leveled: level 0 is merged when it has this many runs"},
    [WN_OPTION_CACHE_SIZE] = {"cache_size", RANGE(TYPE_SIZE, 0, 65536 * WN_GIB), 64 * WN_MIB,
        FORGOTTEN, "the cache of rows and blocks; 0 for none"},
    [WN_OPTION_COMPACTION] = {"compaction", CHOICE(styles), WN_LEVELED, KEPT,
        "how runs are merged; none: only on request"},
    [WN_OPTION_COMPRESSION] = {"compression", CHOICE(compressions), true, KEPT,
        "for the blocks of new tables"},
    [WN_OPTION_DIRECT_IO] = {"io", CHOICE(io_modes), false, FORGOTTEN,
        "direct: tables are read past the page cache"},
    [WN_OPTION_BACKGROUND_THREADS] = {"background_threads", RANGE(TYPE_WHOLE_OR_AUTO, 0, 1024),
        WN_AUTO, FORGOTTEN, "threads for flush and compaction; 0: inline"},
    [WN_OPTION_MAX_OPEN_FILES] = {"max_open_files", RANGE(TYPE_WHOLE_OR_AUTO, 16, INT32_MAX),
        WN_AUTO, FORGOTTEN, "descriptors that the handle may hold; auto: half the process limit"},
    [WN_OPTION_FILTER] = {"filter", CHOICE(filter_kinds), WINNOW_FILTER_BLOCKED, KEPT_FILTER,
        "the kind of filter on each table"},
    [WN_OPTION_FILTER_BITS] = {"filter_bits", RANGE(TYPE_DECIMAL, 0, (uint64_t)64 * MILLION),
        (uint64_t)10 * MILLION, KEPT_FILTER, "average bits per key over the database"},
    [WN_OPTION_FILTER_ALLOCATION] = {"filter_allocation", CHOICE(allocations), WN_BY_SIZE, KEPT_FILTER,
        "how those bits are shared out between tables"},
    [WN_OPTION_FILTER_MEMORY] = {"filter_memory", RANGE(TYPE_SIZE, 0, 65536 * WN_GIB), 0, KEPT_FILTER,
        "a cap on the bytes of all filters; 0 for none"},
    [WN_OPTION_FILTER_PREFIX] = {"filter_prefix", RANGE(TYPE_SIZE, 0, WINNOW_MAX_KEY_SIZE), 0, KEPT_FILTER,
        "filters also hold so many leading bytes of each key, for cursors; 0 for none"},
    [WN_OPTION_RANGE_FILTER_BITS] = {"range_filter_bits", RANGE(TYPE_DECIMAL, 0, (uint64_t)64 * MILLION),
        MILLION, KEPT_FILTER, "average bits per key for range filters, which spare seeks; 0 for none"},
};
// clang-format on

winnow_options wn_options_or_defaults(const winnow_options *options) {
    if (options)
        return *options;
    winnow_options defaults = {.fs = wn_posix_fs(), .clock = wn_unix_milliseconds};
    for (wn_option option = 0; option < WN_OPTION_COUNT; option++)
        defaults.of[option] = table[option].initial;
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

static wn_option option_named(winnow_slice name) {
    wn_option option = 0;
    while (option < WN_OPTION_COUNT && !wn_same_bytes(name, winnow_str(table[option].name)))
        option++;
    return option;
}

static winnow_status fail_unknown(const char *name) {
    char all[WN_MESSAGE_SIZE / 2] = "";
    wn_suggestion guess = {.typed = name};
    for (wn_option option = 0; option < WN_OPTION_COUNT; option++) {
        size_t used = strlen(all);
        (void)snprintf(all + used, sizeof all - used, "%s%s", used ? ", " : "", table[option].name);
        wn_suggestion_consider(&guess, table[option].name);
    }
    if (guess.best)
        return wn_fail(WINNOW_INVALID, "unknown option '%s'; did you mean '%s'?", name, guess.best);
    return wn_fail(WINNOW_INVALID, "unknown option '%.64s'; the options are %s", name, all);
}

winnow_status winnow_options_set(winnow_options *options, const char *name, const char *value) {
    if (!options || !name || !value)
        return wn_null_argument();
    wn_option option = option_named(winnow_str(name));
    if (option == WN_OPTION_COUNT)
        return fail_unknown(name);
    uint64_t parsed;
    if (!parse_value(&table[option].range, winnow_str(value), &parsed)) {
        option_text right = describe_value(&table[option].range);
        return wn_fail(WINNOW_INVALID, "option %s takes %s, not '%.64s'", name, right.text, value);
    }
    options->of[option] = parsed;
    options->is_set[option] = true;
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
    options->order = order;
    return WINNOW_OK;
}

winnow_status winnow_options_set_logger(winnow_options *options, winnow_logger *logger,
                                        void *context) {
    if (!options)
        return wn_null_argument();
    options->logger = (wn_logger){logger, context};
    return WINNOW_OK;
}

void wn_options_set_fs(winnow_options *options, wn_fs *fs) {
    options->fs = fs;
}

void wn_options_encode_kept(const winnow_options *options, wn_encoder *encoder) {
    for (wn_option option = 0; option < WN_OPTION_COUNT; option++) {
        if (table[option].memory == FORGOTTEN)
            continue;
        option_text value = format_value(&table[option].range, options->of[option]);
        wn_encode_raw(encoder, table[option].name, strlen(table[option].name));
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
        wn_option option = option_named(take_until(&in, '='));
        winnow_slice text = take_until(&in, '\n');
        if (option == WN_OPTION_COUNT || table[option].memory == FORGOTTEN ||
            options->is_set[option])
            continue;
        uint64_t value;
        if (!parse_value(&table[option].range, text, &value))
            return false;
        options->of[option] = value;
    }
    return !in.failed;
}

void wn_options_change_filter(winnow_options *options, const winnow_options *changes) {
    for (wn_option option = 0; changes && option < WN_OPTION_COUNT; option++) {
        if (table[option].memory == KEPT_FILTER && changes->is_set[option])
            options->of[option] = changes->of[option];
    }
}

void wn_options_report(const winnow_options *options, winnow_report *report) {
    wn_report_row(report, "options");
    for (wn_option option = 0; option < WN_OPTION_COUNT; option++) {
        option_text value = format_value(&table[option].range, options->of[option]);
        wn_report_text(report, table[option].name, value.text);
    }
    if (options->order.name[0])
        wn_report_text(report, "comparator", options->order.name);
}

winnow_status winnow_options_describe(winnow_report **report) {
    if (!report)
        return wn_null_argument();
    *report = NULL;
    winnow_report *out = wn_report_new();
    for (wn_option option = 0; option < WN_OPTION_COUNT; option++) {
        option_text initial = format_value(&table[option].range, table[option].initial);
        option_text values = describe_value(&table[option].range);
        wn_report_row(out, "option");
        wn_report_text(out, "name", table[option].name);
        wn_report_text(out, "default", initial.text);
        wn_report_text(out, "values", values.text);
        wn_report_text(out, "help", table[option].help);
        wn_report_integer(out, "kept", table[option].memory != FORGOTTEN);
    }
    return wn_report_finish(out, report);
}

wn_config wn_options_config(const winnow_options *options) {
    const uint64_t *of = options->of;
    return (wn_config){
        .fs = options->fs,
        .clock = options->clock,
        .logger = options->logger,
        .order = options->order,
        .create = of[WN_OPTION_CREATE],
        .error_if_exists = of[WN_OPTION_ERROR_IF_EXISTS],
        .read_only = of[WN_OPTION_READ_ONLY],
        .ignore_comparator = of[WN_OPTION_IGNORE_COMPARATOR],
        .compress = of[WN_OPTION_COMPRESSION],
        .direct_io = of[WN_OPTION_DIRECT_IO],
        .compaction = (wn_compaction_style)of[WN_OPTION_COMPACTION],
        .memtable_size = of[WN_OPTION_MEMTABLE_SIZE],
        .table_size = of[WN_OPTION_TABLE_SIZE],
        .size_ratio = of[WN_OPTION_SIZE_RATIO],
        .level0_trigger = of[WN_OPTION_LEVEL0_TRIGGER],
        .cache_size = of[WN_OPTION_CACHE_SIZE],
        .background_threads = of[WN_OPTION_BACKGROUND_THREADS],
        .max_open_files = of[WN_OPTION_MAX_OPEN_FILES],
    };
}

wn_filter_policy wn_options_filter_policy(const winnow_options *options) {
    const uint64_t *of = options->of;
    wn_filter_policy policy = {.allocation = (wn_allocation)of[WN_OPTION_FILTER_ALLOCATION],
                               .cap = of[WN_OPTION_FILTER_MEMORY] ? of[WN_OPTION_FILTER_MEMORY]
                                                                  : UINT64_MAX};
    if (wn_can_hash(&options->order) && of[WN_OPTION_FILTER] && of[WN_OPTION_FILTER_BITS])
        policy.average = (wn_filter_recipe){
            .kind = (winnow_filter_kind)of[WN_OPTION_FILTER],
            .bits_per_key = (double)of[WN_OPTION_FILTER_BITS] / MILLION,
            /* In another order, the keys that share a prefix need not lie together. */
            .prefix = wn_is_bytewise(&options->order) ? of[WN_OPTION_FILTER_PREFIX] : 0,
        };
    if (wn_is_bytewise(&options->order))
        policy.average.range_bits = (double)of[WN_OPTION_RANGE_FILTER_BITS] / MILLION;
    return policy;
}

const char *wn_allocation_name(wn_allocation allocation) {
    return allocations[allocation];
}
