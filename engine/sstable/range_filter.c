/* The filter is one array of bits:
 *
 *     a deviation for each block, and one for the end | the cells of each block
 *
 * Every key takes the same number of bits, so a block's cells are found from the number of keys
 * before it. That number is close to a straight line over the blocks. Only its deviation from the
 * line is stored, in a few bits.
 *
 * A block's cells are in Elias-Fano form. The low bits of each are packed at the end. The rest of a
 * cell is its bucket, and the i-th cell sets bit `bucket + i` of the bitmap before them. The bitmap
 * has 2 to 3 bits for each key, which lets a key take a fractional number of bits. */
#include "sstable/range_filter.h"

#include "sstable/byte_model.h"

#include <math.h>
#include <stdlib.h>

enum {
    FRACTION = 256, /* `key_bits` and `slope` are in these parts of 1 */
    MOST_KEYS = INT32_MAX,
    WORD_BITS = 56, /* what one load gives, at any offset */
    /* The model is fitted to about this many keys. */
    SAMPLED_KEYS = 4096,
};

struct wn_range_filter {
    wn_byte_model *model; /* may be NULL */
    uint64_t key_bits;
    uint64_t deviation_bits, deviation_bias;
    uint64_t slope;       /* keys per block */
    uint64_t cells_start; /* in bits */
    size_t size;
    uint8_t bits[]; /* with a spare word at the end */
};

void wn_range_filter_free(wn_range_filter *filter) {
    if (filter)
        free(filter->model);
    free(filter);
}

uint64_t wn_range_filter_bytes(const wn_range_filter *filter) {
    return filter ? filter->size + (filter->model ? sizeof *filter->model : 0) : 0;
}

/* ---- The layout ---- */

static uint64_t get_bits(const wn_range_filter *filter, uint64_t at, uint64_t count) {
    return wn_load64(filter->bits + at / 8) >> at % 8 & (((uint64_t)1 << count) - 1);
}

static void set_bits(wn_range_filter *filter, uint64_t at, uint64_t value) {
    wn_store64(filter->bits + at / 8, wn_load64(filter->bits + at / 8) | value << at % 8);
}

static uint64_t slope_of(const wn_table *table) {
    return FRACTION * table->meta.keys / table->index.count;
}

/* Works out the rest from `key_bits` and `deviation_bits`. */
static void lay_out(wn_range_filter *shape, const wn_table *table) {
    shape->slope = slope_of(table);
    shape->cells_start = (table->index.count + 1) * shape->deviation_bits;
    shape->size = (shape->cells_start + table->meta.keys * shape->key_bits / FRACTION + 7) / 8;
}

static wn_range_filter *filter_new(const wn_range_filter *shape, bool has_model) {
    wn_range_filter *filter = calloc(1, sizeof *filter + shape->size + sizeof(uint64_t));
    if (!filter)
        return NULL;
    *filter = *shape;
    filter->model = has_model ? malloc(sizeof *filter->model) : NULL;
    if (has_model && !filter->model) {
        free(filter);
        return NULL;
    }
    return filter;
}

static uint64_t keys_before(const wn_range_filter *filter, size_t block) {
    return block * filter->slope / FRACTION - filter->deviation_bias +
           get_bits(filter, block * filter->deviation_bits, filter->deviation_bits);
}

/* Where one block's cells are. It has no keys if it holds only older versions of one. */
typedef struct {
    uint64_t keys;
    uint64_t bitmap, lows; /* offsets in bits; the one ends where the other starts */
    uint64_t low_bits;
    uint64_t cells;
} cell_list;

static inline cell_list cells_of(const wn_range_filter *filter, size_t block) {
    uint64_t first = keys_before(filter, block);
    uint64_t end = keys_before(filter, block + 1);
    cell_list list = {.keys = end - first, .low_bits = filter->key_bits / FRACTION - 2};
    list.bitmap = filter->cells_start + first * filter->key_bits / FRACTION;
    list.lows = filter->cells_start + end * filter->key_bits / FRACTION - list.keys * list.low_bits;
    list.cells = (list.lows - list.bitmap - list.keys + 1) << list.low_bits;
    return list;
}

/* ---- From keys to cells ---- */

/* The keys that a block may hold: those from `lower` to `upper`, both included. */
typedef struct {
    winnow_slice lower, upper;
    size_t prefix; /* the bytes that they share */
} block_span;

/* Puts the fences in `room`: the upper one, a spare word, and the lower one. That is the block
 * before's, so a zero byte is added to give the least key after it. */
