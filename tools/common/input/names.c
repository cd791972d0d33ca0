/* Columns and fields by name or number, and the signs that tell a header from data. */
#include "common/input/names.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <wctype.h>

static uint32_t lower_case(uint32_t character) {
    static locale_t utf8;
    if (character < 0x80)
        return (uint32_t)tolower((int)character);
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return utf8 ? towlower_l(character, utf8) : character;
}

/* Takes one character off the front, or one byte where the text is not UTF-8. */
static uint32_t take_character(winnow_slice *text) {
    const unsigned char *bytes = text->data;
    uint32_t character = bytes[0];
    ssize_t decoded = utf8proc_iterate(bytes, (ssize_t)text->size, (int32_t *)&character);
    size_t length = decoded > 0 ? (size_t)decoded : 1;
    character = decoded > 0 ? character : bytes[0];
    *text = (winnow_slice){bytes + length, text->size - length};
    return character;
}

static bool is_name(winnow_slice cell, const char *name) {
    winnow_slice a = trimmed(cell);
    winnow_slice b = trimmed((winnow_slice){name, strlen(name)});
    while (a.size > 0 && b.size > 0)
        if (lower_case(take_character(&a)) != lower_case(take_character(&b)))
            return false;
    return a.size == 0 && b.size == 0;
}

size_t find_name(const row *names, const char *name) {
    size_t alike = NO_COLUMN;
    size_t exact = NO_COLUMN;
    for (size_t i = 0; i < names->count; i++) {
        winnow_slice cell = row_cell(names, i);
        if (!is_name(cell, name))
            continue;
        alike = alike == NO_COLUMN ? i : MANY_COLUMNS;
        if (cell.size == strlen(name) && starts_with(cell, name))
            exact = exact == NO_COLUMN ? i : MANY_COLUMNS;
    }
    return exact != NO_COLUMN ? exact : alike;
}

bool is_column_number(const char *choice, size_t *index) {
    size_t digits = strspn(choice, "0123456789");
    if (digits == 0 || digits > 6 || choice[digits] != '\0')
        return false;
    size_t number = strtoul(choice, NULL, 10);
    *index = number > 0 ? number - 1 : NO_COLUMN;
    return true;
}

name_list list_names(const row *names) {
    name_list list = {""};
    size_t used = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (used > sizeof list.text - 64) {
            snprintf(list.text + used, sizeof list.text - used, ", ...");
            break;
        }
        winnow_slice name = trimmed(row_cell(names, i));
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s'%.*s'",
                                 i > 0 ? ", " : "", SNIPPET(name));
    }
    return list;
}

/* Dates and times count too. */
bool is_number(winnow_slice cell) {
    const unsigned char *bytes = cell.data;
    bool has_digit = false;
    for (size_t i = 0; i < cell.size; i++) {
        if (isdigit(bytes[i]))
            has_digit = true;
        else if (bytes[i] == 0 || !strchr(" +-.,:/%$", bytes[i]))
            return false;
    }
    return has_digit;
}

bool could_be_name(winnow_slice cell) {
    const unsigned char *bytes = cell.data;
    for (size_t i = 0; i < cell.size; i++)
        if (bytes[i] == 0 ||
            !(bytes[i] >= 0x80 || isalpha(bytes[i]) || strchr(" _-.()#%/", bytes[i])))
            return false;
    return cell.size <= 40;
}

bool is_common_name(winnow_slice cell) {
    static const char *const names[] = {
        "address", "age",      "amount",     "category",    "city",    "code",  "comment",
        "count",   "country",  "data",       "date",        "email",   "id",    "item",
        "key",     "keys",     "definition", "description", "label",   "name",  "note",
        "number",  "phone",    "price",      "product",     "qty",     "score", "quantity",
        "size",    "sku",      "status",     "term",        "text",    "time",  "timestamp",
        "title",   "total",    "type",       "url",         "user",    "uuid",  "user_id",
        "val",     "username", "value",      "values",      "meaning", "word",  "frequency"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (is_name(cell, names[i]))
            return true;
    return false;
}
