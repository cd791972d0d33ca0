#include "base/hash.h"
#include "cache/cache.h"
#include "parts.h"

enum {
    ROW = 120,
    BLOCK = 4000,
    LARGEST = 30000
};

typedef enum {
    HIT,
    COPIED_IN,
    TURNED_AWAY
} outcome;

static wn_cache *cache;
static winnow_buffer found;

static void open_cache(uint64_t capacity) {
    ck_assert_int_eq(wn_cache_new(capacity, &cache), WINNOW_OK);
}

static void close_cache(void) {
    wn_cache_free(cache);
    winnow_buffer_free(&found);
}

static wn_cache_key key_of(uint64_t owner, const uint64_t *number) {
    winnow_slice name = wn_slice(number, sizeof *number);
    return wn_cache_key_of(owner, name, wn_hash(name));
}

/* An item's contents follow from its key. */
static const uint8_t *contents_for(wn_cache_key key) {
    static uint8_t noise[2 * LARGEST];
    for (uint64_t i = noise[0] ? sizeof noise : 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)(wn_hash(wn_slice(&i, sizeof i)) | (i == 0));
    return noise + (key.hash ^ wn_hash(key.name) >> 9) % LARGEST;
}

/* Reads an item as a table does, and checks what a hit gives. */
static outcome read_key(wn_cache_key key, size_t size) {
    const uint8_t *contents = contents_for(key);
    if (wn_cache_find(cache, key, false, &found)) {
        if (!wn_same_bytes(wn_buffer_slice(&found), wn_slice(contents, size)))
            ck_abort_msg("an item has the wrong contents");
        return HIT;
    }
    if (!wn_cache_admits(cache, key, size, true))
        return TURNED_AWAY;
    wn_cache_insert(cache, key, wn_slice(contents, size / 3),
                    wn_slice(contents + size / 3, size - size / 3));
    return COPIED_IN;
}

static bool hits(uint64_t owner, uint64_t number) {
    return read_key(key_of(owner, &number), ROW) == HIT;
}

static bool holds(uint64_t owner, uint64_t number) {
    return wn_cache_holds(cache, key_of(owner, &number));
}

static size_t count_hits(uint64_t owner, uint64_t items) {
    size_t count = 0;
    for (uint64_t number = 0; number < items; number++)
        count += hits(owner, number);
    return count;
}

/* Its main queue has room for about 720 rows, and its small queue for 90. */
static void open_full_cache(void) {
    open_cache(128 * WN_KIB);
    count_hits(99, 1000);
}

/* The scan reads each item once, or three times in a row. */
START_TEST(a_scan_leaves_hot_items_alone_but_a_new_hot_set_gets_in) {
    open_full_cache();
    ck_assert_uint_eq(count_hits(1, 400), 0);
    count_hits(1, 400);
    count_hits(1, 400);
    count_hits(98, 10); /* hits count only once other items have come after */
    ck_assert_uint_eq(count_hits(1, 400), 400);
    for (uint64_t read = 0; read < 30000; read++)
        hits(2, _i ? read / 3 : read);
    ck_assert_uint_eq(count_hits(1, 400), 400);
    for (int round = 0; round < 10; round++)
        count_hits(3, 500);
    ck_assert_uint_eq(count_hits(3, 500), 500);
}
END_TEST

START_TEST(a_hit_promotes_an_item_and_peeks_do_not) {
    open_full_cache();
    count_hits(1, 40);
    ck_assert(hits(1, 0));
    uint64_t peeked = 1;
    for (int peek = 0; peek < 5; peek++)
        ck_assert(holds(1, 1) && wn_cache_find(cache, key_of(1, &peeked), true, &found));
    count_hits(2, 10000);
    ck_assert(holds(1, 0));
    ck_assert(!holds(1, 1));
}
END_TEST

