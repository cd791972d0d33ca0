/* At each moment of a load, the same seeks are made without filters, and with those that the engine
 * has kept up. There is no cache, and every key that a cursor gives is checked. */
#include "readamp/seeks.h"

#include "common/escape.h"
#include "common/progress.h"
#include "readamp/handle.h"
#include "readamp/loading.h"
#include "support/kernel_io.h"
#include "support/random.h"
#include "support/result.h"
#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const flag seek_flags[] = {
    {"seeks", "N", NULL, "Also count the reads of N seeks, short scans and empty ranges"},
    {"range-bits", "BITS,...", "1,10", "Sizes of range filter that --seeks compares"},
    {"range-prefix", "BYTES", "8", "An empty range is the keys that start as an absent one does"},
    {0}};

typedef enum {
    SEEK,
    SHORT_SCAN,
    EMPTY_RANGE,
    OPERATIONS
} operation;

enum {
    SHORT_SCAN_STEPS = 10,
    SHOWN_KEY_BYTES = 60,
    PEER_BITS = 10
};

seek_plan seek_plan_of(const plan *made) {
    const invocation *call = made->call;
    if (!flag_given(call, "seeks")) {
        if (flag_given(call, "range-bits") || flag_given(call, "range-prefix"))
            die("--range-bits and --range-prefix need --seeks");
        return (seek_plan){0};
    }
    if (made->db || made->trace.count > 0 || flag_given(call, "runs"))
        die("--seeks cannot go with --db, --lookups-from or --runs");
    if (option_text(call, "range_filter_bits"))
        die("with --seeks, give --range-bits in place of -o range_filter_bits");
    seek_plan seeks = {.count = flag_count(call, "seeks", made->moments, 100000000),
                       .prefix = flag_size(call, "range-prefix", 1, MAX_GENERATED_KEY_SIZE)};
    seeks.bits_count = flag_reals(call, "range-bits", 0, 64, seeks.bits);
    return seeks;
}

/* ---- One cursor ---- */

typedef struct {
    const loading *load;
    winnow_slice from;
    const winnow_slice *to;
    uint64_t next;   /* the index of the key that must come next */
    unsigned wanted; /* more entries */
} walk;

static uint64_t next_loaded(const loading *load, uint64_t index) {
    while (index < load->made->keys.stored_count && !load->loaded[index])
        index++;
    return index;
}

