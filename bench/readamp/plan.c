/* Turns flags into a plan. A flag that would be ignored is refused instead. */
#include "readamp/plan.h"

#include "common/parse.h"
#include "readamp/handle.h"
#include "support/options.h"
#include "support/result.h"
#include "workload/requests.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_KEYS = 500000,
    DEFAULT_MEMTABLE_SIZE = 256 << 10,
    DEFAULT_MOMENTS = 24, /* the usual periods of level 0 divide it */
    WARMED_MOMENTS = 8,   /* each needs a warm-up of its own */
    TABLES_PER_MEMTABLE = 2,
    LEAST_TABLE_SIZE = 64 << 10, /* a smaller table's filter loses much to rounding */
    MEMTABLE_SLACK = 8 << 10,
    YARDSTICK_KEYS = 3000000,
    YARDSTICK_SIZE = 1 << 20,
    YARDSTICK_LOOKUPS = 2400000,
    USUAL_BITS = 10,
    MAX_LOOKUPS = 100000000,
    MAX_ROWS_PER_TREE = 4096
};

const flag plan_flags[] = {
    {"yardstick", NULL, NULL, "The standard comparison; other flags change its parts"},
    {"db", "DIR", NULL, "Measure an existing database, and leave it unchanged"},
    {"runs", "N,...", NULL, "Build one tree of exactly N overlapping runs for each N"},
    {"moments", "N", NULL, "Load anew for each filter, and measure it as maintained, N times"},
    {"engines", "NAME,...", "winnow", "Any of winnow, leveldb, rocksdb"},
    {"keys", "N", NULL, "How many keys to generate (default 500000)"},
    {"key-format", "FORMAT", "random", "Generated keys: random, decimal or big-endian"},

    {"lookups", "N", "200000", "Lookups for each row, shared among the moments"},
    {"lookups-from", "FILE", NULL, "Look up a file's keys, instead of drawing them"},
    {"absent", "PERCENT,...", "50", "Shares of the lookups that are for absent keys"},
    {"distribution", "NAME", "uniform", "Or zipfian, or hot-range (90% in 10% of the keys)"},
    {"hot-at", "PERCENT,...", "20", "Where the hot range starts; a list moves it"},
    {"warm-up", "N", NULL, "Uncounted lookups first (with a cache or by_reads, as many again)"},

    {"filter", "KIND,...", "blocked", "Filter kinds to compare"},
    {"bits", "BITS,...", "4,8,10,16", "Bits per key to compare"},
    {"allocation", "NAME,...", "uniform,by_size", "Any of uniform, by_size, by_reads"},
    {"cache", "SIZE,...", "0", "Sizes to compare for the cache of rows and blocks"},
    {0}};

const char *const OPTIONS_FOR_OPENING[] = {"create", "error_if_exists", "read_only",
                                           "ignore_comparator", NULL};

const filter_choice NO_FILTER = {.origin = FILTERS_OFF, .kind = "none"};

static const char *const KINDS[] = {"classic",  "blocked", "split_block", "cuckoo",
                                    "quotient", "fuse",    "ribbon",      NULL};
static const char *const ALLOCATIONS[] = {"uniform", "by_size", "by_reads", NULL};
static const char *const DISTRIBUTIONS[] = {"uniform", "zipfian", "hot-range", NULL};

bool learns_from_reads(const filter_choice *filter) {
    return filter->origin != FILTERS_OFF && filter->origin != FILTERS_STORED &&
           strcmp(filter->allocation, "by_reads") == 0;
}

/* ---- Flags that do not go together ---- */

static void refuse_beside(const invocation *call, const char *name, const char *const *others) {
    for (; flag_given(call, name) && *others; others++)
        if (flag_given(call, *others))
            die("--%s cannot go with --%s", *others, name);
}

static void refuse_options(const invocation *call, const char *const *names, const char *why) {
    for (; *names; names++)
        if (option_text(call, *names))
            die("-o %s %s", *names, why);
}

