#include "options/options.h"
#include "parts.h"

static const struct {
    const char *name, *text;
    wn_option option;
    uint64_t value;
} accepted[] = {
    {"memtable_size", "4096", WN_OPTION_MEMTABLE_SIZE, 4096},
    {"memtable_size", "1.5MiB", WN_OPTION_MEMTABLE_SIZE, 3 << 19},
    {"cache_size", "8 GiB", WN_OPTION_CACHE_SIZE, (uint64_t)8 << 30},
    {"filter_bits", "9.5", WN_OPTION_FILTER_BITS, 9500000},
    {"filter_bits", ".25", WN_OPTION_FILTER_BITS, 250000},
    {"filter", "ribbon", WN_OPTION_FILTER, WINNOW_FILTER_RIBBON},
    {"max_open_files", "auto", WN_OPTION_MAX_OPEN_FILES, WN_AUTO},
};

START_TEST(reads_values_and_remembers_the_kept_ones) {
    winnow_options options = wn_options_or_defaults(NULL);
    wn_option option = accepted[_i].option;
    ck_assert_int_eq(winnow_options_set(&options, accepted[_i].name, accepted[_i].text), WINNOW_OK);
    ck_assert_uint_eq(options.of[option], accepted[_i].value);

    wn_encoder kept = {0};
    wn_options_encode_kept(&options, &kept);
    winnow_options later = wn_options_or_defaults(NULL);
    bool is_kept = option != WN_OPTION_CACHE_SIZE && option != WN_OPTION_MAX_OPEN_FILES;
    uint64_t expected = is_kept ? accepted[_i].value : later.of[option];
    ck_assert(wn_options_recall(&later, wn_buffer_slice(&kept.bytes)));
    ck_assert_uint_eq(later.of[option], expected);
    winnow_buffer_free(&kept.bytes);
}
END_TEST

static const struct {
    const char *name, *text, *hint;
} refused[] = {
    {"memtable_size", "4095", "from 4KiB"},
    {"memtable_size", "64MB", "KiB, MiB or GiB"},
    {"memtable_size", "", "KiB, MiB or GiB"},
    {"cache_size", "-1", "from 0"},
    {"cache_size", "18446744073709551617", "from 0"},
    {"cache_size", "17179869184GiB", "from 0"},
    {"size_ratio", "2.5", "whole number"},
    {"filter_bits", "9,5", "9.5"},
    {"filter_bits", "nan", "9.5"},
    {"filter_bits", "64.1", "to 64"},
    {"filter", "bloom", "blocked"},
    {"filter_bit", "10", "did you mean 'filter_bits'"},
    {"zzz", "10", "memtable_size"},
};

START_TEST(refuses_with_what_would_be_right) {
    winnow_options options = wn_options_or_defaults(NULL);
    winnow_options before = options;
    ck_assert_int_eq(winnow_options_set(&options, refused[_i].name, refused[_i].text),
                     WINNOW_INVALID);
    ck_assert_msg(strstr(winnow_error(), refused[_i].hint), "%s", winnow_error());
    ck_assert_mem_eq(options.of, before.of, sizeof options.of);
}
END_TEST

TCase *options_tests(void) {
    TCase *tests = tcase_create("options");
    tcase_add_loop_test(tests, reads_values_and_remembers_the_kept_ones, 0,
                        sizeof accepted / sizeof *accepted);
    tcase_add_loop_test(tests, refuses_with_what_would_be_right, 0,
                        sizeof refused / sizeof *refused);
    return tests;
}
