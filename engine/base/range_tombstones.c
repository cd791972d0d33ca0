#include "base/range_tombstones.h"

#include "base/entry.h"

#include <stdlib.h>

typedef struct {
    wn_range_tombstones *layer;
    uint8_t *key_space;
} builder;

static winnow_status begin(builder *out, size_t count, size_t key_bytes, uint64_t first_sequence) {
    size_t memory = sizeof(wn_range_tombstones) + count * sizeof(winnow_slice) +
                    (count + 1) * sizeof(uint64_t) + key_bytes;
    wn_range_tombstones *layer = malloc(memory);
    if (!layer)
        return wn_no_memory();
    *layer = (wn_range_tombstones){.refs = 1,
                                   .memory = memory,
                                   .depth = 1,
                                   .oldest = first_sequence > 0 ? first_sequence : UINT64_MAX,
                                   .newest = first_sequence,
                                   .keys = (winnow_slice *)(layer + 1)};
    layer->sequences = (uint64_t *)(layer->keys + count);
    layer->sequences[0] = first_sequence;
    *out = (builder){layer, (uint8_t *)(layer->sequences + count + 1)};
    return WINNOW_OK;
}

/* From `key` on, the function is `sequence`. */
static void step_to(builder *out, winnow_slice key, uint64_t sequence) {
    wn_range_tombstones *layer = out->layer;
    if (layer->sequences[layer->count] == sequence)
        return;
    layer->keys[layer->count++] = wn_slice(out->key_space, key.size);
    layer->sequences[layer->count] = sequence;
    layer->oldest = sequence > 0 ? wn_min(layer->oldest, sequence) : layer->oldest;
    layer->newest = wn_max(layer->newest, sequence);
    layer->key_bytes += key.size;
    out->key_space = wn_store_bytes(out->key_space, key);
}

static void replace(wn_range_tombstones **held, wn_range_tombstones *with) {
    wn_range_tombstones_release(*held);
    *held = with;
}

wn_range_tombstones *wn_range_tombstones_retain(wn_range_tombstones *range_tombstones) {
    if (range_tombstones)
        wn_refs_retain(&range_tombstones->refs);
    return range_tombstones;
}

void wn_range_tombstones_release(wn_range_tombstones *range_tombstones) {
    while (range_tombstones && wn_refs_release(&range_tombstones->refs)) {
        wn_range_tombstones *older = range_tombstones->older;
        free(range_tombstones);
        range_tombstones = older;
    }
}

/* Replaces the layer *held by the greater, at each key, of itself and the layer `b`. */
static winnow_status merge_layer(wn_range_tombstones **held, const wn_order *order,
                                 const wn_range_tombstones *b) {
    static uint64_t zero;
    static const wn_range_tombstones nothing = {.sequences = &zero};
    const wn_range_tombstones *a = *held ? *held : &nothing;
    builder out;
    winnow_status status = begin(&out, a->count + b->count, a->key_bytes + b->key_bytes,
                                 wn_max(a->sequences[0], b->sequences[0]));
    if (status)
        return status;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int side = i == a->count   ? 1
                   : j == b->count ? -1
                                   : wn_compare(order, a->keys[i], b->keys[j]);
        winnow_slice key = side <= 0 ? a->keys[i] : b->keys[j];
        i += side <= 0;
        j += side >= 0;
        step_to(&out, key, wn_max(a->sequences[i], b->sequences[j]));
    }
    replace(held, out.layer);
    return WINNOW_OK;
}

void wn_range_tombstones_stack(wn_range_tombstones **range_tombstones, wn_range_tombstones *layer) {
    layer->older = *range_tombstones;
    layer->memory += wn_range_tombstones_memory(layer->older);
    layer->depth += layer->older ? layer->older->depth : 0;
    *range_tombstones = layer;
}

/* Takes `top` over, and merges into it the layers that are not much larger. */
static winnow_status push_layer(wn_range_tombstones **range_tombstones, const wn_order *order,
                                wn_range_tombstones *top) {
    winnow_status status = WINNOW_OK;
    wn_range_tombstones *older = *range_tombstones;
    for (; older && !status && (older->count <= 2 * top->count || older->depth == WN_MOST_LAYERS);
         older = older->older)
        status = merge_layer(&top, order, older);
    if (status) {
        wn_range_tombstones_release(top);
        return status;
    }
    replace(range_tombstones, wn_range_tombstones_retain(older));
    wn_range_tombstones_stack(range_tombstones, top);
    return WINNOW_OK;
}

winnow_status wn_range_tombstones_add(wn_range_tombstones **range_tombstones, const wn_order *order,
                                      wn_bounds bounds, uint64_t sequence) {
    if (bounds.from && wn_beyond(order, *bounds.from, bounds))
        return WINNOW_OK;
    size_t key_bytes = (bounds.from ? bounds.from->size : 0) + (bounds.to ? bounds.to->size : 0);
    builder out;
    winnow_status status = begin(&out, 2, key_bytes, bounds.from ? 0 : sequence);
    if (status)
        return status;
    if (bounds.from)
        step_to(&out, *bounds.from, sequence);
    if (bounds.to)
        step_to(&out, *bounds.to, 0);
    return push_layer(range_tombstones, order, out.layer);
}

winnow_status wn_range_tombstones_push(wn_range_tombstones **range_tombstones,
                                       const wn_order *order, const wn_range_tombstones *newer) {
    wn_range_tombstones *top = NULL;
    winnow_status status = wn_range_tombstones_absorb(&top, order, newer);
    return status || !top ? status : push_layer(range_tombstones, order, top);
}

