/* Escaping, and the parsing and showing of numbers. */
#include "common/escape.h"
#include "common/output.h"
#include "common/parse.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static char *written_by(void (*write)(FILE *, winnow_slice), const char *bytes, size_t size) {
    char *text = NULL;
    size_t text_size = 0;
    FILE *out = open_memstream(&text, &text_size);
    write(out, (winnow_slice){bytes, size});
    fclose(out);
    return text;
}

START_TEST(escapes_what_would_be_acted_on) {
    static const struct {
        void (*write)(FILE *, winnow_slice);
        const char *bytes, *expected;
    } cases[] = {
        {write_escaped, "caf\xc3\xa9 \\\t\033[2J\x7f", "caf\xc3\xa9 \\\\\\t\\x1b[2J\\x7f"},
        {write_escaped, "\xc2\x9b\xe2\x80\x8f", "\\xc2\\x9b\\xe2\\x80\\x8f"},
        {write_escaped, "\xc0\xaf\xed\xa0\x80\xc3", "\\xc0\\xaf\\xed\\xa0\\x80\\xc3"},
        {write_printable, "a\\b\n", "a\\b\\n"},
        {write_dump_cell, "=1+2,@x; -y, z-", "\\x3d1+2,\\x40x;\\x20-y, z-"},
        {write_dump_cell, " a b ", "\\x20a b\\x20"},
        {write_dump_cell, "\"a\"", "\\x22a\""},
        {write_dump_cell, "# end of dump: 0 rows", "\\x23 end of dump: 0 rows"},
        {write_csv_cell, "=A1", "'=A1"},
        {write_csv_cell, " +1,\"x\"\n", "\"' +1,\"\"x\"\"\\n\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        char *text = written_by(cases[i].write, cases[i].bytes, strlen(cases[i].bytes));
        ck_assert_str_eq(text, cases[i].expected);
        free(text);
    }
}
END_TEST

START_TEST(any_bytes_survive_a_dump_cell) {
    uint64_t state = test_seed();
    for (int round = 0; round < 5000; round++) {
        char bytes[16];
        size_t size = test_random(&state) % sizeof bytes;
        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)(round % 2 ? test_random(&state)
                                        : (uint64_t) "\\x0 ,=\"\xc3\xa9"[test_random(&state) % 10]);
        char *text = written_by(write_dump_cell, bytes, size);
        size_t length = strlen(text);
        ck_assert(utf8_valid((winnow_slice){text, length}) && !strpbrk(text, "\t\r\n\033"));
        ck_assert(unescape(text, &length) && length == size && memcmp(text, bytes, size) == 0);
        free(text);
    }
}
END_TEST

START_TEST(json_keeps_bytes_that_are_not_text) {
    json_t *row = json_object();
    set_bytes(row, "a", (winnow_slice){"x\\", 2});
    set_bytes(row, "b", (winnow_slice){"x\xff", 2});
    json_t *portable = portable_json(row);
    char *text = json_dumps(portable, JSON_COMPACT);
    ck_assert_str_eq(text, "{\"a\":\"x\\\\\",\"b\":\"x\\\\xff\",\"b_hex\":\"78ff\"}");
    free(text);
    json_decref(portable);
    json_decref(row);
}
END_TEST

START_TEST(numbers_are_parsed_strictly) {
    uint64_t count = 0;
    double real = 0;
    ck_assert(parse_count("18446744073709551615", &count) && count == UINT64_MAX);
    ck_assert(parse_count("2.5e6", &count) && count == 2500000);
    ck_assert(parse_size("3MiB", &count) && count == 3 << 20);
    ck_assert(parse_size("1.5KiB", &count) && count == 1536);
    ck_assert(parse_size("0.25 GiB", &count) && count == 1 << 28);
    ck_assert(parse_count("1.2345678901e+10", &count) && count == 12345678901);
    ck_assert(!parse_count("1.5", &count) && !parse_count("1e", &count));
    ck_assert(parse_real("-9.5", &real) && real == -9.5);
    static const char *const not_sizes[] = {"",      "-1",
                                            " 1",    "1 ",
                                            "1.000", "1,000",
                                            "0x10",  "1e-1",
                                            "1MB",   "18446744073709551616",
                                            "KiB",   "17179869184GiB"};
    for (size_t i = 0; i < sizeof not_sizes / sizeof not_sizes[0]; i++)
        ck_assert_msg(!parse_size(not_sizes[i], &count), "accepted '%s'", not_sizes[i]);
    static const char *const not_reals[] = {"", "nan", "inf", "1e999", "9,5", "0x1p2", "1-"};
    for (size_t i = 0; i < sizeof not_reals / sizeof not_reals[0]; i++)
        ck_assert_msg(!parse_real(not_reals[i], &real), "accepted '%s'", not_reals[i]);
}
END_TEST

START_TEST(numbers_are_shown_briefly) {
    static const struct {
        double value;
        number_style style;
        const char *expected;
    } cases[] = {
        {0.00967, SHOW_PERCENT, "0.967%"},   {1, SHOW_PERCENT, "100%"},
        {1536, SHOW_SIZE, "1.50 KiB"},       {0, SHOW_SIZE, "0 B"},
        {0.0012344, SHOW_PLAIN, "0.001234"}, {1234567.8, SHOW_PLAIN, "1234568"},
        {9.9999, SHOW_PLAIN, "10.00"},       {86400, SHOW_TIME, "1970-01-02 00:00:00 UTC"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        shown_number shown = show_number(cases[i].value, cases[i].style);
        ck_assert_str_eq(shown.text, cases[i].expected);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("text");
    TCase *tests = tcase_create("text");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, escapes_what_would_be_acted_on);
    tcase_add_test(tests, any_bytes_survive_a_dump_cell);
    tcase_add_test(tests, json_keeps_bytes_that_are_not_text);
    tcase_add_test(tests, numbers_are_parsed_strictly);
    tcase_add_test(tests, numbers_are_shown_briefly);
    suite_add_tcase(suite, tests);
    return suite;
}