static void refuse_conflicts(const invocation *call) {
    refuse_beside(call, "db",
                  NAMES("yardstick", "runs", "moments", "engines", "keys", "keys-from",
                        "key-format", "key-size", "value-size"));
    if (!flag_given(call, "lookups-from")) {
        refuse_beside(call, "db", NAMES("dir"));
        refuse_flags(call, trace_flags, "--lookups-from");
        if (!flag_given(call, "keys-from"))
            refuse_flags(call, input_flags, "--keys-from or --lookups-from");
    }
    refuse_beside(call, "lookups-from",
                  NAMES("yardstick", "moments", "lookups", "absent", "distribution", "hot-at"));
    refuse_beside(call, "runs", NAMES("yardstick", "moments"));
    refuse_options(call, OPTIONS_FOR_OPENING,
                   "is not for readamp, which opens each tree as it needs to");
    if (flag_given(call, "db"))
        refuse_options(call,
                       NAMES("memtable_size", "table_size", "size_ratio", "level0_trigger",
                             "compaction", "compression"),
                       "shapes a new tree, and cannot go with --db");
    if (flag_given(call, "runs"))
        refuse_options(call, NAMES("memtable_size", "compaction"),
                       "cannot go with --runs, which sets it");
}

/* The value of the -o option that stands in for a list flag, or NULL. */
static const char *option_for(const invocation *call, const char *name, const char *option) {
    const char *value = option_text(call, option);
    if (value && flag_given(call, name))
        die("give --%s or -o %s, not both", name, option);
    return value;
}

/* ---- What to compare ---- */

static size_t read_names(const plan *made, const char *name, const char *option,
                         const char *const *known, const char *const *yardstick,
                         const char *chosen[MAX_LIST]) {
    size_t count = 0;
    chosen[0] = option_for(made->call, name, option);
    if (chosen[0])
        return 1;
    if (made->yardstick && !flag_given(made->call, name)) {
        for (; yardstick[count]; count++)
            chosen[count] = yardstick[count];
        return count;
    }
    size_t indexes[MAX_LIST];
    count = flag_choices(made->call, name, known, indexes);
    for (size_t i = 0; i < count; i++)
        chosen[i] = known[indexes[i]];
    return count;
}

static size_t read_bits(const plan *made, double bits[MAX_LIST]) {
    const char *option = option_for(made->call, "bits", "filter_bits");
    bits[0] = USUAL_BITS;
    if (option && !parse_real(option, &bits[0]))
        die("-o filter_bits=%s is not a number", option);
    if (option || (made->yardstick && !flag_given(made->call, "bits")))
        return 1;
    return flag_reals(made->call, "bits", 0, 64, bits);
}

static void read_filters(plan *made) {
    const char *kinds[MAX_LIST];
    const char *allocations[MAX_LIST];
    double bits[MAX_LIST];
    const size_t kind_count =
        read_names(made, "filter", "filter", KINDS, NAMES("blocked", "ribbon"), kinds);
    const size_t allocation_count = read_names(made, "allocation", "filter_allocation", ALLOCATIONS,
                                               NAMES("by_size"), allocations);
    const size_t bits_count = read_bits(made, bits);
    if (option_text(made->call, "filter") && strcmp(kinds[0], "none") == 0)
        die("-o filter=none leaves nothing to compare: every run has a row without filters");

    made->filter_count = kind_count * allocation_count * bits_count;
    made->filters = must(calloc(made->filter_count + 1, sizeof *made->filters));
    for (size_t i = 0; i < made->filter_count; i++)
        made->filters[i] =
            (filter_choice){made->maintained ? FILTERS_MAINTAINED : FILTERS_REBUILT,
                            kinds[i / bits_count / allocation_count],
                            allocations[i / bits_count % allocation_count], bits[i % bits_count]};
    made->featured_bits = bits[0];
    for (size_t i = 1; i < bits_count; i++)
        if (fabs(bits[i] - USUAL_BITS) < fabs(made->featured_bits - USUAL_BITS))
            made->featured_bits = bits[i];
}

