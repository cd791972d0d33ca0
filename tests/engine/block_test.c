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

/* Whether a frame shows the key section of a block of 16-byte keys as it is. */
static bool stores_keys_plainly(bool random_keys) {
    static const uint8_t value[100];
    uint64_t random = 1;
    wn_block_builder builder = {0};
    for (uint64_t i = 0; i < 32; i++) {
        uint64_t key[] = {i, random_keys ? test_random(&random) : 0};
        key[0] |= random_keys ? test_random(&random) << 32 : 0;
        wn_entry entry = {{key, sizeof key}, {value, sizeof value}, wn_tag(i << 20, WN_VALUE)};
        ck_assert_int_eq(wn_block_add(&builder, &entry, 0), WINNOW_OK);
    }
    wn_contents block;
    winnow_buffer stored = {0};
    uint64_t digest = 0;
    wn_frame frame;
    ck_assert_int_eq(wn_block_finish(&builder, &block), WINNOW_OK);
    ck_assert_int_eq(wn_frame_append(&stored, block, true, 1, 0, &digest), WINNOW_OK);
    ck_assert(wn_frame_open(wn_buffer_slice(&stored), 1, 0, &frame) && frame.compressed);
    bool plain = memmem(stored.data, stored.size, block.bytes.data, block.key_section_size);
    wn_block_builder_deinit(&builder);
    winnow_buffer_free(&stored);
    return plain;
}

START_TEST(keys_that_hardly_compress_are_stored_in_one_piece) {
    ck_assert(stores_keys_plainly(true));
    ck_assert(!stores_keys_plainly(false));
}
END_TEST

/* The block ends where its allocation does, so a sanitizer sees any read beyond it. */
static void require_same_steps(winnow_slice block) {
    uint8_t keys[2][LONGEST_KEY + WN_KEY_SLACK];
    wn_block_iterator both[2];
    bool on_entry = true;
    for (size_t i = 0; i < 2; i++) {
        wn_block_iterator_init(&both[i], block, keys[i], LONGEST_KEY);
        on_entry = wn_block_first(&both[i]);
    }
    while (on_entry) {
        on_entry = wn_block_next(&both[0]);
        if (on_entry != wn_block_next_in_general(&both[1]) || both[0].damaged != both[1].damaged ||
            !wn_same_bytes(both[0].entry.key, both[1].entry.key) ||
            both[0].entry.value.data != both[1].entry.value.data ||
            both[0].entry.value.size != both[1].entry.value.size ||
            both[0].entry.tag != both[1].entry.tag)
            ck_abort_msg("the two steps differ");
    }
}

START_TEST(the_quick_step_agrees_with_the_general_one_even_on_damage) {
    static sample made;
    uint64_t random = test_seed();
    for (size_t round = 0; round < 20; round++) {
        make_sample(&made, round * round, false, &random);
        wn_frame frame;
        ck_assert(wn_frame_open(wn_buffer_slice(&made.frame), 1, 0, &frame));
        require_same_steps(frame.rest);
        uint8_t *block = malloc(frame.size);
        for (size_t trial = 0; trial < 200; trial++) {
            wn_store_bytes(block, frame.rest);
            size_t at = test_random(&random) % wn_min(frame.size, made.count * 8);
            size_t length = trial % 2 ? 1 : wn_min(frame.size - at, 1 + test_random(&random) % 24);
            memset(block + at, (int)(test_random(&random) % (trial % 4 == 1 ? 20 : 256)), length);
            require_same_steps(wn_slice(block, frame.size));
        }
        free(block);
    }
    winnow_buffer_free(&made.frame);
}
END_TEST

/* A walk would wait for ever for such an entry to be read. */
START_TEST(a_stored_entry_with_a_placeholders_tag_is_damage) {
    static const uint8_t value[100];
    for (size_t size = 0; size <= sizeof value; size += sizeof value) {
        wn_block_builder builder = {0};
        wn_entry entry = {winnow_str("key"), {value, size}, wn_placeholder_tag(_i)};
        wn_contents block;
        ck_assert_int_eq(wn_block_add(&builder, &entry, 0), WINNOW_OK);
        ck_assert_int_eq(wn_block_finish(&builder, &block), WINNOW_OK);
        uint8_t key[LONGEST_KEY + WN_KEY_SLACK];
        wn_block_iterator entries;
        wn_block_iterator_init(&entries, block.bytes, key, LONGEST_KEY);
        ck_assert(!wn_block_first(&entries) && entries.damaged);
        wn_block_builder_deinit(&builder);
    }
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
    tcase_add_test(tests, keys_that_hardly_compress_are_stored_in_one_piece);
    tcase_add_test(tests, the_quick_step_agrees_with_the_general_one_even_on_damage);
    tcase_add_loop_test(tests, a_stored_entry_with_a_placeholders_tag_is_damage, 0, 2);
    tcase_add_test(tests, checksums_are_xxh3_at_every_length);
    return tests;
}
