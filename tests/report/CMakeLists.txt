if(NOT TARGET winnow_bench OR NOT TARGET winnow_command)
    return()
endif()

add_library(report_test_support STATIC commands.c)
target_link_libraries(report_test_support PUBLIC test_support winnow_common)
target_compile_definitions(report_test_support PRIVATE
    COMMAND_DIR="$<TARGET_FILE_DIR:winnow_bench>")
add_dependencies(report_test_support winnow_bench winnow_command)

winnow_test(report_page SOURCES page.c LIBRARIES report_test_support)
winnow_test(report_browser SOURCES in_browser.c browser.c LIBRARIES report_test_support
    LABELS browser)
winnow_test(bench_filters
    SOURCES filters.c ${PROJECT_SOURCE_DIR}/bench/filters/keys.c
            ${PROJECT_SOURCE_DIR}/bench/filters/sorted.c
    LIBRARIES report_test_support bench_support winnow_filter LABELS seeded)
set_property(TEST bench_filters APPEND PROPERTY LABELS statistical)
