/* Reads rows of a key and a number, and merges the rows of each key. */
#include "filter_values.h"

#include "common/parse.h"
#include "filter_form.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t hash, value, line;
} row;

typedef struct {
    hashed_input keys;
    bool counting;    /* a key's numbers add up, where otherwise they must agree */
    bool has_numbers; /* decided by the first row: without them, each row counts once */
    uint64_t largest; /* that a row may have */
    row *rows;
    size_t count, capacity;
} reading;

static int compare_rows(const void *a, const void *b) {
    const row *left = a;
    const row *right = b;
    if (left->hash != right->hash) {
        return left->hash < right->hash ? -1 : 1;
    }
    return (left->line > right->line) - (left->line < right->line);
}

static void merge_rows(reading *file) {
    qsort(file->rows, file->count, sizeof *file->rows, compare_rows);
    size_t kept = 0;
    for (size_t i = 0; i < file->count && !file->keys.failed; i++) {
        row next = file->rows[i];
        row *last = kept > 0 ? &file->rows[kept - 1] : NULL;
        if (last == NULL || last->hash != next.hash) {
            file->rows[kept++] = next;
        } else if (file->counting) {
            last->value +=
                next.value < UINT64_MAX - last->value ? next.value : UINT64_MAX - last->value;
        } else if (last->value != next.value) {
            complain("%s, line %" PRIu64 ": this key has the value %" PRIu64 " here and %" PRIu64
                     " on line %" PRIu64 "; a key may have only one",
                     file->keys.path, next.line, next.value, last->value, last->line);
            file->keys.failed = true;
        }
    }
    file->count = kept;
}

/* Merging before it grows keeps the memory in proportion to the distinct keys. */
static void append(reading *file, row next) {
    if (file->count == file->capacity) {
        merge_rows(file);
        if (file->count > file->capacity / 2) {
            file->capacity *= 2;
            file->rows = must(realloc(file->rows, file->capacity * sizeof *file->rows));
        }
    }
    file->rows[file->count++] = next;
}

/* Spaces around the number do no harm. */
static bool parse_cell(winnow_slice cell, uint64_t *number) {
    char text[48] = "";
    if (cell.size == 0 || cell.size >= sizeof text || memchr(cell.data, '\0', cell.size) != NULL) {
        return false;
    }
    memcpy(text, cell.data, cell.size);
    for (size_t end = cell.size; end > 0 && text[end - 1] == ' '; end--) {
        text[end - 1] = '\0';
    }
    return parse_count(text + strspn(text, " "), number);
}

static bool number_of(reading *file, const input_record *record, uint64_t *number) {
    if (file->count == 0) {
        file->has_numbers = !file->counting || record->value.size > 0;
    }
    if (file->has_numbers != (record->value.size > 0)) {
        const char *problem = file->has_numbers ? "has no count, but the first row has one"
                                                : "has a count, but the first row has none";
        return hashed_input_refuse(
            &file->keys, record->line, record->key,
            file->counting
                ? problem
                : "has no value; a bloomier filter needs a key and a whole number in each row");
    }
    *number = 1;
    if (!file->has_numbers || (parse_cell(record->value, number) && *number <= file->largest)) {
        return true;
    }
    char problem[160];
    snprintf(problem, sizeof problem, "is not a whole number from 0 to %" PRIu64 "%s",
             file->largest,
             file->counting
                 ? "; choose the counts with --value, or count the rows with --key and --value 0"
                 : "");
    return hashed_input_refuse(&file->keys, record->line, record->value, problem);
}

/* A counter must stay below its largest value, which means "full". */
static unsigned bits_for(const key_table *table, bool counting) {
    unsigned bits = 1;
    for (size_t i = 0; i < table->count; i++) {
        while (bits < WINNOW_FILTER_MAX_VALUE_BITS &&
               table->values[i] >= ((uint64_t)1 << bits) - counting) {
            bits++;
        }
    }
    return bits;
}

bool read_values(const invocation *call, const char *path, winnow_filter_spec *spec,
                 key_table *table) {
    reading file = {.keys = hashed_input_open(call, path, INPUT_PAIRS),
                    .counting = spec->kind == WINNOW_FILTER_SPECTRAL,
                    .largest = UINT32_MAX,
                    .capacity = 1024};
    if (!file.counting && spec->value_bits > 0) {
        file.largest = ((uint64_t)1 << spec->value_bits) - 1;
    }
    file.rows = must(malloc(file.capacity * sizeof *file.rows));
    input_record record;
    for (row next; hashed_input_next(&file.keys, &record, &next.hash) &&
                   number_of(&file, &record, &next.value);) {
        next.line = record.line;
        append(&file, next);
    }
    merge_rows(&file);
    *table = (key_table){.hashes = must(calloc(file.count + 1, sizeof *table->hashes)),
                         .values = must(calloc(file.count + 1, sizeof *table->values)),
                         .count = file.count};
    for (size_t i = 0; i < file.count; i++) {
        table->hashes[i] = file.rows[i].hash;
        table->values[i] = file.rows[i].value;
    }
    free(file.rows);
    if (spec->value_bits == 0) {
        spec->value_bits = bits_for(table, file.counting);
    }
    bool whole = hashed_input_close(&file.keys);
    if (whole && file.counting && file.has_numbers && !flag_given(call, "value")) {
        complain("note: the number beside each key was taken as its count; to count the rows, give "
                 "--key and --value 0");
    }
    return whole;
}
