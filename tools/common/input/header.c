/* Whether a row is a header, by rule 3 of docs/command.md. Shape alone cannot tell: `none,zero`
 * above numbered keys looks just like `id,name`. So a header must also use the words that columns
 * are named with. A word that is missing here costs a refusal, and never a row.
 * tests/cli/header_corpus.h scores any change. */
#include "common/input/reader.h"

#include <ctype.h>
#include <utf8proc.h>

enum {
    JUDGED_COLUMNS = 64
};

/* ---- Words ---- */

/* Names for keys that are numbers, dates or addresses, in any language. */
static const char identifiers[] =
    "|id|key|code|codigo|código|codice|sku|isbn|ean|uuid|ref|nr|number|nummer|numero|numéro|número|"
    "index|rank|zip|postcode|plz|phone|email|login|ip|date|datum|fecha|timestamp|year|jahr|année|"
    "año|anno|код|номер|дата|编号|番号|";

/* What stands in for a value, and so speaks for data. */
static const char placeholders[] =
    "|none|null|n/a|unknown|default|other|missing|invalid|bad|true|false|";

/* A subject is what a table has a row for. A row that mixes languages may be a translation. */
static const struct {
    const char *subjects, *attributes;
} languages[] = {
    {"|account|airport|animal|author|brand|category|city|company|country|currency|customer|"
     "department|device|domain|element|employee|event|field|file|filename|firstname|fruit|host|"
     "hostname|item|language|lastname|member|metric|month|movie|name|option|package|parameter|"
     "person|player|product|project|property|question|region|school|server|service|setting|slug|"
     "song|species|state|student|supplier|surname|symbol|task|team|ticker|town|url|user|"
     "username|",
     "|abbreviation|address|age|album|amount|answer|area|artist|balance|birth|book|budget|"
     "capital|class|color|colour|comment|contact|content|cost|count|course|created|data|day|"
     "definition|description|distance|duration|first|frequency|from|full|gender|genre|grade|"
     "group|hash|height|hex|hour|input|job|kind|label|last|lat|latitude|length|level|limit|"
     "location|lon|longitude|manager|mark|mass|meaning|message|model|no|note|of|op|order|output|"
     "owner|part|password|path|percent|point|population|port|position|price|profit|qty|quantity|"
     "rainfall|rate|rating|result|revenue|role|salary|sale|score|size|source|speed|status|stock|"
     "store|street|tag|target|temp|temperature|term|text|time|timeout|title|to|total|"
     "translation|type|unit|val|value|vendor|version|weight|width|word|"},
    {"|artikel|artikelnummer|kunde|kundennummer|land|nachname|name|ort|produkt|schlüssel|stadt|"
     "vorname|",
     "|abteilung|adresse|alter|anzahl|beschreibung|betrag|bezeichnung|einwohner|farbe|gewicht|"
     "hauptstadt|menge|preis|umsatz|wert|"},
    {"|article|client|clé|nom|pays|produit|prénom|référence|ville|",
     "|adresse|capitale|couleur|description|libellé|montant|poids|population|prix|quantité|service|"
     "valeur|âge|"},
    {"|apellido|chave|cidade|ciudad|clave|cliente|nombre|nome|país|producto|produto|",
     "|cantidad|capital|descripción|descrição|edad|idade|importe|peso|población|precio|preço|"
     "quantidade|valor|"},
    {"|chiave|città|cliente|cognome|nome|paese|prodotto|",
     "|capitale|descrizione|età|importo|peso|prezzo|quantità|valore|"},
    {"|klant|land|naam|plaats|product|stad|", "|aantal|bedrag|leeftijd|omschrijving|prijs|waarde|"},
    {"|город|имя|ключ|название|страна|товар|", "|возраст|значение|количество|столица|сумма|цена|"},
    {"|名前|名称|商品|国家|城市|姓名|氏名|", "|价格|住所|価格|値|年齢|年龄|数量|部署|部门|"}};

/* What a cell's words say. The masks have a bit for each language. */
typedef struct {
    unsigned name;                        /* all its words are names */
    unsigned subject;                     /* and one of them is a subject or an identifier */
    bool partly, identifier, placeholder; /* of any word */
} wording;

static wording look_up(winnow_slice word) {
    wording found = {.placeholder = is_named(word, placeholders)};
    bool is_plural = word.size > 3 && tolower(((const uint8_t *)word.data)[word.size - 1]) == 's';
    for (size_t cut = 0; cut <= (is_plural ? 1U : 0U); cut++) {
        phrase stem = folded((winnow_slice){word.data, word.size - cut});
        found.identifier = found.identifier || strstr(identifiers, stem.text);
        for (size_t i = 0; i < sizeof languages / sizeof *languages; i++) {
            found.subject |=
                found.identifier || strstr(languages[i].subjects, stem.text) ? 1U << i : 0;
            found.name |=
                found.subject | (strstr(languages[i].attributes, stem.text) ? 1U << i : 0);
        }
    }
    found.partly = found.name != 0;
    return found;
}

