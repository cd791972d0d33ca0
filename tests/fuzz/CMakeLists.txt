if(NOT WINNOW_FUZZ)
    return()
endif()

add_custom_target(fuzzers)

add_library(fuzz_support OBJECT fuzz.c ../support/scratch.c)
target_include_directories(fuzz_support PUBLIC .. ${PROJECT_SOURCE_DIR}/engine/include)

add_library(fuzz_database STATIC database.c)
target_include_directories(fuzz_database PRIVATE ..)
target_link_libraries(fuzz_database PUBLIC winnow_internals)

# One libFuzzer program, and a test that gives it a few seeded seconds. The inputs are small, so a
# large allocation means that a length field was believed.
function(winnow_fuzzer name source library)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${library})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_dependencies(fuzzers fuzz_${name})
    add_test(NAME fuzz_${name} COMMAND fuzz_${name}
        -seed=1 -max_total_time=3 -timeout=60 -malloc_limit_mb=32 -entropic=0 -verbosity=0)
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endfunction()

function(winnow_file_fuzzer name suffix)
    winnow_fuzzer(${name} fuzz_file.c fuzz_database)
    target_compile_definitions(fuzz_${name} PRIVATE FILE_SUFFIX="${suffix}")
endfunction()

winnow_file_fuzzer(log .log)
winnow_file_fuzzer(table .table)
winnow_file_fuzzer(filter_file .filter)
winnow_file_fuzzer(ranges .ranges)
winnow_file_fuzzer(manifest MANIFEST)
winnow_fuzzer(block fuzz_block.c winnow_internals)
winnow_fuzzer(filter fuzz_filter.c winnow_filter)
winnow_fuzzer(options fuzz_options.c fuzz_database)
if(TARGET winnow_common)
    winnow_fuzzer(text fuzz_text.c winnow_common)
endif()
