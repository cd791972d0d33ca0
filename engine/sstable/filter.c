#include "sstable/filter.h"

#include "sstable/iterator.h"

#include <stdlib.h>

wn_filter *wn_filter_retain(wn_filter *filter) {
    if (filter)
        wn_refs_retain(&filter->refs);
    return filter;
}

void wn_filter_release(wn_filter *filter) {
    if (!filter || !wn_refs_release(&filter->refs))
        return;
    winnow_filter_free(filter->set);
    wn_range_filter_free(filter->ranges);
    free(filter);
}

uint64_t wn_filter_memory(const wn_filter *filter) {
    return wn_filter_bytes(filter) + wn_range_filter_bytes(wn_filter_ranges(filter));
}

uint64_t wn_filter_bytes(const wn_filter *filter) {
    return wn_filter_set(filter) ? winnow_filter_bytes(filter->set) : 0;
}

double wn_filter_rate(const wn_filter *filter) {
    return wn_filter_set(filter) ? winnow_filter_rate(filter->set) : 1;
}

const char *wn_filter_kind_name(const wn_filter *filter) {
    return winnow_filter_kind_name(wn_filter_set(filter) ? winnow_filter_kind_of(filter->set)
                                                         : WINNOW_FILTER_NONE);
}

/* Unlike the hash of a key with the same bytes, or a get for that key would always pass. */
static uint64_t hash_prefix(winnow_slice prefix) {
    return ~wn_hash(prefix);
}

bool wn_filter_may_hold_prefix(const wn_filter *filter, winnow_slice prefix) {
    return !wn_filter_set(filter) || filter->recipe.prefix != prefix.size ||
           winnow_filter_contains(filter->set, hash_prefix(prefix));
}

static bool asks_for_set(wn_filter_recipe recipe) {
    return recipe.kind != WINNOW_FILTER_NONE && recipe.bits_per_key > 0;
}

static bool asks_for_filter(wn_filter_recipe recipe) {
    return asks_for_set(recipe) || recipe.range_bits > 0;
}

/* The budget is in bits per key, so the hashes of prefixes share the keys' bits. */
static winnow_filter_spec spec_for(wn_filter_recipe recipe, uint64_t keys, uint64_t hashes) {
    winnow_filter_spec spec = WINNOW_FILTER_SPEC_INIT;
    spec.kind = recipe.kind;
    spec.keys = hashes;
    spec.bits_per_key = recipe.bits_per_key;
    if (hashes > keys)
        spec.bits_per_key *= (double)keys / (double)hashes;
    return spec;
}

winnow_filter_prediction wn_filter_predict(const wn_table *table, const wn_filter *present,
                                           wn_filter_recipe recipe) {
    uint64_t keys = table->meta.keys;
    bool prefixes_known = wn_filter_set(present) && present->recipe.prefix == recipe.prefix;
    uint64_t hashes = prefixes_known ? wn_max(keys, winnow_filter_keys(present->set)) : keys;
    winnow_filter_spec spec = spec_for(recipe, keys, hashes);
    winnow_filter_prediction prediction;
    if (!asks_for_set(recipe) || winnow_filter_predict(&spec, &prediction) != WINNOW_FILTER_OK)
        return (winnow_filter_prediction){.kind = WINNOW_FILTER_NONE, .rate = 1};
    return prediction;
}

static winnow_status add_hash(wn_filter_builder *builder, uint64_t hash) {
    winnow_buffer *hashes = &builder->hashes;
    winnow_status status = wn_buffer_reserve(hashes, hashes->size + sizeof hash);
    if (!status) {
        memcpy((uint8_t *)hashes->data + hashes->size, &hash, sizeof hash);
        hashes->size += sizeof hash;
    }
    return status;
}

winnow_status wn_filter_builder_add(wn_filter_builder *builder, winnow_slice key, size_t block) {
    if (builder->recipe.range_bits > 0) {
        winnow_status status = wn_range_builder_add(&builder->ranges, key, block);
        if (status)
            return status;
    }
    if (!asks_for_set(builder->recipe))
        return WINNOW_OK;
    size_t prefix = builder->recipe.prefix;
    if (prefix > 0 && key.size >= prefix) {
        uint64_t hash = hash_prefix(wn_slice(key.data, prefix));
        bool repeated = hash == builder->last_prefix_hash && hash != 0;
        builder->last_prefix_hash = hash;
        winnow_status status = repeated ? WINNOW_OK : add_hash(builder, hash);
        if (status)
            return status;
    }
    return add_hash(builder, wn_hash_key(builder->order, key));
}

