#include "cache/cache.h"
#include "parts.h"

enum {
    BLOCK_SIZE = 4000
};

/* Reads a block as a table does, and says whether the cache had it. */
static bool hits(wn_cache *cache, uint64_t table, uint64_t block) {
    wn_block_id id = {table, block};
    wn_cached *found = wn_cache_find(cache, id);
    wn_cached *admitted = found ? NULL : wn_cache_admit(cache, id, BLOCK_SIZE, false);
    if (admitted) {
        uint8_t bytes[BLOCK_SIZE];
        wn_cache_publish(cache, admitted, memset(bytes, (int)table, sizeof bytes));
    }
    wn_cached_release(found);
    return found != NULL;
}

static size_t count_hits(wn_cache *cache, uint64_t table, uint64_t blocks) {
    size_t count = 0;
    for (uint64_t block = 0; block < blocks; block++)
        count += hits(cache, table, block);
    return count;
}

START_TEST(blocks_read_once_push_nothing_out_but_a_new_hot_set_gets_in) {
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    ck_assert_uint_eq(count_hits(cache, 1, 150), 0);
    ck_assert_uint_eq(count_hits(cache, 2, 10000), 0);
    ck_assert_uint_eq(count_hits(cache, 1, 150), 150);
    for (int round = 0; round < 20; round++)
        count_hits(cache, 3, 200);
    ck_assert_uint_eq(count_hits(cache, 3, 200), 200);
    ck_assert_uint_le(wn_cache_memory(cache), WN_MIB);
    wn_cache_free(cache);
}
END_TEST

static wn_cache *full_cache(void) {
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    count_hits(cache, 1, 300);
    return cache;
}

START_TEST(blocks_that_are_wanted_again_at_once_get_in_at_their_first_miss) {
    wn_cache *cache = full_cache();
    size_t second_reads_that_hit = 0;
    for (uint64_t block = 0; block < 1000; block++) {
        hits(cache, 2, block);
        second_reads_that_hit += hits(cache, 2, block);
        hits(cache, 2, block);
    }
    ck_assert_uint_ge(second_reads_that_hit, 990);
    wn_cache_free(cache);
}
END_TEST

START_TEST(a_held_block_keeps_its_bytes_when_it_is_pushed_out) {
    wn_cache *cache = full_cache();
    wn_cached *held = wn_cache_find(cache, (wn_block_id){1, 0});
    ck_assert_ptr_nonnull(held);
    for (uint64_t read = 0; read < 3000; read++)
        hits(cache, 2, read / 3);
    ck_assert_ptr_null(wn_cache_find(cache, (wn_block_id){1, 0}));
    uint8_t expected[BLOCK_SIZE];
    memset(expected, 1, sizeof expected);
    ck_assert(wn_same_bytes(wn_cached_bytes(held), wn_slice(expected, sizeof expected)));
    wn_cached_release(held);
    wn_cache_free(cache);
}
END_TEST

/* Memory that goes back to malloc can be stranded in the arena of the thread that allocated it. */
START_TEST(a_newcomer_takes_over_the_memory_of_the_block_that_leaves) {
    wn_cache *cache = full_cache();
    uint64_t memory = wn_cache_memory(cache);
    wn_cached *smaller = NULL;
    for (int miss = 0; miss < 100 && !smaller; miss++)
        smaller = wn_cache_admit(cache, (wn_block_id){2, 0}, BLOCK_SIZE - 300, false);
    ck_assert_ptr_nonnull(smaller);
    static const uint8_t bytes[BLOCK_SIZE];
    wn_cache_publish(cache, smaller, bytes);
    ck_assert_uint_eq(wn_cache_memory(cache), memory);
    wn_cache_free(cache);
}
END_TEST

TCase *cache_tests(void) {
    TCase *tests = tcase_create("cache");
    tcase_add_test(tests, blocks_read_once_push_nothing_out_but_a_new_hot_set_gets_in);
    tcase_add_test(tests, blocks_that_are_wanted_again_at_once_get_in_at_their_first_miss);
    tcase_add_test(tests, a_held_block_keeps_its_bytes_when_it_is_pushed_out);
    tcase_add_test(tests, a_newcomer_takes_over_the_memory_of_the_block_that_leaves);
    return tests;
}
