/* Makes keys and values, and judges the values that come back. */
#include "workload/dataset.h"

/* The number after the last slot has a key too, since an empty scan may start there. */
static uint64_t key_numbers(uint64_t slots) {
    return key_number(slots, 0) + 1;
}

dataset dataset_of(uint64_t slots, key_format format, size_t key_size, size_t value_size,
                   uint64_t seed) {
    dataset data = {.slots = slots,
                    .key_size = key_size,
                    .value_size = value_size,
                    .keys = key_generator_for(format, key_size, key_numbers(slots), seed),
                    .ledger_step = 2};
    while (key_number(slots, 0) >> data.ledger_step >= LEDGER_ENTRIES) {
        data.ledger_step++;
    }
    return data;
}

size_t dataset_min_key_size(uint64_t slots, key_format format) {
    return least_key_size(format, key_numbers(slots));
}

winnow_slice dataset_key(const dataset *data, uint64_t number, void *room) {
    generate_key(&data->keys, number, room);
    return (winnow_slice){room, data->key_size};
}

/* A generated value's second half repeats its first, so the stamp goes into both. */
winnow_slice dataset_value(const dataset *data, uint64_t number, unsigned generation, void *room) {
    const uint64_t word = (number << 8 | generation) * STAMP_FACTOR;
    generate_value(room, data->value_size, word);
    memcpy(room, &word, sizeof word);
    memcpy((char *)room + (data->value_size + 1) / 2, &word, sizeof word);
    return (winnow_slice){room, data->value_size};
}

static bool followed(const dataset *data, uint64_t number) {
    return number >> data->ledger_step << data->ledger_step == number;
}

void ledger_record(ledger *book, const dataset *data, uint64_t number) {
    if (followed(data, number)) {
        atomic_store_explicit(&book->generations[number >> data->ledger_step],
                              (unsigned char)data->generation, memory_order_release);
    }
}

unsigned ledger_oldest(const ledger *book, const dataset *data, uint64_t number) {
    if (!followed(data, number)) {
        return 1;
    }
    return atomic_load_explicit(&book->generations[number >> data->ledger_step],
                                memory_order_acquire);
}

const char *dataset_fault(const dataset *data, uint64_t number, unsigned oldest, winnow_slice value,
                          void *room) {
    if (value.size != data->value_size) {
        return "has a value of the wrong size";
    }
    const unsigned generation = stamp_of(value).generation;
    if (memcmp(value.data, dataset_value(data, number, generation, room).data, value.size) != 0) {
        return "has a wrong value";
    }
    return generation < oldest ? "has a stale value" : NULL;
}
