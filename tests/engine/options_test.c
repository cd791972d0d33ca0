#include "options/options.h"
#include "parts.h"

#define FIELD(field) offsetof(winnow_options, field)

static uint64_t value_at(const winnow_options *options, size_t field) {
    return *(const uint64_t *)((const char *)options + field);
}

static const struct {
    const char *name, *text;
    size_t field;
    uint64_t value;
} accepted[] = {
    {"memtable_size", "4096", FIELD(config.memtable_size), 4096},
    {"memtable_size", "1.5MiB", FIELD(config.memtable_size), 3 << 19},
    {"cache_size", "8 GiB", FIELD(config.cache_size), (uint64_t)8 << 30},
    {"filter_bits", "9.5", FIELD(filter_bits), 9500000},
    {"filter_bits", ".25", FIELD(filter_bits), 250000},
    {"filter", "ribbon", FIELD(filter), WINNOW_FILTER_RIBBON},
    {"max_open_files", "auto", FIELD(config.max_open_files), WN_AUTO},
};

START_TEST(reads_values_and_remembers_the_kept_ones) {
    winnow_options options = wn_options_or_defaults(NULL);
    size_t field = accepted[_i].field;
    ck_assert_int_eq(winnow_options_set(&options, accepted[_i].name, accepted[_i].text), WINNOW_OK);
    ck_assert_uint_eq(value_at(&options, field), accepted[_i].value);

    wn_encoder kept = {0};
    wn_options_encode_kept(&options, &kept);
    winnow_options later = wn_options_or_defaults(NULL);
    bool is_kept = field != FIELD(config.cache_size) && field != FIELD(config.max_open_files);
    uint64_t expected = is_kept ? accepted[_i].value : value_at(&later, field);
    ck_assert(wn_options_recall(&later, wn_buffer_slice(&kept.bytes)));
    ck_assert_uint_eq(value_at(&later, field), expected);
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
    unsigned char before[sizeof options];
    memcpy(before, &options, sizeof options);
    ck_assert_int_eq(winnow_options_set(&options, refused[_i].name, refused[_i].text),
                     WINNOW_INVALID);
    ck_assert_msg(strstr(winnow_error(), refused[_i].hint), "%s", winnow_error());
    ck_assert_mem_eq(&options, before, sizeof options);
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
