/* The tables that `winnow-bench filters` prints. */
#include "filters/text.h"

#include "support/notes.h"
#include "support/result.h"

#include <stdio.h>
#include <string.h>

static const column rate_columns[] = {{"filter", NULL, SHOW_PLAIN},
                                      {"bits_per_key", "bits/key", SHOW_PLAIN},
                                      {"bytes", "size", SHOW_SIZE},
                                      {"unpacked_bytes", "unpacked", SHOW_SIZE},
                                      {"k", NULL, SHOW_PLAIN},
                                      {"fill", NULL, SHOW_PERCENT},
                                      {"predicted_rate", "predicted", SHOW_PERCENT},
                                      {"rate", "measured", SHOW_PERCENT},
                                      {"rate_low", "95% from", SHOW_PERCENT},
                                      {"rate_high", "to", SHOW_PERCENT},
                                      {"floor_bits_per_key", "floor bits", SHOW_PLAIN},
                                      {"over_floor", "over floor", SHOW_PERCENT},
                                      {0}};

static const column load_columns[] = {{"filter", NULL, SHOW_PLAIN},
                                      {"load", NULL, SHOW_PERCENT},
                                      {"bits_per_key", "bits/key", SHOW_PLAIN},
                                      {"bytes", "size", SHOW_SIZE},
                                      {"fill", NULL, SHOW_PERCENT},
                                      {"predicted_rate", "predicted", SHOW_PERCENT},
                                      {"rate", "measured", SHOW_PERCENT},
                                      {"rate_low", "95% from", SHOW_PERCENT},
                                      {"rate_high", "to", SHOW_PERCENT},
                                      {0}};

static const column speed_columns[] = {{"filter", NULL, SHOW_PLAIN},
                                       {"bits_per_key", "bits/key", SHOW_PLAIN},
                                       {"bytes", "size", SHOW_SIZE},
                                       {"build_ns", "build", SHOW_PLAIN},
                                       {"hit_ns", "hit", SHOW_PLAIN},
                                       {"miss_ns", "miss", SHOW_PLAIN},
                                       {"batch_hit_ns", "batch hit", SHOW_PLAIN},
                                       {"batch_miss_ns", "batch miss", SHOW_PLAIN},
                                       {0}};

/* A new table of the rows whose keys were hashed as `hashing` says: with NULL, the large rows,
 * which have no keys. A kind that fell back to another is named as both. */
static json_t *rows_hashed_as(const json_t *result, const json_t *hashing) {
    const json_t *rows = json_object_get(result, "rows");
    json_t *chosen = must(json_array());
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (strcmp(text_in(row, "hash"), text_in(hashing, "hash")) != 0 ||
            (hashing && number_in(row, "key_size") != number_in(hashing, "key_size")))
            continue;
        json_t *copy = must(json_copy(row));
        const char *asked = text_in(row, "filter");
        const char *built = text_in(row, "built");
        if (*built && strcmp(built, asked) != 0)
            json_object_set_new(copy, "filter", json_sprintf("%s (as %s)", asked, built));
        json_array_append_new(chosen, copy);
    }
    return chosen;
}

static void print_small(const json_t *result, const json_t *hashing) {
    const char *sweep = text_in(result, "sweep");
    json_t *rows = rows_hashed_as(result, hashing);
    printf("False positives in filters for %.0f sequential %g-byte keys, %s hash (%.1f ns a key)\n",
           number_in(result, "sized_for_keys"), number_in(hashing, "key_size"),
           text_in(hashing, "hash"), number_in(hashing, "hash_ns"));
    print_table(rows, strcmp(sweep, "load") == 0 ? load_columns : rate_columns);
    if (strcmp(sweep, "bits") == 0) {
        puts("\nNanoseconds a key, hashing aside");
        print_table(rows, speed_columns);
    }
    json_decref(rows);
}

static void print_large(const json_t *result) {
    json_t *rows = rows_hashed_as(result, NULL);
    if (json_array_size(rows) > 0) {
        printf("\nNanoseconds a key in large filters, with %.0f keys (the array has %.0f)\n",
               number_in(json_array_get(rows, 0), "keys"),
               number_in(json_array_get(rows, json_array_size(rows) - 1), "keys"));
        print_table(rows, speed_columns);
    }
    json_decref(rows);
}

void filters_print(const json_t *result) {
    const json_t *hashing = json_object_get(result, "hashing");
    for (size_t i = 0; i < json_array_size(hashing); i++) {
        if (i > 0)
            putchar('\n');
        print_small(result, json_array_get(hashing, i));
    }
    print_large(result);
    print_notes(result);
}
