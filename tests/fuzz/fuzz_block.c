/* One block in its frame, raw or compressed: every move must stay inside it, and end. */
#include "fuzz/fuzz.h"

#include "sstable/block.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_KEY = 40
};

static void add_block(size_t entries, bool compress) {
    wn_block_builder builder = {0};
    for (size_t i = 0; i < entries; i++) {
        char key[LONGEST_KEY];
        snprintf(key, sizeof key, i % 7 ? "key%02zu" : "key%02zu with a rather long ending", i);
        wn_entry entry = {winnow_str(key), winnow_str(i % 3 ? "a value" : ""),
                          wn_tag(i * 100, i % 3 ? WN_VALUE : WN_TOMBSTONE)};
        FUZZ_REQUIRE(wn_block_add(&builder, &entry, i > 0 ? 3 : 0) == WINNOW_OK);
    }
    wn_contents block;
    winnow_buffer frame = {0};
    uint64_t digest = 0;
    FUZZ_REQUIRE(wn_block_finish(&builder, &block) == WINNOW_OK);
    FUZZ_REQUIRE(wn_frame_append(&frame, block, compress, 1, 0, &digest) == WINNOW_OK);
    fuzz_add_seed(wn_buffer_slice(&frame));
    winnow_buffer_free(&frame);
    wn_block_builder_deinit(&builder);
}

void fuzz_prepare(void) {
    for (size_t entries = 1; entries < 100; entries *= 4) {
        add_block(entries, false);
        add_block(entries, true);
    }
}

static void walk(wn_block_iterator *cursor, bool on_entry, bool forward, size_t most_steps) {
    for (size_t steps = 0; on_entry; steps++) {
        FUZZ_REQUIRE(steps <= most_steps && cursor->entry.key.size <= LONGEST_KEY);
        fuzz_touch(cursor->entry.value);
        on_entry = forward ? wn_block_next(cursor) : wn_block_prev(cursor);
    }
}

/* The block and the key have allocations of their exact sizes, for the sanitizer to guard. */
static void read_block(winnow_slice contents) {
    static const wn_order bytewise;
    uint8_t *key = malloc(LONGEST_KEY + WN_KEY_SLACK);
    uint8_t *block = malloc(wn_max(contents.size, 1));
    FUZZ_REQUIRE(key && block);
    wn_copy(block, contents.data, contents.size);
    wn_block_iterator cursor;
    wn_block_iterator_init(&cursor, wn_slice(block, contents.size), key, LONGEST_KEY);
    walk(&cursor, wn_block_first(&cursor), true, contents.size);
    walk(&cursor, wn_block_last(&cursor), false, contents.size);
    walk(&cursor, wn_block_seek(&cursor, &bytewise, winnow_str("key40")), true, contents.size);
    walk(&cursor, wn_block_seek(&cursor, &bytewise, winnow_str("key17")), false, contents.size);
    free(block);
    free(key);
}

/* Unpacking in steps, as a get does, stays in bounds too. */
static void unpack_half(winnow_slice bytes) {
    wn_frame frame;
    if (!wn_frame_open(bytes, 1, 0, &frame) || !frame.compressed)
        return;
    size_t end = frame.key_section_size + (frame.size - frame.key_section_size) / 2;
    uint8_t *contents = malloc(wn_max(frame.size, 1));
    FUZZ_REQUIRE(contents);
    if (wn_frame_decompress_keys(&frame, contents) &&
        wn_frame_decompress_rest(&frame, contents, end))
        fuzz_touch(wn_slice(contents, end));
    free(contents);
}

void fuzz_one(winnow_slice bytes) {
    unpack_half(bytes);
    winnow_buffer scratch = {0};
    winnow_slice contents;
    winnow_status status = wn_frame_decode(bytes, 1, 0, &scratch, &contents);
    FUZZ_REQUIRE(status == WINNOW_OK || status == WINNOW_CORRUPT);
    if (status == WINNOW_OK)
        read_block(contents);
    winnow_buffer_free(&scratch);
}