static winnow_status span_of(const wn_table *table, size_t block, winnow_buffer *room,
                             block_span *span) {
    const wn_fences *index = &table->index;
    size_t lower_at = wn_fence_size(index, block) + sizeof(uint64_t);
    size_t lower_size = block > 0 ? wn_fence_size(index, block - 1) + 1 : 0;
    winnow_status status = wn_buffer_reserve(room, lower_at + lower_size);
    if (status)
        return status;
    span->upper = wn_fence_copy(index, block, room->data);
    span->lower = table->meta.smallest;
    if (block > 0) {
        uint8_t *lower = (uint8_t *)room->data + lower_at;
        lower[wn_fence_copy(index, block - 1, lower).size] = 0;
        span->lower = wn_slice(lower, lower_size);
    }
    span->prefix = wn_common_prefix(span->lower, span->upper);
    return WINNOW_OK;
}

static inline uint64_t window_of(winnow_slice key, size_t prefix) {
    static const wn_order bytewise;
    return wn_abbreviate_key(&bytewise, key, prefix);
}

/* How the numbers between a block's fences are split into cells. */
typedef struct {
    uint64_t origin, length, cell_width;
} cell_grid;

static cell_grid grid_of(const wn_byte_model *model, wn_windows fences, uint64_t cells) {
    uint64_t origin = wn_number_of_window(model, fences.first);
    uint64_t length = wn_max(wn_number_of_window(model, fences.last), origin) - origin;
    return (cell_grid){origin, length, length / cells + 1};
}

static inline uint64_t cell_of(const wn_byte_model *model, cell_grid grid, uint64_t window) {
    return wn_min(wn_number_of_window(model, window) - grid.origin, grid.length) / grid.cell_width;
}

static wn_windows fence_windows(const block_span *span) {
    return (wn_windows){window_of(span->lower, span->prefix), window_of(span->upper, span->prefix)};
}

/* ---- Searching ---- */

#define NO_CELL UINT64_MAX

void wn_range_filter_prefetch(const wn_range_filter *filter, size_t block) {
    if (!filter)
        return;
    cell_list list = cells_of(filter, block);
    __builtin_prefetch(filter->bits + list.bitmap / 8);
    __builtin_prefetch(filter->bits + (list.lows + list.keys * list.low_bits) / 8);
}

static inline uint64_t cell_at(const wn_range_filter *filter, const cell_list *list, uint64_t index,
                               uint64_t bucket) {
    return bucket << list->low_bits |
           get_bits(filter, list->lows + index * list->low_bits, list->low_bits);
}

/* Going forward, the first occupied cell that is at least `wanted`; backward, the last before it.
 */
static uint64_t nearest_cell(const wn_range_filter *filter, const cell_list *list, uint64_t wanted,
                             bool forward) {
    uint64_t wanted_bucket = wanted >> list->low_bits;
    uint64_t index = 0;
    uint64_t last_bucket = 0; /* of the cell before `index` */
    for (uint64_t at = 0, end = list->lows - list->bitmap; at < end; at += WORD_BITS) {
        uint64_t word = get_bits(filter, list->bitmap + at, wn_min(end - at, WORD_BITS));
        uint64_t ones = (uint64_t)__builtin_popcountll(word);
        if (index + ones > list->keys)
            return NO_CELL; /* the file was forged */
        if (word && at + WORD_BITS - (index + ones) < wanted_bucket) {
            index += ones;
            last_bucket = at + 64 - (uint64_t)__builtin_clzll(word) - index;
            continue;
        }
        for (; word; word &= word - 1, index++) {
            uint64_t bucket = at + (uint64_t)__builtin_ctzll(word) - index;
            if (bucket >= wanted_bucket && cell_at(filter, list, index, bucket) >= wanted)
                break;
            last_bucket = bucket;
        }
        if (word && forward)
            return cell_at(filter, list, index, at + (uint64_t)__builtin_ctzll(word) - index);
        if (word)
            break;
    }
    return forward || index == 0 ? NO_CELL : cell_at(filter, list, index - 1, last_bucket);
}

/* The least key that has the span's prefix and this window. It takes the upper fence's place. */
static winnow_slice key_of_window(const block_span *span, uint64_t window, uint8_t *room) {
    wn_store64(room + span->prefix, __builtin_bswap64(window));
    return wn_slice(room, span->prefix + (window ? 8 - (size_t)__builtin_ctzll(window) / 8 : 0));
}

