winnow_test(engine_parts
    SOURCES parts.c fences_test.c memtable_test.c ranges_test.c cache_test.c options_test.c
    LIBRARIES winnow_internals LABELS seeded threaded)
winnow_test(engine_tree SOURCES tree_test.c LIBRARIES winnow)