static void read_cache_sizes(plan *made) {
    made->cache_count = flag_sizes(made->call, "cache", 0, (uint64_t)1 << 40, made->cache_sizes);
    if (option_for(made->call, "cache", "cache_size"))
        made->cache_sizes[0] = option_number(made->call, "cache_size");
}

/* ---- The trees ---- */

static void read_engines(plan *made) {
    static const char *const names[] = {"winnow", "leveldb", "rocksdb", NULL};
    size_t indexes[MAX_LIST];
    const size_t count = flag_choices(made->call, "engines", names, indexes);
    for (size_t i = 0; i < count; i++) {
        char why[512];
        if (indexes[i] == 0)
            made->with_winnow = true;
        else if (!(made->peers[made->peer_count++] =
                       engine_load(names[indexes[i]], why, sizeof why)))
            die("%s", why);
    }
    const char *compaction = option_text(made->call, "compaction");
    if (made->peer_count > 0 &&
        (flag_given(made->call, "runs") || (compaction && strcmp(compaction, "none") == 0)))
        die("the peers always compact, so --runs and -o compaction=none are for winnow alone");
}

static void read_trees(plan *made) {
    const invocation *call = made->call;
    const char *io = option_text(call, "io");
    made->direct_io = io && strcmp(io, "direct") == 0;
    made->maintained = made->yardstick || flag_given(call, "moments");
    made->run_count = flag_given(call, "runs") ? flag_counts(call, "runs", 1, 1000, made->runs) : 1;
    read_engines(made);
}

static void read_keys(plan *made) {
    made->keys = key_set_from_flags(made->call, made->yardstick ? YARDSTICK_KEYS : DEFAULT_KEYS,
                                    made->trace.count == 0);
    const uint64_t count = made->keys.stored_count;
    for (size_t i = 0; i < made->run_count; i++)
        if (made->runs[i] > count)
            die("%" PRIu64 " keys cannot make %" PRIu64 " runs", count, made->runs[i]);
}

/* ---- The lookups ---- */

static bool needs_warm_up(const plan *made) {
    bool needed = false;
    for (size_t i = 0; i < made->cache_count; i++)
        needed = needed || made->cache_sizes[i] > 0;
    for (size_t i = 0; i < made->filter_count; i++)
        needed = needed || learns_from_reads(&made->filters[i]);
    return needed;
}

static size_t read_warm_up(const plan *made, size_t usual) {
    if (flag_given(made->call, "warm-up"))
        return flag_count(made->call, "warm-up", 0, MAX_LOOKUPS);
    return needs_warm_up(made) ? usual : 0;
}

/* The start of the file is the warm-up, so that by_reads never learns from what it is judged on. */
static void read_trace(plan *made) {
    const char *path = flag_text(made->call, "lookups-from");
    made->trace = recording_read(path, made->call);
    made->warm_up = read_warm_up(made, made->trace.count / 2);
    if (made->warm_up >= made->trace.count)
        die("--warm-up %zu leaves none of the %zu lookups in %s", made->warm_up, made->trace.count,
            path);
    made->lookups = made->trace.count - made->warm_up;
}

static void read_lookups(plan *made) {
    const invocation *call = made->call;
    made->absent_count = flag_reals(call, "absent", 0, 100, made->absent_percents);
    if (made->yardstick && !flag_given(call, "absent"))
        made->absent_percents[0] = 100;
    made->distribution = (lookup_distribution)flag_choice(call, "distribution", DISTRIBUTIONS);
    if (flag_given(call, "hot-at") && made->distribution != LOOKUPS_HOT_RANGE)
        die("--hot-at needs --distribution hot-range");
    made->hot_at_count =
        flag_reals(call, "hot-at", 0, 100 - HOT_RANGE_PERCENT, made->hot_at_percents);
    made->lookups = flag_count(call, "lookups", 1, MAX_LOOKUPS);
    made->warm_up = read_warm_up(made, made->lookups);
    if (made->yardstick && !flag_given(call, "lookups"))
        made->lookups = YARDSTICK_LOOKUPS;
    if (flag_given(call, "lookups-from"))
        read_trace(made);
}

