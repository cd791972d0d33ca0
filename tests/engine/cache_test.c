#include "base/hash.h"
#include "cache/cache.h"
#include "parts.h"

enum {
    BLOCK_SIZE = 4000
};

typedef enum {
    HIT,
    COPIED_IN,
    TURNED_AWAY
} outcome;

/* Reads a block as a table does. */
static outcome read_block(wn_cache *cache, wn_block_id id, size_t size) {
    wn_cached *found = wn_cache_find(cache, id, false);
    if (found) {
        wn_cached_release(found);
        return HIT;
    }
    if (!wn_cache_admits(cache, id, size))
        return TURNED_AWAY;
    uint8_t bytes[BLOCK_SIZE];
    wn_cache_insert(cache, id, wn_slice(memset(bytes, (int)id.table, size), size));
    return COPIED_IN;
}

static bool hits(wn_cache *cache, uint64_t table, uint64_t block) {
    return read_block(cache, (wn_block_id){table, block}, BLOCK_SIZE) == HIT;
}

static bool holds(wn_cache *cache, uint64_t table, uint64_t block) {
    wn_cached *found = wn_cache_find(cache, (wn_block_id){table, block}, true);
    bool held = found != NULL;
    wn_cached_release(found);
    return held;
}

static size_t count_hits(wn_cache *cache, uint64_t table, uint64_t blocks) {
    size_t count = 0;
    for (uint64_t block = 0; block < blocks; block++)
        count += hits(cache, table, block);
    return count;
}

START_TEST(a_scan_leaves_hot_blocks_alone_but_a_new_hot_set_gets_in) {
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    ck_assert_uint_eq(count_hits(cache, 1, 150), 0);
    ck_assert_uint_eq(count_hits(cache, 1, 150), 150);
    ck_assert_uint_eq(count_hits(cache, 1, 150), 150);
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

/* The throttle lets one of the first 32 through, and its hits then pay for the others. */
START_TEST(blocks_that_are_wanted_again_at_once_get_in_at_their_first_miss) {
    wn_cache *cache = full_cache();
    for (uint64_t block = 0; block < 1000; block++) {
        hits(cache, 2, block);
        ck_assert(hits(cache, 2, block) || block < 32);
    }
    wn_cache_free(cache);
}
END_TEST

START_TEST(a_held_block_keeps_its_bytes_when_it_is_pushed_out) {
    wn_cache *cache = full_cache();
    wn_cached *held = wn_cache_find(cache, (wn_block_id){1, 10}, false);
    ck_assert_ptr_nonnull(held);
    for (uint64_t read = 0; read < 3000; read++)
        hits(cache, 2, read / 3);
    ck_assert(!holds(cache, 1, 10));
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
    while (read_block(cache, (wn_block_id){2, 0}, BLOCK_SIZE - 300) == TURNED_AWAY)
        continue;
    ck_assert(holds(cache, 2, 0));
    ck_assert_uint_eq(wn_cache_memory(cache), memory);
    wn_cache_free(cache);
}
END_TEST

/* Block 0 is hit twice, block 1 once, and block 2 is only peeked at. */
START_TEST(two_hits_promote_a_block_and_peeks_do_not) {
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    count_hits(cache, 1, 3);
    ck_assert(hits(cache, 1, 0) && hits(cache, 1, 0) && hits(cache, 1, 1));
    for (int peek = 0; peek < 5; peek++)
        ck_assert(holds(cache, 1, 2));
    count_hits(cache, 2, 10000);
    ck_assert(holds(cache, 1, 0));
    ck_assert(!holds(cache, 1, 1));
    ck_assert(!holds(cache, 1, 2));
    wn_cache_free(cache);
}
END_TEST

START_TEST(a_ghost_returns_to_the_main_queue_unless_it_is_too_old) {
    bool too_old = _i;
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    for (uint64_t block = 0; block == 0 || holds(cache, 1, 0); block++)
        hits(cache, 1, block);
    count_hits(cache, 2, too_old ? 300 : 100);
    ck_assert(!hits(cache, 1, 0));
    count_hits(cache, 3, 20000);
    ck_assert_int_eq(holds(cache, 1, 0), !too_old);
    wn_cache_free(cache);
}
END_TEST

START_TEST(uniform_reads_of_far_more_than_fits_copy_few_blocks) {
    wn_cache *cache = full_cache();
    size_t count[TURNED_AWAY + 1] = {0};
    for (uint64_t read = 0; read < 50000; read++) {
        uint64_t block = wn_hash(wn_slice(&read, sizeof read)) % 12800;
        count[read_block(cache, (wn_block_id){1, block}, BLOCK_SIZE)]++;
    }
    ck_assert_uint_gt(count[HIT], 900); /* the cache holds 2% of the blocks */
    ck_assert_uint_lt(count[COPIED_IN], 3500);
    wn_cache_free(cache);
}
END_TEST

START_TEST(blocks_of_any_size_stay_within_the_budget) {
    static const uint64_t capacities[] = {1, 3000, 20000, 5 * WN_MIB};
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(capacities[_i], &cache), WINNOW_OK);
    uint64_t most = 0;
    for (uint64_t read = 0; read < 20000; read++) {
        uint64_t block = wn_hash(wn_slice(&read, sizeof read)) % 5000;
        read_block(cache, (wn_block_id){1, block}, block % BLOCK_SIZE);
        most = wn_max(most, wn_cache_memory(cache));
    }
    ck_assert_uint_le(most, capacities[_i]);
    ck_assert_uint_ge(most, capacities[_i] * 9 / 10);
    wn_cache_free(cache);
}
END_TEST

START_TEST(a_block_that_two_readers_missed_is_stored_once) {
    wn_cache *cache;
    ck_assert_int_eq(wn_cache_new(WN_MIB, &cache), WINNOW_OK);
    wn_block_id id = {1, 0};
    ck_assert(wn_cache_admits(cache, id, 5));
    ck_assert_int_eq(read_block(cache, id, 5), COPIED_IN);
    uint64_t memory = wn_cache_memory(cache);
    wn_cache_insert(cache, id, wn_slice("\1\1\1\1\1", 5));
    ck_assert_uint_eq(wn_cache_memory(cache), memory);
    wn_cache_free(cache);
}
END_TEST

TCase *cache_tests(void) {
    TCase *tests = tcase_create("cache");
    tcase_add_test(tests, a_scan_leaves_hot_blocks_alone_but_a_new_hot_set_gets_in);
    tcase_add_test(tests, blocks_that_are_wanted_again_at_once_get_in_at_their_first_miss);
    tcase_add_test(tests, a_held_block_keeps_its_bytes_when_it_is_pushed_out);
    tcase_add_test(tests, a_newcomer_takes_over_the_memory_of_the_block_that_leaves);
    tcase_add_test(tests, two_hits_promote_a_block_and_peeks_do_not);
    tcase_add_loop_test(tests, a_ghost_returns_to_the_main_queue_unless_it_is_too_old, 0, 2);
    tcase_add_test(tests, uniform_reads_of_far_more_than_fits_copy_few_blocks);
    tcase_add_loop_test(tests, blocks_of_any_size_stay_within_the_budget, 0, 4);
    tcase_add_test(tests, a_block_that_two_readers_missed_is_stored_once);
    return tests;
}
