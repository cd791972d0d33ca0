/* The text reader, on files held in memory. */
#include "common/escape.h"
#include "header_corpus.h"
#include "input_cases.h"
#include "support/test.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define LIMITS "a key may have 64 KiB and a value 256 MiB"
#define CASES (int)(sizeof input_cases / sizeof input_cases[0])

/* What the reader makes of a file, in the notation of input_case. The caller frees it. */
static char *read_all(const char *name, const char *bytes, size_t size, input_settings settings) {
    FILE *file = fmemopen((void *)bytes, size, "r");
    input *in = input_open_stream(file, name, &settings);
    char *text = NULL;
    size_t text_size = 0;
    FILE *out = open_memstream(&text, &text_size);
    for (input_record record; input_next(in, &record);) {
        bool is_trace = settings.shape == INPUT_TRACE;
        write_escaped(out, row_cell(record.cells, record.columns[COLUMN_OP]));
        fputs(record.columns[COLUMN_OP] != NO_COLUMN ? " " : "", out);
        write_escaped(out, record.key);
        fputc('=', out);
        write_escaped(out, is_trace ? row_cell(record.cells, record.columns[COLUMN_SIZE])
                                    : record.value);
        fputc('|', out);
    }
    if (input_error(in))
        fprintf(out, "!%s", input_error(in));
    for (size_t i = 0; !input_error(in) && input_note(in, i); i++)
        fprintf(out, "~%s", input_note(in, i));
    fclose(out);
    input_close(in);
    fclose(file);
    return text;
}

static void expect_reading(const input_case *given, const char *bytes, size_t size) {
    char *got = read_all(given->name, bytes, size, given->settings);
    const char *expected = given->expected;
    size_t exact = strcspn(expected, "~!");
    bool matches = expected[0] == '!'
                       ? strchr(got, '!') && strstr(got, expected + 1)
                       : strncmp(got, expected, exact) == 0 && got[exact] == '~' &&
                             (expected[exact] ? strstr(got, expected + exact + 1) != NULL
                                              : !strchr(got + exact + 1, '~'));
    ck_assert_msg(matches, "reading:\n%.200s\nexpected: %.200s\ngot: %.400s", given->text, expected,
                  got);
    free(got);
}

START_TEST(reads_each_case) {
    const input_case *given = &input_cases[_i];
    expect_reading(given, given->text, strlen(given->text));
}
END_TEST

START_TEST(data_begins_where_the_corpus_says) {
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        char file[256] = "";
        for (size_t at = 0; header_corpus[_i].text[at]; at++) {
            char byte = header_corpus[_i].text[at];
            file[at] = (char)(byte == '/' ? '\n' : byte == ',' ? *delimiter : byte);
        }
        char *got =
            read_all(*delimiter == '\t' ? "f" : "f.csv", file, strlen(file), (input_settings){0});
        char right[32];
        snprintf(right, sizeof right, "data from line %d ", header_corpus[_i].data_line);
        bool is_refused = got[0] == '!' && strstr(got, ", line ") && strstr(got, "give --");
        ck_assert_msg(strstr(got, right) || (is_refused && header_corpus[_i].may_refuse), "%s: %s",
                      header_corpus[_i].text, got);
        free(got);
    }
}
END_TEST

/* Returns the size, or 0 if the text is not UTF-8. */
static size_t save_as(char saved[4096], const char *text, const char *line_end, bool marked,
                      const char *encoding) {
    char plain[1024];
    char *end = stpcpy(plain, marked ? "\xef\xbb\xbf" : "");
    for (; *text; text++)
        end = stpcpy(end, *text == '\n' ? line_end : (char[]){*text, '\0'});
    iconv_t converter = iconv_open(encoding, "UTF-8");
    char *in = plain;
    char *out = saved;
    size_t left = (size_t)(end - plain);
    size_t room = 4096;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    return left == 0 ? (size_t)(out - saved) : 0;
}

START_TEST(encodings_and_line_ends_change_nothing) {
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    for (int i = 0; i < CASES; i++) {
        const input_case *given = &input_cases[i];
        size_t ends = strstr(given->expected, "\\n") ? 1 : 3; /* inside a cell they are kept */
        for (size_t form = 0; form < 4 * ends && !given->settings.encoding; form++) {
            char saved[4096];
            size_t size =
                save_as(saved, given->text, line_ends[form / 4], true, encodings[form % 4]);
            bool is_unicode_text = strstr(encodings[form % 4], "16") && strstr(given->text, "\t\"");
            if (size > 0 && !is_unicode_text)
                expect_reading(given, saved, size);
        }
    }
}
END_TEST

START_TEST(utf16_needs_a_mark_or_a_flag_and_must_be_whole) {
    char saved[4096];
    input_case given = {"f", "a\t1\nb\t2\n", "!give --encoding utf-16le"};
    expect_reading(&given, saved, save_as(saved, given.text, "\r\n", false, "UTF-16LE"));
    size_t size = save_as(saved, given.text, "\n", false, "UTF-16BE");
    expect_reading(&given, saved, size);
    given = (input_case){"f", given.text, "a=1|b=2|", {.encoding = "utf-16be"}};
    expect_reading(&given, saved, size);
    given.expected = "!line 2: the text is cut short";
    expect_reading(&given, saved, size - 1);
}
END_TEST

