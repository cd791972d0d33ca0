winnow_test(engine_parts
    SOURCES ../support/database.c parts.c fences_test.c memtable_test.c range_tombstones_test.c cache_test.c block_test.c
        merge_test.c options_test.c picker_test.c scheduler_test.c paths_test.c range_filter_test.c
    LIBRARIES winnow_internals LABELS seeded threaded)
winnow_test(engine_budget SOURCES budget_test.c LIBRARIES winnow_internals)
winnow_test(engine_tree SOURCES tree_test.c LIBRARIES winnow)
winnow_test(engine_format SOURCES format_test.c LIBRARIES winnow)
target_compile_definitions(test_engine_format PRIVATE DATA_DIR="${PROJECT_SOURCE_DIR}/data")
