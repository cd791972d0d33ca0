/* Saved filters of every kind, and BIP 158 sets: whatever loads must be safe to probe, change and
 * save. */
#include "fuzz/fuzz.h"

#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <winnow/filter.h>

enum {
    HASHES = 400
};

static uint64_t hashes[HASHES];

static winnow_slice save(const winnow_filter *filter) {
    size_t size = winnow_filter_saved_size(filter);
    void *bytes = malloc(size);
    FUZZ_REQUIRE(bytes && winnow_filter_save(filter, bytes, size) == WINNOW_FILTER_OK);
    return (winnow_slice){bytes, size};
}

void fuzz_prepare(void) {
    uint64_t random = 1;
    for (size_t i = 1; i < HASHES; i++)
        hashes[i] = i == 1 ? UINT64_MAX : test_random(&random);
    for (winnow_filter_kind kind = 0; winnow_filter_kind_name(kind); kind++) {
        for (size_t count = HASHES; count > 0; count /= 4) {
            winnow_filter *filter = NULL;
            uint64_t value_bits = kind >= WINNOW_FILTER_SPECTRAL && count >= 100 ? 4 : 0;
            FUZZ_REQUIRE(winnow_filter_build(WINNOW_FILTER_SPEC(.kind = kind, .bits_per_key = 16,
                                                                .value_bits = value_bits),
                                             hashes, count, &filter) == WINNOW_FILTER_OK);
            winnow_slice saved = save(filter);
            fuzz_add_seed(saved);
            free((void *)saved.data);
            winnow_filter_free(filter);
        }
    }
    uint8_t set[WINNOW_FILTER_BIP158_CAPACITY(HASHES)];
    for (size_t count = HASHES, size = 0; count > 0; count /= 4) {
        FUZZ_REQUIRE(winnow_filter_encode_bip158(hashes, count, set, sizeof set, &size) ==
                     WINNOW_FILTER_OK);
        fuzz_add_seed((winnow_slice){set, size});
    }
}

static void probe(const winnow_filter *filter) {
    enum {
        PROBES = 40
    };
    bool answers[PROBES];
    winnow_filter_contains_many(filter, hashes, PROBES, answers);
    for (size_t i = 0; i < PROBES; i++) {
        FUZZ_REQUIRE(winnow_filter_contains(filter, hashes[i]) == answers[i]);
        winnow_filter_status got = winnow_filter_get(filter, hashes[i], &(uint64_t){0});
        FUZZ_REQUIRE(got == WINNOW_FILTER_UNSUPPORTED || (got == WINNOW_FILTER_OK) == answers[i]);
    }
    double rate = winnow_filter_rate(filter);
    FUZZ_REQUIRE(rate >= 0 && rate <= 1);
    FUZZ_REQUIRE(isfinite(winnow_filter_fill(filter)));
    FUZZ_REQUIRE(!isnan(winnow_filter_estimate_keys(filter)));
}

void fuzz_one(winnow_slice bytes) {
    winnow_filter *filter = NULL;
    if (winnow_filter_load(bytes.data, bytes.size, &filter) != WINNOW_FILTER_OK &&
        winnow_filter_load_bip158(bytes.data, bytes.size, &filter) != WINNOW_FILTER_OK) {
        FUZZ_REQUIRE(!filter);
        return;
    }
    FUZZ_REQUIRE(winnow_filter_bytes(filter) <= bytes.size + 64);
    FUZZ_REQUIRE(winnow_filter_unpacked_bytes(filter) <= 16 * bytes.size + 64);
    probe(filter);
    free((void *)save(filter).data);
    for (size_t i = 0; i < 10; i++) {
        winnow_filter_remove(filter, hashes[i]);
        if (winnow_filter_add(filter, ~hashes[i]) == WINNOW_FILTER_OK)
            FUZZ_REQUIRE(winnow_filter_contains(filter, ~hashes[i]));
    }
    winnow_filter_free(filter);
}
