if(NOT TARGET winnow_bench)
    return()
endif()

winnow_test(bench_support SOURCES support.c LIBRARIES bench_support LABELS seeded)

add_library(readamp_runner STATIC runner.c)
target_link_libraries(readamp_runner PUBLIC test_support bench_support)
target_compile_definitions(readamp_runner PUBLIC
    BENCH_PROGRAM="$<TARGET_FILE:winnow_bench>"
    SAMPLE_WORDS="${PROJECT_SOURCE_DIR}/data/words.txt"
    $<$<TARGET_EXISTS:peer_leveldb>:HAVE_LEVELDB>
    $<$<TARGET_EXISTS:peer_rocksdb>:HAVE_ROCKSDB>)
add_dependencies(readamp_runner winnow_bench)

foreach(part figures comparisons database manners sweep)
    winnow_test(readamp_${part} SOURCES ${part}.c LIBRARIES readamp_runner)
endforeach()
set_tests_properties(readamp_figures readamp_comparisons readamp_sweep
    PROPERTIES LABELS statistical)
winnow_test(timeline SOURCES timeline.c LIBRARIES readamp_runner LABELS seeded)

add_test(NAME quickstart COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/quickstart.sh
    ${PROJECT_SOURCE_DIR} $<TARGET_FILE:winnow_bench> $<TARGET_FILE:winnow_command>)
