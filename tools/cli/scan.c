/* scan and dump: one walk over a range, and the forms in which it prints each row. */
#include "commands.h"
#include "common/escape.h"
#include "common/input/dumps.h"
#include "common/progress.h"
#include "database.h"
#include "keys.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    bool reverse, hex, keys_only;
    uint64_t limit;
    uint64_t rows;   /* printed so far */
    uint64_t expiry; /* of the row in hand */
} walk;

/* The ending is printed only after a whole walk, so that its absence shows a failure. */
typedef struct {
    const char *opening;
    void (*print_row)(const walk *state, winnow_slice key, winnow_slice value);
    void (*print_ending)(const walk *state); /* may be NULL */
    bool refuses_expiry;                     /* it is meant to be exact, and has no place for one */
} row_form;

/* ---- Forms ---- */

static void print_cell(const walk *state, winnow_slice bytes) {
    if (state->hex)
        write_hex(stdout, bytes, false);
    else
        write_escaped(stdout, bytes);
}

static void print_text_row(const walk *state, winnow_slice key, winnow_slice value) {
    print_cell(state, key);
    if (!state->keys_only) {
        putchar('\t');
        print_cell(state, value);
    }
    putchar('\n');
}

static void print_json_row(const walk *state, winnow_slice key, winnow_slice value) {
    json_t *row = json_object();
    (state->hex ? set_hex : set_bytes)(row, "key", key);
    if (!state->keys_only)
        (state->hex ? set_hex : set_bytes)(row, "value", value);
    if (state->expiry != WINNOW_NEVER)
        set_count(row, JSONL_EXPIRY, state->expiry);
    json_t *portable = portable_json(row);
    fputs(state->rows > 0 ? ",\n  " : "\n  ", stdout);
    json_dumpf(portable, stdout, JSON_ENSURE_ASCII);
    json_decref(portable);
    json_decref(row);
}

static void print_json_ending(const walk *state) {
    puts(state->rows > 0 ? "\n]" : "]");
}

static void print_dump_row(const walk *state, winnow_slice key, winnow_slice value) {
    write_dump_cell(stdout, key);
    putchar('\t');
    write_dump_cell(stdout, value);
    if (state->expiry != WINNOW_NEVER)
        printf("\t" DUMP_EXPIRY "%" PRIu64, state->expiry);
    putchar('\n');
}

static void print_dump_ending(const walk *state) {
    printf(DUMP_TRAILER ": %" PRIu64 " rows\n", state->rows);
}

/* Escapes can make text six times as long, which for a huge value is more than load accepts. */
static bool suits_json(winnow_slice bytes) {
    return bytes.size <= WINNOW_MAX_VALUE_SIZE / 4 && utf8_valid(bytes);
}

