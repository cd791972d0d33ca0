/* The map is built from the engine's reports, and its reads are counted by the engine's rule. */
#include "bloomier/map.h"

#include "common/progress.h"
#include "readamp/handle.h"
#include "support/result.h"

#include <stdlib.h>

/* The last step of a lookup that succeeds is the table that has the key. */
static uint64_t run_of(winnow_db *db, winnow_slice key) {
    winnow_report *steps = NULL;
    require(winnow_explain(db, NULL, key, &steps));
    const winnow_value *run = winnow_report_find(steps, winnow_report_rows(steps) - 1, "run");
    if (!run || !winnow_report_find(steps, 0, "value_bytes"))
        die("a stored key is in no table");
    const uint64_t number = run->integer;
    winnow_report_free(steps);
    return number;
}

run_map run_map_init(winnow_db *db, const key_set *keys) {
    run_map map = {.hashes = must(calloc(keys->stored_count, sizeof *map.hashes)),
                   .runs = must(calloc(keys->stored_count, sizeof *map.runs)),
                   .count = keys->stored_count,
                   .tables = handle_tables(db)};
    for (size_t i = 0; i < map.count; i++) {
        progress_show("finding each key's run", i, map.count);
        key_room room;
        const winnow_slice key = key_set_stored(keys, i, &room);
        map.hashes[i] = winnow_filter_hash(key.data, key.size);
        map.runs[i] = run_of(db, key);
        while (map.runs[i] >> map.run_bits)
            map.run_bits++;
    }
    return map;
}

void run_map_deinit(run_map *map) {
    free(map->hashes);
    free(map->runs);
    json_decref(map->tables);
    winnow_filter_free(map->filter);
}

bool run_map_build(run_map *map, uint64_t bytes) {
    winnow_filter_free(map->filter);
    const winnow_filter_status status =
        winnow_filter_build_map(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOOMIER, .bytes = bytes,
                                                   .value_bits = map->run_bits),
                                map->hashes, map->runs, map->count, &map->filter);
    if (status != WINNOW_FILTER_OK && status != WINNOW_FILTER_INVALID)
        die("cannot build the map: %s", winnow_filter_status_text(status));
    return status == WINNOW_FILTER_OK;
}

bool run_map_wastes_read(const run_map *map, winnow_slice absent_key) {
    uint64_t run = 0;
    if (winnow_filter_get(map->filter, winnow_filter_hash(absent_key.data, absent_key.size),
                          &run) != WINNOW_FILTER_OK)
        return false;
    for (size_t i = 0; i < json_array_size(map->tables); i++) {
        const json_t *table = json_array_get(map->tables, i);
        if (number_in(table, "run") == (double)run &&
            compare_keys(bytes_of(json_object_get(table, "smallest")), absent_key) <= 0 &&
            compare_keys(absent_key, bytes_of(json_object_get(table, "largest"))) <= 0)
            return true;
    }
    return false;
}

uint64_t run_map_misdirected(const run_map *map) {
    uint64_t wrong = 0;
    for (size_t i = 0; i < map->count; i++) {
        uint64_t run = 0;
        wrong += winnow_filter_get(map->filter, map->hashes[i], &run) != WINNOW_FILTER_OK ||
                 run != map->runs[i];
    }
    return wrong;
}
