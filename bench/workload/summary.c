/* Each trial becomes a row of figures. A result row holds the median of each. */
#include "workload/summary.h"

#include "support/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct summary {
    const stage *stages;
    const char *const *engine_names;
    size_t stage_count, engine_count;
    json_t *engines; /* a row for each */
    json_t *trials;  /* a table for each stage and engine */
};

summary *summary_new(const stage *stages, size_t stage_count, const char *const *engine_names,
                     size_t engine_count) {
    summary *figures = must(malloc(sizeof *figures));
    *figures = (summary){stages,       engine_names,       stage_count,
                         engine_count, must(json_array()), must(json_array())};
    for (size_t i = 0; i < engine_count; i++) {
        set_text(add_row(figures->engines), "engine", engine_names[i]);
    }
    for (size_t i = 0; i < stage_count * engine_count; i++) {
        json_array_append_new(figures->trials, must(json_array()));
    }
    return figures;
}

void summary_free(summary *figures) {
    json_decref(figures->engines);
    json_decref(figures->trials);
    free(figures);
}

static json_t *trials_of(const summary *figures, size_t stage_index, size_t engine_index) {
    return json_array_get(figures->trials, stage_index * figures->engine_count + engine_index);
}

static void set_latencies(json_t *row, const histogram *latency) {
    if (latency->count > 0) {
        set_real(row, "p50_us", (double)histogram_percentile(latency, 0.5) / 1e3);
        set_real(row, "p99_us", (double)histogram_percentile(latency, 0.99) / 1e3);
        set_real(row, "p999_us", (double)histogram_percentile(latency, 0.999) / 1e3);
        set_real(row, "max_us", (double)latency->max / 1e3);
    }
}

static void set_trial(json_t *row, const stage *work, const measurement *trial) {
    const tally *done = &trial->done;
    const double seconds = trial->work_seconds + (work->until_settled ? trial->settle_seconds : 0);
    set_count(row, "operations", done->operations);
    set_count(row, "gets", done->gets);
    set_count(row, "found", done->found);
    set_count(row, "writes", done->writes);
    set_real(row, "seconds", seconds);
    set_real(row, "ops_per_second", (double)done->operations / seconds);
    set_latencies(row, &done->latency);
    if (!done->reads_uncounted) {
        set_real(row, "reads_per_op", (double)done->file_reads / (double)done->operations);
    }
    if (done->writes > 0) {
        set_real(row, "settle_seconds", trial->settle_seconds);
    }
    if (done->writes > 0 && trial->bytes_written > 0) {
        set_count(row, "bytes_written", trial->bytes_written);
        set_real(row, "write_amplification",
                 (double)trial->bytes_written / (double)done->user_bytes);
    }
    set_count(row, "disk_bytes", trial->disk_bytes);
    set_real(row, "space_amplification", (double)trial->disk_bytes / (double)trial->live_bytes);
    set_count(row, "peak_memory_bytes", trial->peak_memory_bytes);
    set_real(row, "open_seconds", trial->open_seconds);
    set_count(row, "runs", trial->runs);
    set_count(row, "tables", trial->tables);
}

void summary_add(summary *figures, size_t stage_index, size_t engine_index,
                 const measurement *trial) {
    json_t *about = json_array_get(figures->engines, engine_index);
    set_text(about, "version", trial->version);
    set_text(about, "settings", trial->settings);
    set_trial(add_row(trials_of(figures, stage_index, engine_index)), &figures->stages[stage_index],
              trial);
}

typedef struct {
    double least, median, most;
} range;

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Over the trials that have the figure; the first does. */
static range range_of(const json_t *trials, const char *name) {
    double values[MAX_REPEATS] = {number_in(json_array_get(trials, 0), name)};
    size_t count = 1;
    for (size_t i = 1; i < json_array_size(trials); i++) {
        values[count] = number_in(json_array_get(trials, i), name);
        count += isnan(values[count]) ? 0 : 1;
    }
    qsort(values, count, sizeof *values, ascending);
    return (range){values[0], (values[(count - 1) / 2] + values[count / 2]) / 2, values[count - 1]};
}