static uint64_t first_loaded_from(const loading *load, winnow_slice key) {
    uint64_t low = 0;
    for (uint64_t high = load->made->keys.stored_count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        key_room room;
        if (compare_keys(key_set_stored(&load->made->keys, middle, &room), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return next_loaded(load, low);
}

static bool expects_key(const walk *state, key_room *room, winnow_slice *key) {
    const key_set *keys = &state->load->made->keys;
    if (state->next == keys->stored_count)
        return false;
    *key = key_set_stored(keys, state->next, room);
    return !state->to || compare_keys(*key, *state->to) < 0;
}

static _Noreturn void die_of_wrong_walk(const walk *state) {
    die("%s gave the wrong keys after a seek to %s", state->load->under_test->engine,
        escaped(state->from, SHOWN_KEY_BYTES));
}

static bool visit(void *context, winnow_slice key, winnow_slice value) {
    (void)value;
    walk *state = context;
    key_room room;
    winnow_slice expected;
    if (state->to && compare_keys(key, *state->to) >= 0)
        return false;
    if (!expects_key(state, &room, &expected) || compare_keys(key, expected) != 0)
        die_of_wrong_walk(state);
    state->next = next_loaded(state->load, state->next + 1);
    return --state->wanted > 0;
}

/* The first key after all those with the prefix; empty if there is none. */
static winnow_slice end_of_prefix(winnow_slice prefix, key_room *room) {
    unsigned char *bytes = memcpy(room->bytes, prefix.data, prefix.size);
    size_t size = prefix.size;
    while (size > 0 && ++bytes[size - 1] == 0)
        size--;
    return (winnow_slice){bytes, size};
}

/* Returns false, having done nothing, for a range that is not empty. */
static bool operate(const loading *load, operation kind, winnow_slice absent, size_t prefix) {
    walk state = {load, absent, .wanted = kind == SHORT_SCAN ? 1 + SHORT_SCAN_STEPS : 1};
    key_room end_room;
    winnow_slice end;
    if (kind == EMPTY_RANGE) {
        state.from.size = absent.size < prefix ? absent.size : prefix;
        end = end_of_prefix(state.from, &end_room);
        state.to = &end;
    }
    state.next = first_loaded_from(load, state.from);
    key_room room;
    winnow_slice key;
    if (kind == EMPTY_RANGE && (end.size == 0 || expects_key(&state, &room, &key)))
        return false;
    load->under_test->scan(load->under_test, state.from, state.to, visit, &state);
    if (state.wanted > 0 && expects_key(&state, &room, &key))
        die_of_wrong_walk(&state);
    return true;
}

/* ---- One tree ---- */

/* Over all the moments. */
typedef struct {
    uint64_t operations, reads;
    double kernel_reads; /* NAN if the kernel keeps no count */
    double least, most;  /* reads for each operation, at any one moment */
} seek_tally;

static void replay(seek_tally *sums, const loading *load, operation kind, const lookup_list *starts,
                   size_t prefix) {
    tree *under_test = load->under_test;
    uint64_t operations = 0;
    const counters before = under_test->count(under_test);
    const kernel_io start = kernel_io_now();
    for (size_t i = 0; i < starts->count; i++)
        operations += operate(load, kind, starts->items[i].key, prefix);
    const kernel_io spent = kernel_io_since(&start);
    const uint64_t reads =
        under_test->count(under_test).of[COUNT_FILE_READS] - before.of[COUNT_FILE_READS];
    if (operations == 0)
        return;
    const double each = (double)reads / (double)operations;
    sums->least = sums->operations > 0 ? fmin(sums->least, each) : each;
    sums->most = fmax(sums->most, each);
    sums->operations += operations;
    sums->reads += reads;
    sums->kernel_reads += spent.available ? (double)spent.read_calls : NAN;
}

static void add_figures(json_t *row, const seek_tally *with, const seek_tally *without) {
    set_count(row, "operations", with->operations);
    if (with->operations == 0)
        return;
    set_count(row, "file_reads", with->reads);
    if (isfinite(with->kernel_reads))
        set_count(row, "kernel_reads", (uint64_t)with->kernel_reads);
    set_real(row, "reads_per_operation", (double)with->reads / (double)with->operations);
    set_real(row, "reads_per_operation_min", with->least);
    set_real(row, "reads_per_operation_max", with->most);
    set_real(row, "reads_per_operation_unfiltered",
             (double)without->reads / (double)without->operations);
    json_object_set_new(row, "reads_avoided",
                        must(json_integer((json_int_t)without->reads - (json_int_t)with->reads)));
    set_real(row, "reads_avoided_percent",
             100 - 100 * (double)with->reads / (double)without->reads);
}

/* The absent keys of a random set keep their distance from the stored ones, which would flatter a
 * range filter. So there the seeks start anywhere. */
static lookup_list draw_starts(const key_set *keys, size_t count, uint64_t moment) {
    lookup_list starts = lookups_draw(
        keys, &(lookup_recipe){.count = count, .absent_percent = 100, .stream = moment});
    random_source source = random_start(keys->seed + 1, STREAM_LOOKUPS + moment);
    for (size_t i = 0; keys->format == KEYS_RANDOM && i < count * keys->mean_key_size; i++)
        starts.bytes[i] = (char)random_next(&source);
    return starts;
}

/* Closes the tree. `filter` and `bits` are for the rows. */
static void measure_tree(const plan *made, const seek_plan *seeks, tree *under_test,
                         const char *filter, double bits, json_t *rows) {
    static const filter_choice kept_up = {.origin = FILTERS_MAINTAINED};
    static const char *const names[OPERATIONS] = {"seek", "short_scan", "empty_range"};
    seek_tally sums[2][OPERATIONS] = {0};
    double filter_bytes = 0;
    double keys = 0;
    loading load = loading_begin(made, under_test, made->shape.flushes);
    for (size_t moment = 0; moment < made->moments; moment++) {
        while (loading_step(&load, moment))
            progress_show("seeks", load.flushed, load.flushes);
        lookup_list starts = draw_starts(&made->keys, seeks->count / made->moments, moment);
        for (size_t filtered = 0; filtered < 2; filtered++) {
            under_test->begin_sitting(under_test, filtered ? &kept_up : &NO_FILTER, 0);
            for (operation kind = SEEK; kind < OPERATIONS; kind++)
                replay(&sums[filtered][kind], &load, kind, &starts, seeks->prefix);
            filter_bytes += filtered ? under_test->facts(under_test).range_filter_bytes : 0;
            under_test->end_sitting(under_test);
        }
        keys += (double)load.written;
        lookups_deinit(&starts);
    }
    for (operation kind = SEEK; kind < OPERATIONS; kind++) {
        json_t *row = add_row(rows);
        set_text(row, "operation", names[kind]);
        set_text(row, "engine", under_test->engine);
        set_text(row, "filter", filter);
        set_real(row, "bits", bits);
        set_real(row, "bits_per_key", 8 * filter_bytes / keys);
        add_figures(row, &sums[1][kind], &sums[0][kind]);
    }
    under_test->close(under_test);
    free(load.loaded);
}

void seeks_measure(const plan *made, const seek_plan *seeks, json_t *result) {
    static const char name[] = "seeks";
    const scratch_path dir = scratch_path_of(name);
    json_t *rows = add_table(result, "seeks");
    set_count(json_object_get(result, "workload"), "range_prefix", seeks->prefix);
    plan variant = *made;
    for (size_t i = 0; made->with_winnow && i < seeks->bits_count; i++) {
        char bits[32];
        snprintf(bits, sizeof bits, "%.6f", seeks->bits[i]);
        variant.range_filter_bits = bits;
        measure_tree(made, seeks,
                     winnow_tree_create(&variant, dir.text, made->shape, made->filters), "range",
                     seeks->bits[i], rows);
        variant.range_filter_bits = NULL;
        scratch_remove(name);
    }
    variant.filtered_prefix = seeks->prefix;
    for (size_t i = 0; i < made->peer_count; i++) {
        const engine *peer = made->peers[i];
        const filter_choice bloom = {FILTERS_MAINTAINED, "bloom", "uniform", PEER_BITS};
        measure_tree(made, seeks, peer_tree_create(peer, &variant, dir.text, made->shape, &bloom),
                     peer->scan_range ? "prefix" : "none", peer->scan_range ? PEER_BITS : NAN,
                     rows);
        scratch_remove(name);
    }
}
