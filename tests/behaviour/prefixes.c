/* Prefix filters skip tables, and never change a result. */
#include "behaviour/fixtures.h"

#include <stdio.h>

START_TEST(a_cursor_within_one_prefix_skips_tables_without_it) {
    enum {
        RUNS = 8,
        USERS = 400
    };
    winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none cache_size=0");
    for (int run = 0; run < RUNS; run++) {
        for (int n = run * 10; n < USERS * 10; n += n % 10 == 9 ? RUNS * 10 - 9 : 1) {
            char key[32];
            snprintf(key, sizeof key, "user%03d/%d", n / 10, n % 10);
            REQUIRE_OK(winnow_put(db, winnow_str(key), winnow_str(key), 0));
        }
        REQUIRE_OK(winnow_flush(db));
    }

    uint64_t reads[2];
    for (int with_prefixes = 0; with_prefixes < 2; with_prefixes++) {
        ck_assert_uint_eq(test_count(db, "prefix_skips"), 0);
        test_refilter(db, with_prefixes ? "filter_prefix=7" : "filter_prefix=0");
        uint64_t before = test_count(db, "cursor_file_reads");
        for (int user = 0; user < USERS; user++) {
            char texts[2][32];
            snprintf(texts[0], sizeof texts[0], "user%03d", user);
            snprintf(texts[1], sizeof texts[1], "user%02d%c", user / 10, '1' + user % 10);
            winnow_slice from = winnow_str(texts[0]);
            winnow_slice to = winnow_str(texts[1]);
            ck_assert_uint_eq(count_entries(db, WINNOW_READ(.from = &from, .to = &to)), 10);
        }
        reads[with_prefixes] = test_count(db, "cursor_file_reads") - before;
    }
    ck_assert_uint_gt(test_count(db, "prefix_skips"), USERS * (RUNS - 1) * 9 / 10);
    ck_assert_uint_lt(reads[1], reads[0] / 5);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Every key of up to three of these symbols, in order. */
static const unsigned char symbols[] = {0x00, 0x01, 0xfe, 0xff};

enum {
    WORDS = 1 + 4 + 4 * 4 + 4 * 4 * 4
};

static winnow_slice word(unsigned char bytes[3], size_t index) {
    size_t size = 0;
    for (size_t span = (WORDS - 1) / 4; index > 0; span /= 4) {
        index--;
        bytes[size++] = symbols[index / span];
        index %= span;
    }
    return (winnow_slice){bytes, size};
}

static bool stored(size_t index) {
    return index % 3 != 1 && index % 21 > 5;
}

static void require_at(winnow_cursor *cursor, winnow_status status, size_t index, size_t end) {
    unsigned char bytes[3];
    REQUIRE_STATUS(status, index < end ? WINNOW_OK : WINNOW_NOT_FOUND);
    REQUIRE(index >= end || test_same_bytes(winnow_cursor_key(cursor), word(bytes, index)),
            "the cursor is not at word %zu", index);
}

/* Seeks each word of [first, end), and steps back from it. */
static void seek_around(winnow_db *db, size_t first, size_t end) {
    unsigned char bytes[3][3];
    winnow_slice from = word(bytes[0], first);
    winnow_slice to = word(bytes[1], end < WORDS ? end : 0);
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, WINNOW_READ(.from = &from, .to = end < WORDS ? &to : NULL),
                                  &cursor));
    size_t previous = end;
    for (size_t sought = first; sought < end; sought++) {
        size_t next = sought;
        while (next < end && !stored(next))
            next++;
        require_at(cursor, winnow_cursor_seek(cursor, word(bytes[2], sought)), next, end);
        if (next < end)
            require_at(cursor, winnow_cursor_prev(cursor), previous, end);
        if (stored(sought))
            previous = sought;
    }
    require_at(cursor, winnow_cursor_last(cursor), previous, end);
    winnow_cursor_close(cursor);
}

START_TEST(seeks_around_every_key_agree_for_every_prefix_size) {
    static const char *const sizes[] = {"filter_prefix=1", "filter_prefix=2", "filter_prefix=3",
                                        "filter_prefix=0"};
    winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none filter_bits=30");
    for (size_t run = 0; run < 5; run++) {
        for (size_t index = run; index < WORDS; index += 5) {
            unsigned char bytes[3];
            if (stored(index))
                REQUIRE_OK(winnow_put(db, word(bytes, index), winnow_str(""), 0));
        }
        REQUIRE_OK(winnow_flush(db));
    }
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        test_refilter(db, sizes[i]);
        for (size_t first = 0; first < WORDS; first++)
            for (size_t end = first; end <= WORDS && end < first + 24; end++)
                seek_around(db, first, end);
    }
    ck_assert_uint_gt(test_count(db, "prefix_skips"), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *prefix_tests(void) {
    TCase *tests = tcase_create("prefixes");
    tcase_add_test(tests, a_cursor_within_one_prefix_skips_tables_without_it);
    tcase_add_test(tests, seeks_around_every_key_agree_for_every_prefix_size);
    return tests;
}
