/* What the rows of `winnow-bench filters` show, in sentences. */
#include "filters/text.h"

#include "support/notes.h"
#include "support/result.h"

#include <math.h>
#include <string.h>

enum {
    ENOUGH_TO_JUDGE = 50, /* false positives, seen or expected */
    FAR_LARGER = 4        /* times the cache */
};

#define PERCENT_IN(row, name) (show_number(number_in(row, name), SHOW_PERCENT).text)

static bool has_text(const json_t *row, const char *name, const char *text) {
    return strcmp(text_in(row, name), text) == 0;
}

static double over_model(const json_t *row) {
    return number_in(row, "rate") / number_in(row, "predicted_rate");
}

static void note_agreement(json_t *result, const char *hash) {
    const json_t *rows = json_object_get(result, "rows");
    const json_t *lowest = NULL;
    const json_t *highest = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const double rate = fmax(number_in(row, "rate"), number_in(row, "predicted_rate"));
        if (!has_text(row, "hash", hash) || !isfinite(over_model(row)) ||
            rate * number_in(row, "lookups") < ENOUGH_TO_JUDGE)
            continue;
        if (!lowest || over_model(row) < over_model(lowest))
            lowest = row;
        if (!highest || over_model(row) > over_model(highest))
            highest = row;
    }
    if (lowest && lowest == highest)
        add_note(result,
                 "With the %s hash, the measured rate is %.2f times the "
                 "predicted one.",
                 hash, over_model(lowest));
    else if (lowest)
        add_note(result,
                 "With the %s hash, measured rates are %.2f to %.2f times the "
                 "predicted ones; the highest is %s at %g bits per key.",
                 hash, over_model(lowest), over_model(highest), text_in(highest, "filter"),
                 number_in(highest, "bits"));
}

/* ---- Sweeps: each is a stretch of rows that differ only in the swept value ---- */

static bool same_filter(const json_t *a, const json_t *b) {
    return has_text(a, "filter", text_in(b, "filter")) && has_text(a, "hash", text_in(b, "hash")) &&
           number_in(a, "bits") == number_in(b, "bits") &&
           number_in(a, "key_size") == number_in(b, "key_size");
}

static void note_valley(json_t *result, const json_t *best) {
    if (number_in(best, "false_positives") == 0)
        add_note(result, "%s at %.3g bits per key needs more --lookups to show its best k.",
                 text_in(best, "filter"), number_in(best, "bits_per_key"));
    else
        add_note(result, "%s at %.3g bits per key did best with k = %g: a rate of %s, and %s full.",
                 text_in(best, "filter"), number_in(best, "bits_per_key"), number_in(best, "k"),
                 PERCENT_IN(best, "rate"), PERCENT_IN(best, "fill"));
}

static void note_overload(json_t *result, const json_t *last) {
    add_note(result,
             "%s, sized at %g bits per key, %s %.2f times its keys, with a rate of %s "
             "at %.1f bits per key.",
             text_in(last, "filter"), number_in(last, "bits"),
             json_is_true(json_object_get(last, "full")) ? "was full at" : "took",
             number_in(last, "load"), PERCENT_IN(last, "rate"), number_in(last, "bits_per_key"));
}

static void note_sweeps(json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!best || number_in(row, "rate") < number_in(best, "rate"))
            best = row;
        if (same_filter(row, json_array_get(rows, i + 1)))
            continue;
        if (has_text(result, "sweep", "k"))
            note_valley(result, best);
        else
            note_overload(result, row);
        best = NULL;
    }
}

/* ---- Key size and speed ---- */

static void note_key_sizes(json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    const json_t *first = json_array_get(rows, 0);
    for (size_t i = json_array_size(rows); i-- > 1;) {
        const json_t *row = json_array_get(rows, i);
        if (has_text(row, "filter", text_in(first, "filter")) && has_text(row, "scale", "small") &&
            number_in(row, "bits") == number_in(first, "bits") &&
            number_in(row, "key_size") != number_in(first, "key_size")) {
            add_note(result,
                     "%s at %g bits per key takes %.0f bytes for %g-byte keys, and "
                     "%.0f for %g-byte keys.",
                     text_in(row, "filter"), number_in(row, "bits"), number_in(first, "bytes"),
                     number_in(first, "key_size"), number_in(row, "bytes"),
                     number_in(row, "key_size"));
            return;
        }
    }
}

static const json_t *large_row(const json_t *result, const char *filter) {
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (has_text(row, "scale", "large") && has_text(row, "filter", filter))
            return row;
    }
    return NULL;
}

static void note_speedup(json_t *result) {
    const json_t *classic = large_row(result, "classic");
    const json_t *blocked = large_row(result, "blocked");
    if (!classic || !blocked)
        return;
    const double single = number_in(classic, "hit_ns") / number_in(blocked, "hit_ns");
    const double batch = number_in(classic, "batch_hit_ns") / number_in(blocked, "batch_hit_ns");
    json_t *speedup = add_object(result, "blocked_speedup");
    set_real(speedup, "hit", single);
    set_real(speedup, "batch_hit", batch);
    add_note(result,
             "At %s, blocked probes for present keys are %.2f times as fast "
             "as classic ones singly, and %.2f times in batches.",
             show_number(number_in(blocked, "bytes"), SHOW_SIZE).text, single, batch);
}

static void note_cache(json_t *result) {
    const json_t *large = large_row(result, EXACT_SET);
    const double cache = number_in(result, "cpu_cache_bytes");
    const double times = number_in(large, "bytes") / cache;
    if (!isnan(times))
        add_note(result,
                 "The large filters are %.3g times the processor's cache of "
                 "%s%s.",
                 times, show_number(cache, SHOW_SIZE).text,
                 times < FAR_LARGER ? ", which is not far larger: raise "
                                      "--large-size"
                                    : "");
}

void filters_summarise(json_t *result) {
    note_agreement(result, "xxh3");
    note_agreement(result, "weak");
    if (has_text(result, "sweep", "bits"))
        note_key_sizes(result);
    else
        note_sweeps(result);
    note_cache(result);
    note_speedup(result);
}