/* Going forward, a key that none in the cell is less than; backward, one that all are less than. */
static winnow_slice edge_of_cell(const wn_byte_model *model, const block_span *span, cell_grid grid,
                                 uint64_t cell, bool forward, uint8_t *room) {
    uint64_t slack = grid.cell_width / 8;
    uint64_t start = cell * grid.cell_width;
    if (forward && cell == 0)
        return span->lower;
    if (forward)
        return key_of_window(span, wn_windows_of_number(model, grid.origin + start, slack).first,
                             room);
    if (grid.length - start >= grid.cell_width) { /* it is not the last cell */
        uint64_t last =
            wn_windows_of_number(model, grid.origin + start + grid.cell_width - 1, slack).last;
        if (last < window_of(span->upper, span->prefix))
            return key_of_window(span, last + 1, room);
    }
    room[span->upper.size] = 0;
    return wn_slice(room, span->upper.size + 1);
}

/* Sets `found` if the block has an occupied cell at or past the key's; NULL is the block's edge. */
static winnow_status search_block(const wn_range_filter *filter, const wn_table *table,
                                  size_t block, const winnow_slice *key, bool forward,
                                  wn_gap *gap) {
    cell_list list = cells_of(filter, block);
    if (list.keys == 0)
        return WINNOW_OK;
    __builtin_prefetch(filter->bits + list.bitmap / 8);
    block_span span;
    winnow_status status = span_of(table, block, &gap->room, &span);
    if (status)
        return status;
    cell_grid grid = grid_of(filter->model, fence_windows(&span), list.cells);
    uint64_t wanted = forward ? 0 : list.cells;
    if (key)
        wanted = cell_of(filter->model, grid, window_of(*key, span.prefix)) + !forward;
    uint64_t cell = nearest_cell(filter, &list, wanted, forward);
    gap->found = cell != NO_CELL;
    if (key && cell == wanted - !forward)
        gap->end = *key; /* its own cell is occupied, so the gap is empty */
    else if (gap->found)
        gap->end = edge_of_cell(filter->model, &span, grid, cell, forward, gap->room.data);
    return WINNOW_OK;
}

winnow_status wn_range_filter_find_gap(const wn_range_filter *filter, const wn_table *table,
                                       const winnow_slice *key, bool forward, wn_gap *gap) {
    size_t blocks = table->index.count;
    size_t block = forward ? 0 : blocks;
    if (key)
        block = wn_fences_find(&table->index, *key);
    bool inside =
        key && block < blocks && (block > 0 || wn_compare_bytes(*key, table->meta.smallest) >= 0);
    gap->found = false;
    winnow_status status =
        inside ? search_block(filter, table, block, key, forward, gap) : WINNOW_OK;
    size_t next = forward ? block + inside : block - 1;
    if (!status && !gap->found && next < blocks)
        status = search_block(filter, table, next, NULL, forward, gap);
    if (gap->found && key) {
        int sign = wn_compare_bytes(gap->end, *key);
        gap->found = forward ? sign > 0 : sign < 0;
    }
    return status;
}

/* ---- Building ----
 * A block's fences are not known until it is complete, nor the model until the table is. So the
 * builder keeps each key's window after the prefix that its block's keys have shared so far, and
 * moves the windows back whenever that prefix turns out shorter. */

typedef struct {
    size_t first_key;
    size_t prefix_at, prefix_size; /* in the builder's `prefixes` */
    wn_windows fences;             /* once the table is complete */
} gathered_block;

static size_t keys_gathered(const wn_range_builder *builder) {
    return builder->windows.size / sizeof(uint64_t);
}

static winnow_slice prefix_of(const wn_range_builder *builder, const gathered_block *block) {
    return wn_slice((const uint8_t *)builder->prefixes.data + block->prefix_at, block->prefix_size);
}

static void shorten_prefix(wn_range_builder *builder, gathered_block *block, size_t end_key,
                           size_t size) {
    if (size >= block->prefix_size)
        return;
    uint64_t *windows = builder->windows.data;
    uint64_t head = window_of(prefix_of(builder, block), size);
    size_t moved = block->prefix_size - size;
    for (size_t i = block->first_key; i < end_key; i++)
        windows[i] = moved < 8 ? head | windows[i] >> 8 * moved : head;
    block->prefix_size = size;
}

