/* The body of NUMBER.filter, a sealed file:
 *
 *     the table's digest (u64) | a sample of the key hash (u64) | kind asked for | prefix length
 *     | bits per key asked for (f64) | the table's earlier rejections and false positives
 *     | the filter, as libwinnow_filter saves it
 *
 * Fields without a type are varints. */
#include "sstable/filter.h"

#include <stdlib.h>

/* Stands for the hash function, which a program may change under the same comparator name. */
static uint64_t hash_sample(const wn_table *table) {
    return wn_hash_key(table->env->order, table->meta.smallest) +
           3 * wn_hash_key(table->env->order, table->meta.largest);
}

static void encode(const wn_table *table, const wn_filter *filter, wn_encoder *out) {
    wn_encode_u64(out, table->meta.digest);
    wn_encode_u64(out, hash_sample(table));
    wn_encode_varint(out, filter->recipe.kind);
    wn_encode_varint(out, filter->recipe.prefix);
    wn_encode_real(out, filter->recipe.bits_per_key);
    wn_encode_varint(out, filter->earlier_rejected);
    wn_encode_varint(out, filter->earlier_false_positives);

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
    if (!wn_filter_set(filter))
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
    wn_decoder_require(in, kind <= WINNOW_FILTER_RIBBON);
    filter->recipe.kind = in->failed ? WINNOW_FILTER_NONE : (winnow_filter_kind)kind;
    filter->recipe.prefix = wn_decode_varint(in);
    filter->recipe.bits_per_key = wn_decode_real(in);
    filter->earlier_rejected = wn_decode_varint(in);
    filter->earlier_false_positives = wn_decode_varint(in);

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