winnow_status wn_range_tombstones_absorb(wn_range_tombstones **flat, const wn_order *order,
                                         const wn_range_tombstones *more) {
    if (!more)
        return WINNOW_OK;
    /* Small layers first, so that each key is copied about twice. */
    wn_range_tombstones *merged = NULL;
    winnow_status status = WINNOW_OK;
    for (; more && !status; more = more->older)
        status = merge_layer(&merged, order, more);
    if (!status && *flat)
        status = merge_layer(&merged, order, *flat);
    if (status)
        wn_range_tombstones_release(merged);
    else
        replace(flat, merged);
    return status;
}

size_t wn_range_tombstones_step_at(const wn_range_tombstones *flat, const wn_order *order,
                                   winnow_slice key) {
    size_t low = 0;
    size_t high = flat->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (wn_compare(order, flat->keys[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t wn_range_tombstones_find(const wn_range_tombstones *range_tombstones,
                                  const wn_order *order, winnow_slice key, uint64_t most,
                                  wn_bounds *step) {
    for (const wn_range_tombstones *layer = range_tombstones; layer; layer = layer->older) {
        size_t at = wn_range_tombstones_step_at(layer, order, key);
        if (layer->sequences[at] > 0 && layer->sequences[at] <= most) {
            *step = wn_range_tombstones_step_bounds(layer, at);
            return layer->sequences[at];
        }
    }
    return 0;
}

uint64_t wn_range_tombstones_cover(const wn_range_tombstones *range_tombstones,
                                   const wn_order *order, winnow_slice key) {
    return wn_range_tombstones_find(range_tombstones, order, key, UINT64_MAX, &(wn_bounds){0});
}

static size_t deleting_steps(const wn_range_tombstones *layer) {
    size_t steps = 0;
    for (size_t i = 0; i <= layer->count; i++)
        steps += layer->sequences[i] > 0;
    return steps;
}

size_t wn_range_tombstones_deleting_steps(const wn_range_tombstones *range_tombstones) {
    size_t steps = 0;
    for (const wn_range_tombstones *layer = range_tombstones; layer; layer = layer->older)
        steps += deleting_steps(layer);
    return steps;
}

/* Gives a copy of one layer with only the steps that are needed. */
static winnow_status sift(const wn_range_tombstones *all, wn_step_test *needed, const void *context,
                          wn_range_tombstones **sifted) {
    builder out = {0};
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i <= all->count && !status; i++) {
        uint64_t sequence = all->sequences[i];
        if (sequence > 0 && !needed(context, wn_range_tombstones_step_bounds(all, i), sequence))
            sequence = 0;
        if (i == 0)
            status = begin(&out, all->count, all->key_bytes, sequence);
        else
            step_to(&out, all->keys[i - 1], sequence);
    }
    *sifted = out.layer;
    return status;
}

winnow_status wn_range_tombstones_prune(wn_range_tombstones **range_tombstones,
                                        const wn_order *order, bool thorough, wn_step_test *needed,
                                        const void *context) {
    wn_range_tombstones *layers[WN_MOST_LAYERS];
    size_t count = 0;
    wn_range_tombstones *pruned = *range_tombstones;
    for (; pruned && (thorough || pruned->file.number == 0); pruned = pruned->older)
        layers[count++] = pruned;
    wn_range_tombstones_retain(pruned);
    winnow_status status = WINNOW_OK;
    while (count > 0 && !status) {
        wn_range_tombstones *layer = layers[--count];
        wn_range_tombstones *sifted = NULL;
        status = sift(layer, needed, context, &sifted);
        size_t kept = status ? 0 : deleting_steps(sifted);
        if (layer->file.number > 0 && layer->older == pruned &&
            4 * kept > 3 * deleting_steps(layer))
            replace(&pruned, wn_range_tombstones_retain(layer));
        else if (kept > 0) /* pushing copies it, into no more memory than it needs */
            status = wn_range_tombstones_push(&pruned, order, sifted);
        wn_range_tombstones_release(sifted);
    }
    if (status)
        wn_range_tombstones_release(pruned);
    else
        replace(range_tombstones, pruned);
    return status;
}

void wn_range_tombstones_encode(const wn_range_tombstones *flat, wn_encoder *encoder) {
    wn_encode_varint(encoder, flat->count);
    wn_encode_varint(encoder, flat->sequences[0]);
    for (size_t i = 0; i < flat->count; i++) {
        wn_encode_string(encoder, flat->keys[i]);
        wn_encode_varint(encoder, flat->sequences[i + 1]);
    }
}

static uint64_t decode_sequence(wn_decoder *decoder) {
    uint64_t sequence = wn_decode_varint(decoder);
    wn_decoder_require(decoder, sequence <= WN_MAX_SEQUENCE);
    return sequence;
}

winnow_status wn_range_tombstones_decode(wn_decoder *decoder, wn_range_tombstones **flat) {
    size_t count = wn_decode_count(decoder, 2);
    uint64_t first_sequence = decode_sequence(decoder);
    builder out;
    winnow_status status = begin(&out, count, wn_decoder_left(decoder), first_sequence);
    if (status)
        return status;
    for (size_t i = 0; i < count; i++) {
        winnow_slice key = wn_decode_string(decoder, WINNOW_MAX_KEY_SIZE);
        step_to(&out, key, decode_sequence(decoder));
    }
    *flat = out.layer;
    return WINNOW_OK;
}