/* Adds records until there are `count`. The last one's prefix starts as the whole key. */
static winnow_status begin_blocks(wn_range_builder *builder, size_t count, winnow_slice key) {
    winnow_buffer *blocks = &builder->blocks;
    if (blocks->size > 0) {
        const gathered_block *last = (gathered_block *)((uint8_t *)blocks->data + blocks->size) - 1;
        builder->prefixes.size = last->prefix_at + last->prefix_size;
    }
    gathered_block next = {keys_gathered(builder), builder->prefixes.size, key.size, {0}};
    winnow_status status = wn_buffer_append(&builder->prefixes, key.data, key.size);
    while (!status && blocks->size < count * sizeof next)
        status = wn_buffer_append(blocks, &next, sizeof next);
    return status;
}

winnow_status wn_range_builder_add(wn_range_builder *builder, winnow_slice key, size_t block) {
    winnow_buffer *windows = &builder->windows;
    winnow_status status = wn_buffer_reserve(windows, windows->size + sizeof(uint64_t));
    if (!status && builder->blocks.size <= block * sizeof(gathered_block))
        status = begin_blocks(builder, block + 1, key);
    if (status)
        return status;
    gathered_block *last = (gathered_block *)builder->blocks.data + block;
    winnow_slice prefix = prefix_of(builder, last);
    if (key.size < prefix.size || wn_compare_bytes(wn_slice(key.data, prefix.size), prefix) != 0)
        shorten_prefix(builder, last, keys_gathered(builder), wn_common_prefix(prefix, key));
    ((uint64_t *)windows->data)[keys_gathered(builder)] = window_of(key, last->prefix_size);
    windows->size += sizeof(uint64_t);
    return WINNOW_OK;
}

static winnow_status meet_fences(wn_range_builder *builder, const wn_table *table) {
    gathered_block *blocks = builder->blocks.data;
    winnow_buffer room = {0};
    winnow_status status = WINNOW_OK;
    for (size_t block = 0; block < table->index.count && !status; block++) {
        block_span span;
        status = span_of(table, block, &room, &span);
        if (!status) {
            shorten_prefix(builder, &blocks[block], blocks[block + 1].first_key, span.prefix);
            blocks[block].fences = fence_windows(&span);
        }
    }
    winnow_buffer_free(&room);
    return status;
}

/* Counts only the bytes that tell neighbours apart, and one more. The rest of a key, such as a
 * suffix that all have, would take room from them. Zero bytes at the end may be padding. */
static bool fit_model(const wn_range_builder *builder, wn_byte_model *model) {
    const uint64_t *windows = builder->windows.data;
    size_t keys = keys_gathered(builder);
    uint32_t counts[WN_BYTE_VALUES] = {0};
    for (size_t i = 1; i < keys; i += keys / SAMPLED_KEYS + 1) {
        int shared = __builtin_clzll((windows[i] ^ windows[i - 1]) | 1) / 8;
        uint64_t rest = windows[i];
        for (int counted = 0; rest && counted < shared + 2; counted++, rest <<= 8)
            counts[rest >> 56]++;
    }
    return wn_byte_model_init(model, counts);
}

/* Gives the keys all the bits that the deviations and the model leave. */
static void plan(wn_range_filter *shape, const gathered_block *blocks, const wn_table *table,
                 uint64_t bytes) {
    uint64_t slope = slope_of(table);
    uint64_t behind = 0;
    uint64_t ahead = 0;
    for (size_t block = 0; block <= table->index.count; block++) {
        uint64_t line = block * slope / FRACTION;
        uint64_t keys = blocks[block].first_key;
        behind = wn_max(behind, line - wn_min(line, keys));
        ahead = wn_max(ahead, keys - wn_min(line, keys));
    }
    shape->deviation_bias = behind;
    while ((behind + ahead) >> shape->deviation_bits)
        shape->deviation_bits++;
    uint64_t left = 8 * bytes - wn_min(8 * bytes, (table->index.count + 1) * shape->deviation_bits);
    shape->key_bits = FRACTION * left / table->meta.keys;
    lay_out(shape, table);
}

static void fill(wn_range_filter *filter, const wn_range_builder *builder, size_t block_count) {
    const gathered_block *blocks = builder->blocks.data;
    for (size_t block = 0; block <= block_count; block++)
        set_bits(filter, block * filter->deviation_bits,
                 blocks[block].first_key + filter->deviation_bias -
                     block * filter->slope / FRACTION);
    const wn_byte_model *model = filter->model;
    for (size_t block = 0; block < block_count; block++) {
        cell_list list = cells_of(filter, block);
        if (list.keys == 0)
            continue;
        cell_grid grid = grid_of(model, blocks[block].fences, list.cells);
        const uint64_t *windows = (const uint64_t *)builder->windows.data + blocks[block].first_key;
        uint64_t low_mask = ((uint64_t)1 << list.low_bits) - 1;
        for (uint64_t i = 0; i < list.keys; i++) {
            uint64_t cell = cell_of(model, grid, windows[i]);
            uint64_t bit = list.bitmap + (cell >> list.low_bits) + i;
            filter->bits[bit / 8] |= (uint8_t)(1U << bit % 8);
            set_bits(filter, list.lows + i * list.low_bits, cell & low_mask);
        }
    }
}

