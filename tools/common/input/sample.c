/* The first rows of a table, read on trial to find its delimiter and its header. */
#include "common/input/sample.h"

#include "common/input/names.h"

void sample_take(sample *head, source *from, dialect rules) {
    head->rules = rules;
    head->count = 0;
    if (rules.quotes == QUOTES_UNSURE)
        rules.quotes = QUOTES_LITERAL;
    source preview;
    bool whole = source_preview(from, &preview);
    while (head->count < SAMPLE_ROWS) {
        row *next = &head->rows[head->count];
        if (!row_read(next, &preview, rules)) {
            if (!source_failed(&preview))
                break;
            /* A title may hold a stray quote. If this row is data, the real reading refuses it. */
            row_add(next, &preview, (winnow_slice){"\"", 1});
            preview.error[0] = '\0';
        }
        next->last_line = preview.line;
        bool may_be_cut = !whole && preview.start == preview.end;
        if (may_be_cut && head->count > 0 && next->count < head->rows[head->count - 1].count)
            break;
        head->count++;
    }
}

void sample_deinit(sample *head) {
    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        row_deinit(&head->rows[i]);
}

const char *chosen_name(const sample *head, const char *choice) {
    size_t index = 0;
    if (!choice || !is_column_number(choice, &index))
        return choice;
    /* A column may be headed 2024. */
    bool beyond = head->count > 0 && index != NO_COLUMN && index >= head->rows[0].count;
    return beyond && find_name(&head->rows[0], choice) != NO_COLUMN ? choice : NULL;
}

size_t first_split_row(const sample *head) {
    for (size_t i = 0; i < head->count; i++)
        if (head->rows[i].count > 1)
            return i;
    return 0;
}

size_t first_full_row(const sample *head) {
    for (size_t i = 0; i < head->count; i++)
        if (row_filled(&head->rows[i]) > 1)
            return i;
    return first_split_row(head);
}

static bool has_name(const row *names, const char *name) {
    return !name || find_name(names, name) != NO_COLUMN;
}

size_t find_named_header(const sample *head, const input_settings *settings) {
    const char *key = chosen_name(head, settings->key);
    const char *value = chosen_name(head, settings->value);
    bool chosen = key || value;
    for (size_t i = 0; i < head->count; i++) {
        const row *names = &head->rows[i];
        bool found = false;
        if (chosen)
            found = has_name(names, key) && has_name(names, value);
        else if (settings->shape == INPUT_TRACE)
            found =
                has_name(names, "key") && (has_name(names, "op") || has_name(names, "operation"));
        else
            found = has_name(names, "key") && has_name(names, "value");
        if (found)
            return i;
    }
    return NO_ROW;
}

/* How many numbers lie below a cell; 0 if anything else does too. */
static size_t count_numbers_below(const sample *head, size_t index, size_t column) {
    size_t numbers = 0;
    for (size_t i = index + 1; i < head->count; i++) {
        winnow_slice cell = trimmed(row_cell(&head->rows[i], column));
        if (cell.size > 0 && !is_number(cell))
            return 0;
        numbers += cell.size > 0 ? 1 : 0;
    }
    return numbers;
}

row_verdict judge_row(const sample *head, size_t index) {
    const row *cells = &head->rows[index];
    if (cells->count > 1 && row_filled(cells) < 2)
        return ROW_IS_DATA;
    bool all_common = true;
    bool all_words = true;
    size_t numbers = 0;              /* the most below any cell */
    size_t numbers_below_common = 0; /* the most below a common name */
    for (size_t column = 0; column < cells->count; column++) {
        winnow_slice cell = trimmed(row_cell(cells, column));
        if (cell.size == 0)
            continue;
        if (is_number(cell))
            return ROW_IS_DATA;
        bool common = is_common_name(cell);
        size_t below = count_numbers_below(head, index, column);
        all_common = all_common && common;
        all_words = all_words && could_be_name(cell);
        numbers = below > numbers ? below : numbers;
        if (common && below > numbers_below_common)
            numbers_below_common = below;
    }
    /* Plain key<TAB>value lines seldom have a header, so it takes more to suspect one. */
    bool is_csv = head->rules.quotes == QUOTES_CSV;
    size_t enough = is_csv && all_words ? 1 : 3;
    if (all_common || (all_words && numbers_below_common >= enough))
        return ROW_IS_HEADER;
    if (numbers >= enough && (all_words || is_csv))
        return ROW_STANDS_OUT;
    return all_words ? ROW_IS_WORDS : ROW_IS_TEXT;
}
