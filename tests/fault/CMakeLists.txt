add_library(fault_harness STATIC
    sim/calls.c sim/disk.c sim/node.c
    harness/allocation.c harness/crashes.c harness/files.c harness/history.c harness/require.c
    harness/sample.c harness/store.c harness/workload.c)
target_link_libraries(fault_harness PUBLIC winnow_internals test_support)
foreach(allocator malloc calloc realloc aligned_alloc strdup)
    target_link_options(fault_harness INTERFACE LINKER:--wrap=${allocator})
endforeach()

function(fault_test name)
    winnow_test(fault_${name} SOURCES ${name}_test.c LIBRARIES fault_harness LABELS ${ARGN})
endfunction()

# Only the cases with threads are worth their time under TSan, so they are a test of their own.
function(fault_test_with_threads name)
    fault_test(${name} seeded)
    set_tests_properties(fault_${name} PROPERTIES ENVIRONMENT CK_RUN_CASE=inline)
    add_test(NAME fault_${name}_threads COMMAND test_fault_${name})
    set_tests_properties(fault_${name}_threads PROPERTIES
        ENVIRONMENT CK_RUN_CASE=threads LABELS "seeded;threaded")
    add_dependencies(threaded_tests test_fault_${name})
endfunction()

fault_test(sim)
fault_test_with_threads(power_cut)
fault_test_with_threads(failed_call)
fault_test(writers seeded threaded)
fault_test_with_threads(full_disk)
fault_test(damage seeded)
fault_test(bad_sector seeded)
fault_test(log seeded)
fault_test(creation seeded)
fault_test(shapes seeded)
fault_test(version seeded)
target_compile_definitions(test_fault_version PRIVATE DATA_DIR="${PROJECT_SOURCE_DIR}/data")
fault_test(verify seeded threaded)
fault_test(repair seeded)