START_TEST(a_ghost_returns_to_the_main_queue_unless_it_is_too_old) {
    bool too_old = _i;
    open_full_cache();
    for (uint64_t number = 0; number == 0 || holds(1, 0); number++)
        hits(1, number);
    count_hits(2, too_old ? 800 : 100);
    ck_assert(!hits(1, 0));
    count_hits(3, 10000);
    ck_assert_int_eq(holds(1, 0), !too_old);
}
END_TEST

START_TEST(a_full_cache_takes_a_large_item_at_its_second_miss) {
    open_cache(WN_MIB);
    uint64_t number = 0;
    ck_assert(!wn_cache_admits(cache, key_of(3, &number), BLOCK, false));
    ck_assert_int_eq(read_key(key_of(1, &number), BLOCK), COPIED_IN);
    size_t count[TURNED_AWAY + 1] = {0};
    for (uint64_t read = 0; read < 50000; read++) {
        number = wn_hash(wn_slice(&read, sizeof read)) % 10000;
        count[read_key(key_of(1, &number), BLOCK)]++;
    }
    ck_assert_uint_gt(count[HIT], 900); /* the cache holds 2% of the blocks */
    ck_assert_uint_lt(count[COPIED_IN], 500);
    ck_assert_int_eq(read_key(key_of(2, &number), BLOCK), TURNED_AWAY);
    ck_assert_int_eq(read_key(key_of(2, &number), BLOCK), COPIED_IN);
    ck_assert_int_eq(read_key(key_of(2, &number), BLOCK), HIT);
}
END_TEST

/* Names and contents of many sizes meet the ends of the rings at every place. Four names share a
 * hash. */
START_TEST(items_of_any_size_keep_their_bytes_and_stay_within_the_budget) {
    static const uint64_t capacities[] = {1, 700, 3000, 20000, 100001, 3 * WN_MIB};
    open_cache(capacities[_i]);
    uint64_t random = test_seed();
    uint64_t most = 0;
    size_t hit_count = 0;
    for (uint64_t read = 0; read < 30000; read++) {
        uint64_t number = test_random(&random) % (1U << test_random(&random) % 17);
        uint64_t name[12] = {number, number, number, number, [11] = number};
        winnow_slice bytes = wn_slice(name, number == 0 ? 0 : 8 + number / 4 % 89);
        wn_cache_key key = key_of(1, &(uint64_t){number / 4});
        key.name = bytes;
        hit_count += read_key(key, number * 7919 % (number % 16 == 5 ? LARGEST : 300)) == HIT;
        most = wn_max(most, wn_cache_memory(cache));
    }
    ck_assert_uint_le(most, capacities[_i]);
    if (capacities[_i] >= 3000) {
        ck_assert_uint_ge(most, capacities[_i] * 9 / 10);
        ck_assert_uint_gt(hit_count, 3000);
    }
}
END_TEST

typedef struct {
    wn_cache_pinned pinned;
    const uint8_t *expected;
} pin;

static void check_contents(const pin *held) {
    winnow_slice contents = held->pinned.contents;
    if (!wn_same_bytes(contents, wn_slice(held->expected, contents.size)))
        ck_abort_msg("a pinned item has the wrong contents");
}

static bool try_to_pin(pin *held, wn_cache_key key) {
    held->expected = contents_for(key);
    if (wn_cache_pin(cache, key, true, &found, &held->pinned))
        check_contents(held);
    return held->pinned.item != NULL;
}

static void check_and_unpin(pin *held) {
    if (!held->pinned.item)
        return;
    check_contents(held);
    wn_cache_unpin(&held->pinned);
}