winnow_status wn_filter_builder_finish(wn_filter_builder *builder, const wn_table *table,
                                       wn_filter **filter) {
    size_t count = builder->hashes.size / sizeof(uint64_t);
    builder->hashes.size = 0;
    builder->last_prefix_hash = 0;
    *filter = NULL;
    if (!asks_for_filter(builder->recipe))
        return WINNOW_OK;

    wn_filter *built = malloc(sizeof *built);
    if (!built)
        return wn_no_memory();
    wn_tally earlier = wn_counters_read(&table->stats.counters);
    *built = (wn_filter){.refs = 1,
                         .recipe = builder->recipe,
                         .earlier_rejected = earlier.of[WN_REJECTED],
                         .earlier_false_positives = earlier.of[WN_FALSE_POSITIVES]};
    winnow_filter_spec spec = spec_for(builder->recipe, table->meta.keys, count);
    winnow_status status =
        wn_range_builder_finish(&builder->ranges, table, built->recipe.range_bits, &built->ranges);
    if (!status && asks_for_set(built->recipe) &&
        winnow_filter_build(&spec, builder->hashes.data, count, &built->set) != WINNOW_FILTER_OK)
        status = wn_no_memory();
    if (status)
        wn_filter_release(built);
    else
        *filter = built;
    return status;
}

void wn_filter_builder_deinit(wn_filter_builder *builder) {
    winnow_buffer_free(&builder->hashes);
    wn_range_builder_deinit(&builder->ranges);
}

static winnow_status add_every_key(wn_filter_builder *builder, wn_table *table) {
    wn_table_iterator iterator = {
        .scan = {.read_ahead = wn_read_ahead_for(1), .whole = true, .keys_only = true}};
    winnow_buffer last_key = {0};
    winnow_status status = wn_table_seek(&iterator, table, NULL);
    while (!status && iterator.entry) {
        winnow_slice key = iterator.entry->key;
        if (!last_key.data || wn_compare(builder->order, key, wn_buffer_slice(&last_key)) != 0) {
            status = wn_filter_builder_add(builder, key, iterator.reader.block);
            if (!status)
                status = wn_buffer_assign(&last_key, key);
        }
        if (!status)
            status = wn_table_next(&iterator);
    }
    winnow_buffer_free(&last_key);
    wn_table_iterator_deinit(&iterator);
    return status;
}

winnow_status wn_filter_rebuild(wn_table *table, wn_filter_recipe recipe, wn_filter **filter) {
    wn_filter_builder builder = {.order = table->env->order, .recipe = recipe};
    winnow_status status = asks_for_filter(recipe) ? add_every_key(&builder, table) : WINNOW_OK;
    if (!status)
        status = wn_filter_builder_finish(&builder, table, filter);
    wn_filter_builder_deinit(&builder);
    return status;
}

/* ---- The filter file ----
 * NUMBER.filter is a small file (os/file_header.h), with this body:
 *
 *     the table's digest (u64) | a sample of the key hash (u64) | kind asked for | prefix length
 *     | bits per key asked for (f64) | the table's earlier rejections and false positives
 *     | with HAS_RANGES: range bits per key asked for (f64), and the range filter
 *     | the point filter, if any, as libwinnow_filter saves it
 *
 * Fields without a type are varints. */

enum {
    HAS_RANGES = 64 /* added to the kind */
};

/* Stands for the hash function, which a program may change under the same comparator name. */
static uint64_t hash_sample(const wn_table *table) {
    return wn_hash_key(table->env->order, table->meta.smallest) +
           3 * wn_hash_key(table->env->order, table->meta.largest);
}

static void encode(const wn_table *table, const wn_filter *filter, wn_encoder *out) {
    wn_encode_u64(out, table->meta.digest);
    wn_encode_u64(out, hash_sample(table));
    bool has_ranges = filter->recipe.range_bits > 0;
    wn_encode_varint(out, filter->recipe.kind + (has_ranges ? HAS_RANGES : 0));
    wn_encode_varint(out, filter->recipe.prefix);
    wn_encode_real(out, filter->set ? filter->recipe.bits_per_key : 0);
    wn_encode_varint(out, filter->earlier_rejected);
    wn_encode_varint(out, filter->earlier_false_positives);
    if (has_ranges) {
        wn_encode_real(out, filter->recipe.range_bits);
        wn_range_filter_encode(filter->ranges, out);
    }
    if (!filter->set)
        return;

    size_t size = winnow_filter_saved_size(filter->set);
    if (!out->status)
        out->status = wn_buffer_reserve(&out->bytes, out->bytes.size + size + sizeof(uint64_t));
    if (out->status)
        return;
    (void)winnow_filter_save(filter->set, (uint8_t *)out->bytes.data + out->bytes.size, size);
    out->bytes.size += size;
}

