/* Probes that test eight bits at once, one in each 32-bit lane. The plain probes in blocked.c and
 * split_block.c are their specification. */
#include "avx2.h"

#if defined(__x86_64__)

#include "blocks.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i load_lanes(const void *at) {
    return _mm256_loadu_si256((const __m256i *)at);
}

AVX2 static inline __m256i salted(uint64_t hash) {
    return _mm256_mullo_epi32(_mm256_set1_epi32((int)(uint32_t)hash), load_lanes(bloom_salts));
}

/* Not _mm256_blendv_epi8: under -funsigned-char, gcc 12 makes that always choose `if_clear`. */
AVX2 static inline __m256i by_top_bit(__m256i lanes, __m256i if_clear, __m256i if_set) {
    return _mm256_castps_si256(_mm256_blendv_ps(
        _mm256_castsi256_ps(if_clear), _mm256_castsi256_ps(if_set), _mm256_castsi256_ps(lanes)));
}

/* Whether the first `count` of this round's eight places are set. The top 9 bits of a lane are its
 * place: 1 for the half of the block, 3 for the word in that half, 5 for the bit in that word. */
AVX2 static inline bool round_is_set(const uint8_t *block, uint64_t hash, int count) {
    __m256i places = salted(hash);
    __m256i word = _mm256_srli_epi32(places, 28);
    __m256i low = _mm256_permutevar8x32_epi32(load_lanes(block), word);
    __m256i high = _mm256_permutevar8x32_epi32(load_lanes(block + BLOCKED_BYTES / 2), word);
    __m256i words = by_top_bit(places, low, high);

    __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m256i one_if_used = _mm256_srli_epi32(_mm256_sub_epi32(lane, _mm256_set1_epi32(count)), 31);
    __m256i bit = _mm256_srli_epi32(_mm256_slli_epi32(places, 4), 27);
    return _mm256_testc_si256(words, _mm256_sllv_epi32(one_if_used, bit)) != 0;
}

AVX2 bool winnow_blocked_contains_avx2(const winnow_filter *filter, uint64_t hash) {
    const uint8_t *block = filter->data + blocked_offset(filter, hash);
    int left = (int)filter->shape.k;
    for (; left > SALT_COUNT; left -= SALT_COUNT) {
        if (!round_is_set(block, hash, SALT_COUNT)) {
            return false;
        }
        hash = blocked_next_round(hash);
    }
    return round_is_set(block, hash, left);
}

AVX2 bool winnow_split_block_contains_avx2(const winnow_filter *filter, uint64_t hash) {
    __m256i words = load_lanes(filter->data + split_block_offset(filter, hash));
    __m256i bit = _mm256_srli_epi32(salted(hash), 27);
    return _mm256_testc_si256(words, _mm256_sllv_epi32(_mm256_set1_epi32(1), bit)) != 0;
}

#endif