/* Words end at a space or a mark, and as in userName. More than four are a sentence. */
static wording read_words(winnow_slice cell) {
    wording all = look_up(cell);
    if (all.partly || all.placeholder)
        return all;
    const uint8_t *text = cell.data;
    size_t words = 0;
    all.name = ~0U;
    for (size_t start = 0, end = 0; start < cell.size && words <= 4; start = end + (end == start)) {
        for (end = start; end < cell.size && (isalnum(text[end]) || text[end] > 127); end++)
            if (end > start && isupper(text[end]) && islower(text[end - 1]))
                break;
        if (end == start)
            continue;
        wording word = look_up((winnow_slice){text + start, end - start});
        all = (wording){all.name & word.name, all.subject | word.subject, all.partly || word.partly,
                        all.identifier || word.identifier, all.placeholder || word.placeholder};
        words++;
    }
    all.name = all.partly ? all.name : 0;
    all.subject &= all.name;
    return words > 4 || all.placeholder ? (wording){.placeholder = all.placeholder} : all;
}

/* ---- Shapes ---- */

bool is_name(winnow_slice cell) {
    return read_words(cell).name != 0;
}

bool has_digit(winnow_slice cell) {
    for (const uint8_t *at = cell.data; cell.size-- > 0; at++)
        if (isdigit(*at) || *at == '@')
            return true;
    return false;
}

/* Dates, times and amounts count too, as do e-mail addresses: no column is named like one. */
static bool is_number(winnow_slice cell) {
    const uint8_t *text = cell.data;
    bool has_letter = false;
    for (size_t i = 0; i < cell.size; i++)
        has_letter = has_letter || isalpha(text[i]);
    return memchr(text, '@', cell.size) || (has_digit(cell) && !has_letter);
}

/* A recent year, or a date that begins with one: the only numbers that often head a column. */
static bool is_year(winnow_slice cell) {
    const char *text = cell.data;
    return is_number(cell) && (cell.size == 4 || (cell.size > 6 && strchr("-/", text[4]))) &&
           memcmp(text, "1950", 4) >= 0 && memcmp(text, "2050", 4) < 0;
}

bool is_lower_case(winnow_slice cell) {
    utf8proc_int32_t first = 0;
    return utf8proc_iterate(cell.data, (utf8proc_ssize_t)cell.size, &first) > 0 &&
           utf8proc_category(first) == UTF8PROC_CATEGORY_LL;
}