/* The first pin lasts from the smallest ring on, and the others for up to many laps. */
START_TEST(pinned_items_stay_in_place_while_the_cache_grows_and_evicts_round_them) {
    static const uint64_t capacities[] = {40000, 300000, 2 * WN_MIB};
    open_cache(capacities[_i]);
    uint64_t random = test_seed();
    pin pins[8] = {0};
    size_t pinned = 0;
    size_t late_hits = 0;
    for (uint64_t read = 0; read < 40000; read++) {
        uint64_t number = test_random(&random) % (1U << test_random(&random) % 17);
        wn_cache_key key = key_of(1 + read / 10000, &number);
        outcome result = read_key(key, number * 7919 % (number % 4 == 1 ? BLOCK : 300));
        late_hits += read >= 30000 && result == HIT;
        pin *held = &pins[read == 0 ? 0 : 1 + test_random(&random) % 7];
        if (read % (held == &pins[1] ? 3 : 200) != 0)
            continue;
        check_and_unpin(held);
        pinned += try_to_pin(held, key);
        ck_assert_uint_le(wn_cache_memory(cache), capacities[_i] * 8 / 7);
    }
    ck_assert_ptr_nonnull(pins[0].pinned.item);
    for (size_t i = 0; i < 8; i++)
        check_and_unpin(&pins[i]);
    ck_assert_uint_le(wn_cache_memory(cache), capacities[_i]);
    ck_assert_uint_gt(pinned, 500);
    ck_assert_uint_gt(late_hits, 2000);
}
END_TEST

START_TEST(a_cache_takes_new_items_even_if_all_the_old_ones_are_pinned) {
    open_full_cache();
    static pin pins[1000];
    size_t pinned = 0;
    for (uint64_t number = 0; number < 1000; number++)
        pinned += try_to_pin(&pins[number], key_of(99, &number));
    ck_assert_uint_gt(pinned, 700);
    count_hits(1, 50);
    ck_assert_uint_eq(count_hits(1, 50), 50);
    for (int round = 0; round < 5; round++)
        count_hits(2, 400);
    for (size_t i = 0; i < 1000; i++)
        check_and_unpin(&pins[i]);
    for (int round = 0; round < 5; round++)
        count_hits(2, 400);
    ck_assert_uint_eq(count_hits(2, 400), 400);
}
END_TEST

START_TEST(memory_grows_with_the_items_and_none_is_lost_on_the_way) {
    open_cache(65536 * WN_GIB);
    ck_assert_uint_eq(wn_cache_memory(cache), 0);
    ck_assert_uint_eq(count_hits(1, 100000), 0);
    ck_assert_uint_gt(count_hits(1, 100000), 99900);
    ck_assert_uint_lt(wn_cache_memory(cache), 2 * 100000 * (ROW + 24));
}
END_TEST

START_TEST(an_item_that_two_readers_missed_is_stored_once) {
    open_cache(WN_MIB);
    uint64_t number = 0;
    ck_assert(!hits(1, number));
    uint64_t memory = wn_cache_memory(cache);
    wn_cache_insert(cache, key_of(1, &number), winnow_str("other"), winnow_str(""));
    ck_assert_uint_eq(wn_cache_memory(cache), memory);
    ck_assert(hits(1, number));
    ck_assert(!hits(2, number));
}
END_TEST

TCase *cache_tests(void) {
    TCase *tests = tcase_create("cache");
    tcase_add_checked_fixture(tests, NULL, close_cache);
    tcase_add_loop_test(tests, a_scan_leaves_hot_items_alone_but_a_new_hot_set_gets_in, 0, 2);
    tcase_add_test(tests, a_hit_promotes_an_item_and_peeks_do_not);
    tcase_add_loop_test(tests, a_ghost_returns_to_the_main_queue_unless_it_is_too_old, 0, 2);
    tcase_add_test(tests, a_full_cache_takes_a_large_item_at_its_second_miss);
    tcase_add_loop_test(tests, items_of_any_size_keep_their_bytes_and_stay_within_the_budget, 0, 6);
    tcase_add_loop_test(
        tests, pinned_items_stay_in_place_while_the_cache_grows_and_evicts_round_them, 0, 3);
    tcase_add_test(tests, a_cache_takes_new_items_even_if_all_the_old_ones_are_pinned);
    tcase_add_test(tests, memory_grows_with_the_items_and_none_is_lost_on_the_way);
    tcase_add_test(tests, an_item_that_two_readers_missed_is_stored_once);
    return tests;
}