static winnow_status build(wn_range_builder *builder, const wn_table *table, double bits_per_key,
                           wn_range_filter **filter) {
    winnow_status status = begin_blocks(builder, table->index.count + 1, (winnow_slice){0});
    if (!status)
        status = meet_fences(builder, table);
    if (status)
        return status;
    uint64_t bytes =
        (uint64_t)(fmin(bits_per_key, WN_MOST_RANGE_BITS) * (double)table->meta.keys / 8);
    wn_byte_model model;
    bool has_model =
        8 * (double)bytes >= 8 * sizeof model + WN_LEAST_RANGE_BITS * (double)table->meta.keys &&
        fit_model(builder, &model);
    wn_range_filter shape = {0};
    plan(&shape, builder->blocks.data, table, bytes - (has_model ? sizeof model : 0));
    if (shape.key_bits / FRACTION < 2)
        return WINNOW_OK;
    *filter = filter_new(&shape, has_model);
    if (!*filter)
        return wn_no_memory();
    if (has_model)
        *(*filter)->model = model;
    fill(*filter, builder, table->index.count);
    return WINNOW_OK;
}

static bool can_have_filter(const wn_table *table) {
    return table->index.count > 0 && table->meta.keys > 0 && table->meta.keys <= MOST_KEYS;
}

winnow_status wn_range_builder_finish(wn_range_builder *builder, const wn_table *table,
                                      double bits_per_key, wn_range_filter **filter) {
    *filter = NULL;
    winnow_status status = can_have_filter(table) && keys_gathered(builder) == table->meta.keys
                               ? build(builder, table, bits_per_key, filter)
                               : WINNOW_OK;
    builder->windows.size = builder->blocks.size = builder->prefixes.size = 0;
    return status;
}

void wn_range_builder_deinit(wn_range_builder *builder) {
    winnow_buffer_free(&builder->windows);
    winnow_buffer_free(&builder->blocks);
    winnow_buffer_free(&builder->prefixes);
}

/* ---- In a file. docs/format.md has the layout. ---- */

void wn_range_filter_encode(const wn_range_filter *filter, wn_encoder *out) {
    wn_encode_varint(out, filter ? filter->key_bits : 0);
    if (!filter)
        return;
    wn_encode_varint(out, filter->deviation_bits);
    wn_encode_varint(out, filter->deviation_bias);
    wn_encode_varint(out, filter->model != NULL);
    wn_encode_raw(out, filter->bits, filter->size);
    if (filter->model)
        wn_byte_model_encode(filter->model, out);
}

static bool counts_add_up(const wn_range_filter *filter, const wn_table *table) {
    size_t blocks = table->index.count;
    bool sound = keys_before(filter, 0) == 0 && keys_before(filter, blocks) == table->meta.keys;
    for (size_t block = 0; block < blocks && sound; block++)
        sound = keys_before(filter, block) <= keys_before(filter, block + 1);
    return sound;
}

winnow_status wn_range_filter_decode(const wn_table *table, wn_decoder *in,
                                     wn_range_filter **filter) {
    *filter = NULL;
    wn_range_filter shape = {.key_bits = wn_decode_varint(in)};
    if (shape.key_bits == 0)
        return WINNOW_OK;
    shape.deviation_bits = wn_decode_varint(in);
    shape.deviation_bias = wn_decode_varint(in);
    bool has_model = wn_decode_varint(in) != 0;
    wn_decoder_require(in, can_have_filter(table) && shape.key_bits / FRACTION >= 2 &&
                               (double)shape.key_bits <= FRACTION * WN_MOST_RANGE_BITS &&
                               shape.deviation_bits <= 32);
    if (!in->failed)
        lay_out(&shape, table);
    winnow_slice bits = wn_decode_raw(in, shape.size);
    if (in->failed)
        return WINNOW_OK;
    *filter = filter_new(&shape, has_model);
    if (!*filter)
        return wn_no_memory();
    wn_store_bytes((*filter)->bits, bits);
    if (has_model)
        wn_byte_model_decode((*filter)->model, in);
    wn_decoder_require(in, counts_add_up(*filter, table));
    return WINNOW_OK;
}
