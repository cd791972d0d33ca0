if(NOT TARGET winnow OR NOT TARGET winnow_common)
    return()
endif()

# What the benchmarks share. Its headers are included as "support/NAME.h".
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(bench_support STATIC ${support_sources})
target_include_directories(bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support PUBLIC winnow_common winnow m)
winnow_strict(bench_support)

# Every other folder is one benchmark.
file(GLOB benchmark_sources CONFIGURE_DEPENDS */*.c)
list(FILTER benchmark_sources EXCLUDE REGEX "/(support|engines)/[^/]*$")
add_executable(winnow_bench main.c ${benchmark_sources})
set_target_properties(winnow_bench PROPERTIES OUTPUT_NAME winnow-bench)
target_link_libraries(winnow_bench PRIVATE bench_support winnow_filter Threads::Threads)
winnow_strict(winnow_bench)

add_subdirectory(engines)
target_link_libraries(winnow_bench PRIVATE bench_engines)