/* A row is closed only once it is known whether it is the last. */
static void print_jsonl_row(const walk *state, winnow_slice key, winnow_slice value) {
    json_t *row = json_object();
    if (suits_json(key))
        set_bytes(row, "key", key);
    else
        set_hex(row, "key_hex", key);
    if (suits_json(value))
        set_bytes(row, "value", value);
    else
        set_hex(row, "value_hex", value);
    fputs(state->rows > 0 ? "}\n{" : "{" JSONL_MARK, stdout);
    json_dumpf(row, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
    if (state->expiry != WINNOW_NEVER)
        printf(",\"" JSONL_EXPIRY "\":%" PRIu64, state->expiry);
    json_decref(row);
}

static void print_jsonl_ending(const walk *state) {
    if (state->rows > 0)
        puts(JSONL_MARK "}");
}

static void print_ldb_row(const walk *state, winnow_slice key, winnow_slice value) {
    (void)state;
    fputs("0x", stdout);
    write_hex(stdout, key, true);
    fputs(LDB_ARROW "0x", stdout);
    write_hex(stdout, value, true);
    putchar('\n');
}

static void print_ldb_ending(const walk *state) {
    printf(LDB_TRAILER "%" PRIu64 "\n", state->rows);
}

/* ---- The walk ---- */

static int print_rows(winnow_cursor *cursor, walk *state, const row_form *form) {
    bool shows_progress = !isatty(STDOUT_FILENO);
    winnow_status moved = state->reverse ? winnow_cursor_last(cursor) : winnow_cursor_first(cursor);
    if (moved == WINNOW_OK || moved == WINNOW_NOT_FOUND)
        fputs(form->opening, stdout);
    while (moved == WINNOW_OK && state->rows < state->limit) {
        state->expiry = winnow_cursor_expiry(cursor);
        if (state->expiry != WINNOW_NEVER && form->refuses_expiry)
            return complain("a key expires, which ldb's format cannot say; use dump or jsonl");
        form->print_row(state, winnow_cursor_key(cursor), winnow_cursor_value(cursor));
        if (output_failed())
            return EXIT_DONE; /* finish_output says what became of it */
        if (++state->rows % (1 << 16) == 0 && shows_progress)
            progress_show("rows written", state->rows, 0);
        if (state->rows < state->limit)
            moved = state->reverse ? winnow_cursor_prev(cursor) : winnow_cursor_next(cursor);
    }
    if (moved != WINNOW_OK && moved != WINNOW_NOT_FOUND)
        return checked(moved);
    if (form->print_ending)
        form->print_ending(state);
    return EXIT_DONE;
}

static int print_range(const invocation *call, walk state, const row_form *form) {
    key_range range;
    key_range_init(&range, call);
    winnow_db *db = open_database(call, ACCESS_READ);
    int status = EXIT_ERROR;
    if (db) {
        winnow_cursor *cursor = NULL;
        status = checked(
            winnow_cursor_open(db, WINNOW_READ(.from = range.from, .to = range.to), &cursor));
        if (status == EXIT_DONE)
            status = print_rows(cursor, &state, form);
        winnow_cursor_close(cursor);
        status = close_database(db, status);
    }
    key_range_deinit(&range);
    return status;
}

static int run_scan(const invocation *call) {
    static const row_form text = {"", print_text_row, NULL, false};
    static const row_form json = {"[", print_json_row, print_json_ending, false};
    walk state = {.reverse = flag_given(call, "reverse"),
                  .hex = flag_given(call, "hex"),
                  .keys_only = flag_given(call, "keys-only"),
                  .limit = UINT64_MAX};
    if (flag_given(call, "limit"))
        state.limit = flag_count(call, "limit", 0, UINT64_MAX);
    return print_range(call, state, flag_given(call, "json") ? &json : &text);
}

static const flag scan_flags[] = {{"reverse", NULL, NULL, "Go from the last key to the first"},
                                  {"limit", "N", NULL, "Stop after N keys"},
                                  {"keys-only", NULL, NULL, "Leave out the values"},
                                  {0}};

const command scan_command = {
    .name = "scan",
    .operands = "DB",
    .summary = "List keys and values in order",
    .details = "Prints key<TAB>value lines, in which a backslash is doubled and what is not\n"
               "printable is \\t, \\n, \\r or \\xNN. For text that load reads back, use dump.",
    .example = "scan fruit.db --from a --to c\nscan fruit.db --reverse --limit 10",
    .flags = {range_flags, scan_flags, hex_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_scan};

static int run_dump(const invocation *call) {
    static const char *const names[] = {"dump", "jsonl", "ldb", NULL};
    static const row_form forms[] = {{DUMP_HEADER "\n", print_dump_row, print_dump_ending, false},
                                     {"", print_jsonl_row, print_jsonl_ending, false},
                                     {"", print_ldb_row, print_ldb_ending, true}};
    const row_form *form = &forms[flag_choice(call, "format", names)];
    return print_range(call, (walk){.limit = UINT64_MAX}, form);
}

static const flag dump_flags[] = {
    {"format", "FORMAT", "dump", "dump, jsonl, or ldb for RocksDB's 'ldb load --hex'"},
    {"hex", NULL, NULL, "Give the range in hexadecimal"},
    {0}};

const command dump_command = {
    .name = "dump",
    .operands = "DB",
    .summary = "Write the database as text that load reads back exactly",
    .details = "Every form marks its end, so load refuses a dump that was cut short.",
    .example = "dump fruit.db > fruit.dump\ndump fruit.db --format jsonl",
    .flags = {dump_flags, range_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_dump};
