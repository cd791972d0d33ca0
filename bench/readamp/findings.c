/* The notes and the summary. Each says only what the rows show. */
#include "readamp/findings.h"

#include "model/model.h"
#include "support/notes.h"
#include "support/result.h"

#include <math.h>
#include <string.h>

double sum_of_rows(const json_t *result, const char *name) {
    const json_t *rows = json_object_get(result, "rows");
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += number_in(json_array_get(rows, i), name);
    return sum;
}

static void note_kernel_count(json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    size_t compared = 0;
    size_t differing = 0;
    bool mapped = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_in(row, "engine"), "leveldb") == 0) {
            mapped = true;
        } else if (json_object_get(row, "kernel_reads")) {
            compared++;
            differing += number_in(row, "kernel_reads") != number_in(row, "file_reads");
        }
    }
    if (differing > 0)
        add_note(result,
                 "In %zu of %zu rows the kernel's count of reads differs from the engine's.",
                 differing, compared);
    else if (compared > 0)
        add_note(result, "The kernel's count of reads equals the engine's in every row compared.");
    if (mapped)
        add_note(result, "LevelDB reads through mapped files, which the kernel does not count.");
}

static void note_where_reads_went(json_t *result, file_system under_tree) {
    const bool direct = strcmp(text_in(json_object_get(result, "workload"), "io"), "direct") == 0;
    const double device_bytes = sum_of_rows(result, "device_bytes");
    const shown_number shown = show_number(isnan(device_bytes) ? 0 : device_bytes, SHOW_SIZE);
    if (under_tree.in_memory)
        add_note(result, "No read reached a device: %s lies in memory.", under_tree.type);
    else if (isnan(device_bytes))
        add_note(result, "This kernel keeps no count in /proc/self/io, so it cannot confirm the "
                         "reads, nor say whether they reached the device.");
    else if (direct && device_bytes > 0)
        add_note(result, "The reads went past the page cache, and took %s from the device.",
                 shown.text);
    else if (direct)
        add_note(result, "The reads were direct, yet the kernel counted no bytes from a device.");
    else if (device_bytes > 0)
        add_note(result,
                 "The reads went through the page cache, which took %s from the device, so the "
                 "times depend on what it held. -o io=direct sends every read to the device.",
                 shown.text);
    else
        add_note(result, "No read reached the device: the page cache served them all, so the times "
                         "understate what a filter saves. -o io=direct reads from the device.");
}

/* The row that the map shows or, with peers alone, the last one. */
static const json_t *featured_row(const json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    const json_t *index = json_object_get(result, "tables_row");
    return json_array_get(rows,
                          index ? (size_t)json_integer_value(index) : json_array_size(rows) - 1);
}

static json_t *summary_of(const json_t *row) {
    const double avoided = number_in(row, "reads_avoided");
    const double without = avoided + number_in(row, "file_reads");
    if (without == 0)
        return json_string("These lookups read no file even without filters, so filters had "
                           "nothing to save.");
    /* The bits really spent, where the engine tells: a cap or tiny tables can make them differ. */
    const double bits =
        number_in(row, json_object_get(row, "bits_per_key") ? "bits_per_key" : "bits");
    char for_absent[64] = "";
    if (json_object_get(row, "absent_reads_avoided_percent"))
        snprintf(for_absent, sizeof for_absent, ", and %.2f%% of those for absent keys",
                 number_in(row, "absent_reads_avoided_percent"));
    return json_sprintf("At %.1f bits per key, %s's %s filters (%s) avoided %.0f of the %.0f file "
                        "reads that %.0f lookups need without them: %.2f%%%s.",
                        bits, text_in(row, "engine"), text_in(row, "filter"),
                        text_in(row, "allocation"), avoided, without, number_in(row, "lookups"),
                        number_in(row, "reads_avoided_percent"), for_absent);
}

static void note_moments(json_t *result, const plan *made) {
    if (made->db || made->runs[0] > 0)
        return;
    if (made->shape.flushes < made->shape.size_ratio)
        add_note(result,
                 "The keys fill fewer memtables than the size ratio, so the tree is shallow. "
                 "A smaller -o memtable_size makes it deeper.");
    else if (made->moments == 1)
        add_note(result, "The tree was measured once, at the end of its load. At other moments it "
                         "has more runs or fewer.");
}

/* A peer whose filter misses its rate by half is meeting a weakness, and is no fair comparison. */
static void note_peer_rate(json_t *result, const plan *made, const json_t *row) {
    winnow_filter_prediction usual;
    if (strcmp(text_in(row, "filter"), "bloom") != 0 ||
        winnow_filter_predict(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOCKED, .keys = 100000,
                                                 .bits_per_key = number_in(row, "bits")),
                              &usual) != WINNOW_FILTER_OK ||
        !(number_in(row, "rate_low") > 1.5 * usual.rate))
        return;
    add_note(result,
             "%s's filter passed %s of absent keys, where a Bloom filter of %g bits per key "
             "should pass about %s.%s",
             text_in(row, "engine"), show_number(number_in(row, "rate"), SHOW_PERCENT).text,
             number_in(row, "bits"), show_number(usual.rate, SHOW_PERCENT).text,
             made->keys.format == KEYS_RANDOM
                 ? ""
                 : " Its hash may be weak on keys that differ little: compare with random keys.");
}

void add_findings(json_t *result, const plan *made, file_system under_tree) {
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        note_peer_rate(result, made, json_array_get(rows, i));
    note_moments(result, made);
    note_kernel_count(result);
    note_where_reads_went(result, under_tree);
    json_object_set_new(result, "summary", must(summary_of(featured_row(result))));
}

void note_time_model(json_t *result) {
    add_note(result,
             "The model of time is no measurement: it prices a probe at %g ns, and a read at %g ms "
             "from a "
             "spinning disk, %g us from NVMe and %g ns from memory.",
             MODEL_PROBE_NS, MODEL_DISK_READ_NS / 1e6, MODEL_NVME_READ_NS / 1e3,
             MODEL_MEMORY_READ_NS);
}
