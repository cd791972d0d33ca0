/* The saved form of a filter. Every field is a little-endian word of 8 bytes.
 *
 *     magic, version, kind
 *     for each stage: k, seed, keys, cells, parts, bytes;
 *                     from version 2, value bits and placing;
 *                     and then that many bytes of data
 *     the XXH3 of all that went before
 *
 * Only a scalable filter has more than one stage. A filter is saved in the oldest version that can
 * describe it, so an older release reads all the filters that it would answer rightly. */
#include "bloom.h"

#include <math.h>

enum {
    NEWEST_VERSION = 2,
    WORD = sizeof(uint64_t),
    HEADER_BYTES = 3 * WORD
};

static const uint8_t magic[WORD] = {'w', 'i', 'n', 'n', 'o', 'w', 'F', '\n'};

/* Far more than can be added in a lifetime, and far from overflowing. */
static const uint64_t max_key_count = (uint64_t)1 << 60;

static unsigned version_for(const winnow_filter *filter) {
    for (; filter != NULL; filter = next_stage(filter)) {
        if (filter->kind->id > WINNOW_FILTER_SCALABLE ||
            filter->shape.placing != PLACES_DOUBLE_HASHED) {
            return 2;
        }
    }
    return 1;
}

size_t winnow_filter_saved_size(const winnow_filter *filter) {
    size_t stage_header_bytes = (version_for(filter) == 1 ? 6U : 8U) * WORD;
    size_t size = HEADER_BYTES + WORD;
    for (; filter != NULL; filter = next_stage(filter)) {
        size += stage_header_bytes + filter->shape.bytes;
    }
    return size;
}

static void put_word(uint8_t **at, uint64_t value) {
    store_word(*at, value);
    *at += WORD;
}

winnow_filter_status winnow_filter_save(const winnow_filter *filter, void *bytes, size_t capacity) {
    size_t size = winnow_filter_saved_size(filter);
    if (bytes == NULL || capacity < size) {
        return WINNOW_FILTER_INVALID;
    }
    unsigned version = version_for(filter);
    uint8_t *at = bytes;
    put_word(&at, load_word(magic));
    put_word(&at, version);
    put_word(&at, filter->kind->id);
    for (; filter != NULL; filter = next_stage(filter)) {
        put_word(&at, filter->shape.k);
        put_word(&at, filter->shape.seed);
        put_word(&at, key_count(filter));
        put_word(&at, filter->shape.cells);
        put_word(&at, filter->shape.parts);
        put_word(&at, filter->shape.bytes);
        if (version >= 2) {
            put_word(&at, filter->shape.value_bits);
            put_word(&at, filter->shape.placing);
        }
        memcpy(at, filter->data, filter->shape.bytes);
        at += filter->shape.bytes;
    }
    put_word(&at, winnow_filter_hash(bytes, size - WORD));
    return WINNOW_FILTER_OK;
}

/* Keeps its first error, and after one gives zeros. */
typedef struct {
    const uint8_t *at;
    size_t left;
    uint64_t version;
    bool damaged;
} decoder;

static uint64_t take_word(decoder *input, uint64_t most) {
    if (input->damaged || input->left < WORD || load_word(input->at) > most) {
        input->damaged = true;
        return 0;
    }
    input->at += WORD;
    input->left -= WORD;
    return load_word(input->at - WORD);
}