static bool is_same(winnow_slice a, winnow_slice b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* ---- A cell, against the column below it ---- */

typedef struct {
    winnow_slice text;
    wording words;
    bool above_digits; /* it is a word, and the cells below are numbers or codes */
    bool above_numbers;
    bool other_case; /* its first letter's case is not that of most below */
    bool lone_year;
    bool recurs;
    size_t below, names_below;
} heading;

static heading read_heading(const input_row *rows, size_t count, size_t column) {
    winnow_slice text = trimmed(row_cell(rows, column));
    heading cell = {.text = text, .words = read_words(text), .lone_year = is_year(text)};
    size_t digits = 0;
    size_t numbers = 0;
    size_t other_case = 0;
    for (const input_row *row = rows + 1; row < rows + count; row++) {
        winnow_slice below = trimmed(row_cell(row, column));
        if (below.size == 0 || is_named(below, placeholders) || same_cells(row, rows))
            continue;
        cell.below++;
        digits += has_digit(below);
        numbers += is_number(below);
        other_case += !has_digit(below) && is_lower_case(below) != is_lower_case(text);
        cell.names_below += cell.words.partly && is_name(below);
        cell.recurs = cell.recurs || is_same(below, text);
        cell.lone_year = cell.lone_year && !is_year(below);
    }
    cell.above_digits = cell.below > 0 && text.size > 0 && !is_number(text) &&
                        (has_digit(text) ? numbers : digits) == cell.below;
    cell.above_numbers = cell.above_digits && numbers == cell.below;
    cell.other_case = 2 * other_case > cell.below && !has_digit(text);
    if (is_number(text) || (has_digit(text) && !cell.above_digits))
        cell.words = (wording){0}; /* user_1 is data, and "Sales 2024" above numbers is not */
    return cell;
}

/* ---- The row ---- */

/* Counts of its cells that are filled. */
typedef struct {
    size_t cells, names, partly, numbers, codes, placeholders, above_digits, other_case, letters;
    size_t names_above_digits, signs;
    unsigned language;
    bool recurs, has_twins, has_year;
} tally;

static void add_heading(tally *row, const heading *cell, const heading *first, size_t column) {
    const wording *words = &cell->words;
    row->cells++;
    row->names += words->name != 0;
    row->partly += words->partly;
    row->language &= words->name;
    row->numbers += is_number(cell->text);
    row->codes += has_digit(cell->text) && !words->partly;
    row->placeholders += words->placeholder;
    row->above_digits += cell->above_digits;
    row->other_case += cell->other_case;
    row->names_above_digits += cell->above_digits && words->partly;
    row->letters +=
        cell->text.size == 1 && first->text.size == 1 && /* as in a,b,c */
        *(const uint8_t *)cell->text.data == *(const uint8_t *)first->text.data + column;
    row->signs += (words->name && cell->names_below == 0) ||
                  (cell->above_digits && (column == 0 || cell->below > 1));
    row->recurs = row->recurs || cell->recurs;
    row->has_year = row->has_year || cell->lone_year ||
                    (is_year(cell->text) && first->words.name && first->names_below == 0);
    row->has_twins = row->has_twins ||
                     (column > 0 && !strcmp(folded(cell->text).text, folded(first->text).text));
}

/* For two columns, which is where lists of words and of settings can pass for a header. */
static bool is_header_of_pairs(const tally *row, const heading *key, const heading *value) {
    bool is_capital = !is_lower_case(key->text);
    bool stands_out = is_capital && key->other_case;
    /* Where the keys below are names too, as in a list of settings, so may this one be. */
    if (key->names_below > 0 && 2 * key->names_below >= key->below && !stands_out &&
        !is_named(value->text, "|value|count|"))
        return false;
    if (row->cells == 1)
        return is_named(key->text, "|id|key|name|") && (is_capital || key->other_case);
    if (row->placeholders > 0 || row->codes > 0)
        return false;
    if (is_named(key->text, "|id|key|") && value->words.name)
        return true;
    if (is_lower_case(key->text) != is_lower_case(value->text))
        return false;
    if (value->above_digits && value->below > 1 &&
        (value->words.partly ? key->words.name || is_capital || key->other_case
                             : key->words.subject && stands_out))
        return true;
    /* Two words in lower case above others like them may be a pair of synonyms. */
    return (row->language && key->above_digits) ||
           ((row->language & key->words.subject) &&
            (is_capital || row->other_case > 0 || is_named(value->text, "|value|")));
}

static bool is_header(const tally *row, const heading *key, const heading *value) {
    if (row->numbers > 0 || row->recurs || row->has_twins)
        return false;
    if (row->letters == row->cells && row->cells > 1)
        return key->above_digits || row->above_digits > 1;
    if (key->words.identifier && key->above_digits && row->placeholders == 0 &&
        (row->cells > 2 || row->codes == 0) &&
        (key->above_numbers || row->partly == row->cells || is_named(key->text, "|id|sku|")))
        return true;
    if (row->cells <= 2)
        return is_header_of_pairs(row, key, value);
    return 2 * row->names > row->cells || row->above_digits == row->cells ||
           (row->names_above_digits > 0 && (row->partly > 1 || row->above_digits > 1));
}

verdict judge_row(const input_row *rows, size_t count) {
    heading key = read_heading(rows, count, 0);
    heading value = read_heading(rows, count, 1);
    tally row = {.language = ~0U};
    for (size_t column = 0; column < rows->count && column < JUDGED_COLUMNS; column++) {
        heading cell = column == 0 ? key : column == 1 ? value : read_heading(rows, count, column);
        if (cell.text.size > 0)
            add_heading(&row, &cell, &key, column);
    }
    if (key.text.size == 0 ? row.cells > 1 && row.names == row.cells && !row.recurs
                           : is_header(&row, &key, &value))
        return ROW_IS_HEADER;
    bool has_sign = row.numbers > 0 ? row.has_year && !is_number(key.text)
                                    : row.signs > 0 || (row.other_case == row.cells &&
                                                        !is_lower_case(key.text) && key.below > 1);
    if (row.partly == row.cells || key.text.size == 0 || (has_sign && !row.recurs))
        return ROW_IS_UNSURE;
    return row.partly > 0 || (row.codes == 0 && key.text.size > 1) ? ROW_IS_LIKELY_DATA
                                                                   : ROW_IS_DATA;
}
