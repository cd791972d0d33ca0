if(NOT TARGET winnow_bench)
    return()
endif()

# `run` and `replay` over an engine that misbehaves on request, to show that their checks can fail.
file(GLOB workload_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/workload/*.c)
add_executable(faulty_bench faulty_bench.c ${workload_sources})
target_link_libraries(faulty_bench PRIVATE bench_support bench_engines Threads::Threads)
target_link_options(faulty_bench PRIVATE LINKER:--wrap=read)
set_target_properties(faulty_bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

set(engines winnow)
foreach(peer leveldb rocksdb lmdb)
    if(TARGET peer_${peer})
        string(APPEND engines ,${peer})
    endif()
endforeach()

winnow_test(workload SOURCES launch.c suite.c run.c replay.c faults.c LIBRARIES winnow_common)
target_compile_definitions(test_workload PRIVATE ENGINES="${engines}"
    BENCH="$<TARGET_FILE:winnow_bench>" FAULTY_BENCH="$<TARGET_FILE:faulty_bench>")
add_dependencies(test_workload winnow_bench faulty_bench)