/* Sets *stage if it allocates, even when it fails. */
static winnow_filter_status take_stage(decoder *input, const filter_kind *kind,
                                       winnow_filter **stage) {
    filter_shape shape = {0};
    shape.k = (unsigned)take_word(input, WINNOW_FILTER_MAX_K);
    shape.seed = (uint16_t)take_word(input, UINT16_MAX);
    uint64_t keys = take_word(input, max_key_count);
    shape.cells = take_word(input, INT64_MAX);
    shape.parts = take_word(input, INT64_MAX);
    shape.bytes = take_word(input, WINNOW_FILTER_MAX_BYTES);
    if (input->version >= 2) {
        shape.value_bits =
            (uint8_t)take_word(input, kind->get != NULL ? WINNOW_FILTER_MAX_VALUE_BITS : 0);
        shape.placing = (uint8_t)take_word(input, PLACES_EITHER);
    }
    if (input->damaged || shape.bytes > input->left || shape.bytes % kind->block_bytes != 0 ||
        !kind->accept(&shape)) {
        return WINNOW_FILTER_CORRUPT;
    }
    *stage = winnow_handle_new(kind, &shape);
    if (*stage == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    memcpy((*stage)->data, input->at, shape.bytes);
    input->at += shape.bytes;
    input->left -= shape.bytes;
    set_key_count(*stage, keys);
    bool sound = (kind->check == NULL || kind->check(*stage)) &&
                 (kind->unpack == NULL || kind->unpack(*stage));
    return sound ? WINNOW_FILTER_OK : WINNOW_FILTER_CORRUPT;
}

static winnow_filter_status take_stages(decoder *input, const filter_kind *kind,
                                        winnow_filter **first) {
    winnow_filter_status status = take_stage(input, kind, first);
    for (winnow_filter *last = *first; status == WINNOW_FILTER_OK && input->left > 0;) {
        winnow_filter *stage = NULL;
        status = kind->id == WINNOW_FILTER_SCALABLE ? take_stage(input, kind, &stage)
                                                    : WINNOW_FILTER_CORRUPT;
        atomic_store(&last->next, stage);
        last = stage;
    }
    return status;
}

static bool checksum_holds(const uint8_t *bytes, size_t size) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    (void)bytes;
    (void)size;
    return true;
#else
    return load_word(bytes + size - WORD) == winnow_filter_hash(bytes, size - WORD);
#endif
}

winnow_filter_status winnow_filter_load(const void *bytes, size_t size, winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    if (bytes == NULL || size < HEADER_BYTES + WORD || memcmp(bytes, magic, WORD) != 0) {
        return WINNOW_FILTER_CORRUPT;
    }
    decoder input = {.at = (const uint8_t *)bytes + WORD, .left = size - WORD - WORD};
    input.version = take_word(&input, UINT16_MAX);
    if (input.version > NEWEST_VERSION) {
        return WINNOW_FILTER_NEWER;
    }
    uint64_t id = take_word(&input, UINT16_MAX);
    if (input.damaged || input.version == 0 || !checksum_holds(bytes, size)) {
        return WINNOW_FILTER_CORRUPT;
    }
    const filter_kind *kind = winnow_kind_find((winnow_filter_kind)id);
    if (kind == NULL) {
        return WINNOW_FILTER_NEWER;
    }
    winnow_filter *loaded = NULL;
    winnow_filter_status status = take_stages(&input, kind, &loaded);
    if (status != WINNOW_FILTER_OK) {
        winnow_filter_free(loaded);
        return status;
    }
    winnow_handle_note_rate(loaded);
    *filter = loaded;
    return WINNOW_FILTER_OK;
}

const void *winnow_filter_bitset(const winnow_filter *filter) {
    return filter->kind == &winnow_kind_split_block ? filter->data : NULL;
}

winnow_filter_status winnow_filter_load_bitset(const void *bitset, size_t size,
                                               winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    if (bitset == NULL || size == 0 || size % winnow_kind_split_block.block_bytes != 0) {
        return WINNOW_FILTER_CORRUPT;
    }
    winnow_filter_status status = winnow_filter_new(
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SPLIT_BLOCK, .bytes = size), filter);
    if (status == WINNOW_FILTER_OK) {
        memcpy((*filter)->data, bitset, size);
        set_key_count(*filter, (uint64_t)round(winnow_bloom_estimate_keys(*filter)));
        winnow_handle_note_rate(*filter);
    }
    return status;
}
