#include "base/order.h"
#include "parts.h"
#include "sstable/block.h"

#include <stdlib.h>
#include <winnow/filter.h>

enum {
    MOST_ENTRIES = 1100,
    LONGEST_KEY = 8,
    LONGEST_VALUE = 70000 /* past what a restart can count */
};

typedef struct {
    uint8_t keys[MOST_ENTRIES][LONGEST_KEY];
    wn_entry entries[MOST_ENTRIES];
    size_t count;
    winnow_buffer frame;
} sample;

/* Fills a block with values of up to `longest` bytes, cut from a text that compresses. */
static void make_sample(sample *made, size_t longest, bool compress, uint64_t *random) {
    static uint8_t text[2 * LONGEST_VALUE];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = i % 40 < 10 ? (uint8_t)test_random(random) : 'x';
    wn_block_builder builder = {0};
    for (made->count = 0; made->count < MOST_ENTRIES; made->count++) {
        size_t i = made->count;
        wn_store64(made->keys[i], __builtin_bswap64(i * 3));
        winnow_slice value = {text + test_random(random) % LONGEST_VALUE,
                              test_random(random) % (longest + 1)};
        wn_entry entry = {{made->keys[i], LONGEST_KEY}, value, wn_tag(i + 1, WN_VALUE)};
        if (!wn_block_has_room(&builder, &entry, WN_BLOCK_SIZE))
            break;
        size_t shared = i > 0 ? wn_common_prefix(made->entries[i - 1].key, entry.key) : 0;
        ck_assert_int_eq(wn_block_add(&builder, &entry, shared), WINNOW_OK);
        made->entries[i] = entry;
    }
    wn_contents block;
    uint64_t digest = 0;
    made->frame.size = 0;
    ck_assert_int_eq(wn_block_finish(&builder, &block), WINNOW_OK);
    ck_assert_int_eq(wn_frame_append(&made->frame, block, compress, 1, 0, &digest), WINNOW_OK);
    wn_block_builder_deinit(&builder);
}

/* Starts each search from wrong bytes, so that it can see nothing that it did not decompress. */
static bool finds_by_unpacking_in_steps(const wn_frame *frame, const wn_entry *wanted) {
    static const wn_order bytewise;
    static uint8_t contents[2 * LONGEST_VALUE];
    uint8_t key[LONGEST_KEY + WN_KEY_SLACK];
    wn_block_iterator cursor;
    memset(contents, 0xee, frame->size);
    if (!wn_frame_decompress_keys(frame, contents))
        return false;
    wn_block_iterator_init(&cursor, wn_slice(contents, frame->size), key, LONGEST_KEY);
    if (!wn_block_seek(&cursor, &bytewise, wanted->key) || cursor.entry.tag != wanted->tag)
        return false;
    size_t end = (size_t)(wn_bytes(cursor.entry.value) - contents) + cursor.entry.value.size;
    return wn_frame_decompress_rest(frame, contents, end) &&
           wn_same_bytes(cursor.entry.value, wanted->value);
}

START_TEST(a_get_needs_only_the_front_and_the_values_up_to_its_own) {
    static const size_t longest[] = {0, 3, 100, 1500, LONGEST_VALUE};
    static sample made;
    uint64_t random = test_seed();
    size_t compressed = 0;
    for (size_t round = 0; round < 50; round++) {
        make_sample(&made, longest[round % 5], true, &random);
        wn_frame frame;
        ck_assert(wn_frame_open(wn_buffer_slice(&made.frame), 1, 0, &frame));
        compressed += frame.compressed;
        for (size_t i = 0; frame.compressed && i < made.count; i++) {
            if (!finds_by_unpacking_in_steps(&frame, &made.entries[i]))
                ck_abort_msg("round %zu, entry %zu of %zu", round, i, made.count);
        }
    }
    ck_assert_uint_ge(compressed, 25);
    winnow_buffer_free(&made.frame);
}
END_TEST

START_TEST(a_frame_shows_its_blocks_end_mark_whether_compressed_or_not) {
    static sample made;
    uint64_t random = test_seed();
    for (size_t round = 0; round < 40; round++) {
        make_sample(&made, round / 2 * round, round % 2, &random);
        const uint8_t *checksum = (uint8_t *)made.frame.data + made.frame.size - 8;
        ck_assert_uint_eq(wn_load32(checksum - 4), WN_BLOCK_END);
    }
    winnow_buffer_free(&made.frame);
}
END_TEST

/* The filter library calls xxHash's own build, which has no part in the engine's vector code. */
START_TEST(checksums_are_xxh3_at_every_length) {
    uint8_t bytes[3000];
    uint64_t random = test_seed();
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)test_random(&random);
    for (size_t size = 0; size < sizeof bytes; size++) {
        const uint8_t *start = bytes + sizeof bytes - size;
        if (wn_hash(wn_slice(start, size)) != winnow_filter_hash(start, size))
            ck_abort_msg("%zu bytes", size);
    }
}
END_TEST

TCase *block_tests(void) {
    TCase *tests = tcase_create("blocks");
    tcase_add_test(tests, a_get_needs_only_the_front_and_the_values_up_to_its_own);
    tcase_add_test(tests, a_frame_shows_its_blocks_end_mark_whether_compressed_or_not);
    tcase_add_test(tests, checksums_are_xxh3_at_every_length);
    return tests;
}