/* A limit on latency or memory must hold in every trial, so those two are the worst seen. */
static void set_medians(json_t *row, const json_t *trials) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_array_get(trials, 0), name, value) {
        const range seen = range_of(trials, name);
        const bool worst = strcmp(name, "max_us") == 0 || strcmp(name, "peak_memory_bytes") == 0;
        const double figure = worst ? seen.most : seen.median;
        if (json_is_integer(value)) {
            set_count(row, name, (uint64_t)figure);
        } else {
            set_real(row, name, figure);
        }
        if (strcmp(name, "ops_per_second") == 0) {
            set_real(row, "ops_per_second_min", seen.least);
            set_real(row, "ops_per_second_max", seen.most);
            set_real(row, "spread",
                     json_array_size(trials) > 1 ? (seen.most - seen.least) / seen.median : NAN);
        }
    }
}

/* The median speed, or NAN for an engine that did not run. */
static double speed_of(const summary *figures, size_t stage_index, const char *engine_name) {
    for (size_t i = 0; i < figures->engine_count; i++) {
        if (strcmp(figures->engine_names[i], engine_name) == 0) {
            return range_of(trials_of(figures, stage_index, i), "ops_per_second").median;
        }
    }
    return NAN;
}

/* The speed of the stage that does the same with single gets, or NAN. */
static double single_get_speed(const summary *figures, const stage *work, const char *engine_name) {
    for (size_t i = 0; work->compared_with != NULL && i < figures->stage_count; i++) {
        const stage *other = &figures->stages[i];
        const size_t length = strlen(work->compared_with);
        if (other->threads == work->threads &&
            strncmp(other->label, work->compared_with, length) == 0) {
            return speed_of(figures, i, engine_name);
        }
    }
    return NAN;
}

static void add_result(const summary *figures, size_t stage_index, size_t engine_index,
                       json_t *results) {
    const stage *work = &figures->stages[stage_index];
    const char *engine_name = figures->engine_names[engine_index];
    const json_t *trials = trials_of(figures, stage_index, engine_index);
    json_t *row = add_row(results);
    set_text(row, "workload", work->label);
    set_text(row, "engine", engine_name);
    set_count(row, "threads", work->threads);
    set_count(row, "repeats", json_array_size(trials));
    set_medians(row, trials);
    set_real(row, "over_single_gets",
             number_in(row, "ops_per_second") / single_get_speed(figures, work, engine_name));
}

static void add_ratios(const summary *figures, size_t stage_index, json_t *ratios) {
    const double winnow = speed_of(figures, stage_index, "winnow");
    if (isnan(winnow) || figures->engine_count == 1) {
        return;
    }
    const double leveldb = speed_of(figures, stage_index, "leveldb");
    const double rocksdb = speed_of(figures, stage_index, "rocksdb");
    const double best = fmax(leveldb, rocksdb);
    json_t *row = add_row(ratios);
    set_text(row, "workload", figures->stages[stage_index].label);
    if (!isnan(best)) {
        set_text(row, "best_peer", best == leveldb ? "leveldb" : "rocksdb");
    }
    set_real(row, "ratio", winnow / best);
    set_real(row, "over_leveldb", winnow / leveldb);
    set_real(row, "over_rocksdb", winnow / rocksdb);
    set_real(row, "over_lmdb", winnow / speed_of(figures, stage_index, "lmdb"));
}

void summary_write(const summary *figures, json_t *result) {
    json_object_set(result, "engines", figures->engines);
    json_t *results = add_table(result, "results");
    json_t *ratios = add_table(result, "ratios");
    for (size_t at = 0; at < figures->stage_count; at++) {
        if (figures->stages[at].preparation) {
            continue;
        }
        for (size_t i = 0; i < figures->engine_count; i++) {
            add_result(figures, at, i, results);
        }
        add_ratios(figures, at, ratios);
    }
}