winnow_status wn_filter_save(const wn_table *table, const wn_filter *filter) {
    const wn_dir *dir = table->env->dir;
    wn_name name = wn_file_name(WN_FILE_FILTER, table->meta.number);
    if (!wn_filter_set(filter) && !wn_filter_ranges(filter))
        return wn_log_failure(&table->env->logger, wn_dir_remove(dir, name));
    wn_encoder contents = wn_small_file_begin(WN_MAGIC_FILTER);
    encode(table, filter, &contents);
    winnow_status status = wn_small_file_write(dir, name, &contents, false, NULL);
    return wn_log_failure(&table->env->logger, status ? status : wn_dir_publish(dir, name));
}

static winnow_status decode(const wn_table *table, wn_name name, wn_decoder *in,
                            wn_filter *filter) {
    const wn_dir *dir = table->env->dir;
    if (!wn_checksum_matches(wn_decode_u64(in), table->meta.digest))
        return wn_fail_damaged(dir, name, "it belongs to another table");
    bool same_hash = wn_checksum_matches(wn_decode_u64(in), hash_sample(table)) &&
                     wn_can_hash(table->env->order);
    if (!same_hash && !table->env->unordered)
        return wn_fail(WINNOW_UNSUPPORTED, "%s/%s was built with another hash of the keys",
                       dir->path, name.text);
    uint64_t kind = wn_decode_varint(in);
    bool has_ranges = kind >= HAS_RANGES;
    kind -= has_ranges ? HAS_RANGES : 0;
    wn_decoder_require(in, kind <= WINNOW_FILTER_RIBBON);
    filter->recipe.kind = in->failed ? WINNOW_FILTER_NONE : (winnow_filter_kind)kind;
    filter->recipe.prefix = wn_decode_varint(in);
    filter->recipe.bits_per_key = wn_decode_real(in);
    filter->earlier_rejected = wn_decode_varint(in);
    filter->earlier_false_positives = wn_decode_varint(in);
    if (has_ranges) {
        filter->recipe.range_bits = wn_decode_real(in);
        wn_decoder_require(in, wn_is_bytewise(table->env->order));
        if (wn_range_filter_decode(table, in, &filter->ranges))
            return WINNOW_NO_MEMORY;
        if (in->failed)
            return wn_fail_damaged(dir, name, "its range filter is malformed");
        if (wn_decoder_done(in) && !asks_for_set(filter->recipe))
            return WINNOW_OK;
    }

    winnow_filter_status status = winnow_filter_load(in->at, wn_decoder_left(in), &filter->set);
    if (status == WINNOW_FILTER_NO_MEMORY)
        return wn_no_memory();
    return status ? wn_fail_damaged(dir, name, winnow_filter_status_text(status)) : WINNOW_OK;
}

winnow_status wn_filter_load(const wn_table *table, wn_filter **filter) {
    wn_filter *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return wn_no_memory();
    atomic_init(&loaded->refs, 1);
    wn_name name = wn_file_name(WN_FILE_FILTER, table->meta.number);
    wn_small_file file;
    winnow_status status = wn_small_file_read(table->env->dir, name, WN_MAGIC_FILTER, &file);
    if (!status)
        status = decode(table, name, &file.body, loaded);
    winnow_buffer_free(&file.bytes);
    if (status)
        wn_filter_release(loaded);
    else
        *filter = loaded;
    return status;
}

void wn_filter_keep_wanted(wn_filter **filter, wn_filter_recipe wanted) {
    wn_filter *has = *filter;
    if (!has)
        return;
    if (!asks_for_set(wanted)) {
        winnow_filter_free(has->set);
        has->set = NULL;
        has->recipe.bits_per_key = 0;
    }
    if (wanted.range_bits == 0) {
        wn_range_filter_free(has->ranges);
        has->ranges = NULL;
        has->recipe.range_bits = 0;
    }
    if (!asks_for_filter(has->recipe)) {
        wn_filter_release(has);
        *filter = NULL;
    }
}
