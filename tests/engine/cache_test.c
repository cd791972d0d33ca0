#include "cache/cache.h"
#include "parts.h"

/* Reads a block as a table does, and says whether the cache had it. */
static bool hits(wn_cache *cache, uint64_t table, uint64_t block) {
    static const uint8_t contents[4000];
    bool wanted = false;
    wn_cached *cached = wn_cache_find(cache, (wn_block_id){table, block}, &wanted);
    if (wanted)
        wn_cache_insert(cache, (wn_block_id){table, block}, wn_slice(contents, sizeof contents));
    wn_cached_release(cached);
    return cached != NULL;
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

TCase *cache_tests(void) {
    TCase *tests = tcase_create("cache");
    tcase_add_test(tests, blocks_read_once_push_nothing_out_but_a_new_hot_set_gets_in);
    return tests;
}