START_TEST(excels_unicode_text_has_quoted_cells) {
    char saved[4096];
    input_case given = {"f.txt", "Id\tName\n1\t\"Lee, \"\"Al\"\"\"\n2\t\"a\tb\"\n",
                        "1=Lee, \"Al\"|2=a\\tb|"};
    size_t size = save_as(saved, given.text, "\r\n", true, "UTF-16LE");
    expect_reading(&given, saved, size);
    given.settings = (input_settings){.columns = {"id", "name"}};
    expect_reading(&given, saved, size);
}
END_TEST

START_TEST(a_nul_in_a_cell_is_kept) {
    static const char file[] = "a\txy\0\nb\t2\nc\t3\n";
    static const char shifted[] = "a\tx\0\nb\t2\nc\t3\n";
    const input_settings data = {.no_header = true};
    expect_reading(&(input_case){"f", file, "a=xy\\x00|b=2|c=3|", data}, file, sizeof file - 1);
    expect_reading(&(input_case){"f", file, "a=x\\x00|b=2|c=3|", data}, shifted,
                   sizeof shifted - 1);
}
END_TEST

/* Random cells as CSV, long enough that rows and line ends straddle the reader's chunks. */
START_TEST(random_csv_comes_back_exactly) {
    uint64_t state = test_seed();
    char *file = NULL;
    char *expected = NULL;
    size_t file_size = 0;
    size_t expected_size = 0;
    FILE *csv = open_memstream(&file, &file_size);
    FILE *wanted = open_memstream(&expected, &expected_size);
    fputs("key,value\r\n", csv);
    for (int i = 0; i < 40000; i++) {
        char cell[24] = "k";
        size_t size = 1 + test_random(&state) % 20;
        for (size_t at = 1; at < size; at++)
            cell[at] = "abcdefgh ,;\t\"\r\n\\"[test_random(&state) % (i % 3 ? 9 : 16)];
        const char *quote = strpbrk(cell, ",\"\r\n") ? "\"" : "";
        fputs(quote, csv);
        for (size_t at = 0; at < size; at++)
            fputs(cell[at] == '"' ? "\"\"" : (char[]){cell[at], '\0'}, csv);
        fprintf(csv, "%s%s", quote, i % 2 ? "\r\n" : ",");
        write_escaped(wanted, (winnow_slice){cell, size});
        fputc(i % 2 ? '|' : '=', wanted);
    }
    fputs("~", wanted); /* some keys end in a space */
    fclose(csv);
    fclose(wanted);
    expect_reading(&(input_case){"f.csv", file, expected}, file, file_size);
    free(file);
    free(expected);
}
END_TEST

static void expect_long_key(size_t size, const char *rest, const char *expected) {
    char *file = malloc(size + strlen(rest) + 1);
    memset(file, 'k', size);
    memcpy(file + size, rest, strlen(rest) + 1);
    char *got = read_all("f", file, strlen(file), (input_settings){0});
    got[strcspn(got, "~")] = '\0';
    ck_assert_str_eq(got + strspn(got, "k"), expected);
    free(got);
    free(file);
}

START_TEST(keys_stop_at_the_limit) {
    expect_long_key(WINNOW_MAX_KEY_SIZE, "\n", "=|");
    expect_long_key(WINNOW_MAX_KEY_SIZE, "\tv\nb\tw\n", "=v|b=w|");
    expect_long_key(WINNOW_MAX_KEY_SIZE + 1, "\tv\n",
                    "!f, line 1: the key has 65537 bytes and the value 1; " LIMITS);
    expect_long_key(4 * WINNOW_MAX_KEY_SIZE, "\n", "!f, line 1: the line is too long: " LIMITS);
}
END_TEST

START_TEST(a_long_row_does_not_hide_the_header) {
    enum {
        SIZE = 1 << 20
    };
    char *file = malloc(SIZE);
    memset(file, 'v', SIZE);
    *stpcpy(file, "key\tvalue\nk\t") = 'v';
    char *got = read_all("f", file, SIZE, (input_settings){0});
    ck_assert_mem_eq(got, "k=vv", 4);
    free(got);
    free(file);
}
END_TEST

START_TEST(a_late_tab_in_a_key_list_is_refused) {
    char file[1024] = "";
    char *end = file;
    for (int i = 0; i < 200; i++)
        end = stpcpy(end, "k\n");
    end = stpcpy(end, "a\t1\n");
    expect_reading(&(input_case){"f", file, "!line 201: this line has a tab"}, file, end - file);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("input");
    TCase *tests = tcase_create("input");
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, reads_each_case, 0, CASES);
    tcase_add_loop_test(tests, data_begins_where_the_corpus_says, 0,
                        sizeof header_corpus / sizeof *header_corpus);
    tcase_add_test(tests, encodings_and_line_ends_change_nothing);
    tcase_add_test(tests, utf16_needs_a_mark_or_a_flag_and_must_be_whole);
    tcase_add_test(tests, excels_unicode_text_has_quoted_cells);
    tcase_add_test(tests, a_nul_in_a_cell_is_kept);
    tcase_add_test(tests, random_csv_comes_back_exactly);
    tcase_add_test(tests, keys_stop_at_the_limit);
    tcase_add_test(tests, a_long_row_does_not_hide_the_header);
    tcase_add_test(tests, a_late_tab_in_a_key_list_is_refused);
    suite_add_tcase(suite, tests);
    return suite;
}