/* ---- The load, and the moments at which it is measured ---- */

/* The memtable does not grow with the data, so more keys make a deeper tree. */
static void read_shape(plan *made) {
    load_shape *shape = &made->shape;
    *shape = load_shape_from_options(made->call);
    if (!option_text(made->call, "memtable_size"))
        shape->memtable_size = made->yardstick ? YARDSTICK_SIZE : DEFAULT_MEMTABLE_SIZE;
    if (!option_text(made->call, "table_size"))
        shape->table_size = shape->memtable_size;
    shape->flushes =
        flushes_for(made->keys.stored_count, made->keys.mean_key_size + made->keys.value_size,
                    shape->memtable_size);
}

/* A tree that never compacts has no cycle, and a file's lookups are for the complete data. */
static size_t moments_wanted(const plan *made) {
    if (flag_given(made->call, "moments"))
        return flag_count(made->call, "moments", 1, MAX_MOMENTS);
    if (made->runs[0] > 0 || made->trace.count > 0 || strcmp(made->shape.compaction, "none") == 0)
        return 1;
    return made->warm_up > 0 ? WARMED_MOMENTS : DEFAULT_MOMENTS;
}

static void read_load(plan *made) {
    read_keys(made);
    read_shape(made);
    const size_t wanted = moments_wanted(made);
    made->moments = cycle_moments(&made->shape, wanted < made->lookups ? wanted : made->lookups,
                                  made->seed, made->moment_flushes);
}

void plan_init(plan *made, const invocation *call) {
    *made = (plan){.call = call,
                   .progress_prefix = "",
                   .moments = 1,
                   .seed = seed_of(call),
                   .yardstick = flag_given(call, "yardstick"),
                   .db = flag_text(call, "db")};
    refuse_conflicts(call);
    read_trees(made);
    read_filters(made);
    read_cache_sizes(made);
    read_lookups(made);
    if (made->filter_count * made->cache_count * made->absent_count * made->hot_at_count >
        MAX_ROWS_PER_TREE)
        die("these lists make more than %d rows for one tree", MAX_ROWS_PER_TREE);
    if (!made->db)
        read_load(made);
}

void plan_deinit(plan *made) {
    key_set_deinit(&made->keys);
    recording_deinit(&made->trace);
    free(made->filters);
}

/* ---- What follows from a plan ---- */

load_shape plan_load_shape(const plan *made, uint64_t runs) {
    load_shape shape = made->shape;
    if (runs == 0)
        return shape;
    /* Twice the room that a run needs, so that the engine never flushes sooner. */
    const key_set *keys = &made->keys;
    shape.memtable_size = 2 * key_set_memtable_bytes(keys, keys->stored_count / runs + 1) +
                          4 * keys->longest_key_size + MEMTABLE_SLACK;
    shape.flushes = runs;
    shape.compaction = "none";
    if (!option_text(made->call, "table_size"))
        shape.table_size =
            (uint64_t)fmax((double)shape.memtable_size / TABLES_PER_MEMTABLE, LEAST_TABLE_SIZE);
    return shape;
}

void plan_describe(const plan *made, json_t *result) {
    json_t *workload = add_object(result, "workload");
    if (made->db)
        set_text(workload, "source", made->db);
    else
        key_set_describe(&made->keys, workload);
    set_count(workload, "lookups", made->lookups);
    set_count(workload, "warm_up", made->warm_up);
    set_text(workload, "distribution",
             made->trace.count > 0 ? "file" : DISTRIBUTIONS[made->distribution]);
    if (made->trace.count > 0)
        set_text(workload, "lookups_from", flag_text(made->call, "lookups-from"));
    set_count(workload, "moments", made->moments);
    if (made->moments > 1)
        set_count(workload, "cycle_from_keys", made->keys.stored_count / made->shape.size_ratio);
    set_text(workload, "io", made->direct_io ? "direct" : "buffered");
}
