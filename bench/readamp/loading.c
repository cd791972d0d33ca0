#include "readamp/loading.h"

#include <stdlib.h>

loading loading_begin(const plan *made, tree *under_test, uint64_t flushes) {
    return (loading){made, under_test, flushes,
                     .loaded = must(calloc(made->keys.stored_count, sizeof(bool)))};
}

bool loading_step(loading *load, size_t moment) {
    const plan *made = load->made;
    const key_set *keys = &made->keys;
    tree *under_test = load->under_test;
    if (load->flushed >=
        (moment + 1 == made->moments ? load->flushes : made->moment_flushes[moment])) {
        under_test->settle(under_test);
        return false;
    }
    void *value_room = must(malloc(keys->value_size + 1));
    const uint64_t end = keys->stored_count * ++load->flushed / load->flushes;
    for (; load->written < end; load->written++) {
        key_room room;
        const uint64_t index = key_set_load_order(keys, load->written);
        const winnow_slice key = key_set_stored(keys, index, &room);
        under_test->put(under_test, key, key_set_value(keys, key, value_room));
        load->loaded[index] = true;
        load->live_bytes += (double)(key.size + keys->value_size);
    }
    free(value_room);
    under_test->flush(under_test);
    return true;
}
