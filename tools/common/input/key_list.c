/* Whole lists of keys in memory. */
#include "common/input/reader.h"
#include "common/progress.h"

/* The bytes move as they grow, so the slices point to them only at the end. */
static void add_key(key_list *list, winnow_slice key) {
    list->keys = with_room(list->keys, &list->capacity, list->count, sizeof *list->keys);
    list->bytes = with_room(list->bytes, &list->bytes_capacity, list->size + key.size, 1);
    memcpy(list->bytes + list->size, key.data, key.size);
    list->size += key.size;
    list->keys[list->count++].size = key.size;
}

bool key_list_read(key_list *list, const char *path, const invocation *call) {
    input_settings settings = input_settings_of(call, INPUT_KEYS);
    input *in = input_open(path, &settings);
    *list = (key_list){0};
    for (input_record record; input_next(in, &record);) {
        add_key(list, record.key);
        if (list->count % 4096 == 0)
            progress_show("reading keys", input_offset(in), input_size(in));
    }
    for (size_t i = 0, at = 0; i < list->count; at += list->keys[i++].size)
        list->keys[i].data = list->bytes + at;
    bool read = input_finish(in);
    if (!read)
        key_list_deinit(list);
    return read;
}

void key_list_deinit(key_list *list) {
    free(list->keys);
    free(list->bytes);
    *list = (key_list){0};
}
