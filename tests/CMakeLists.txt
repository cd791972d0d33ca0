pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_library(test_support STATIC support/main.c support/scratch.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC PkgConfig::CHECK Threads::Threads m)

add_library(test_database STATIC support/database.c)
target_link_libraries(test_database PUBLIC test_support winnow)

add_custom_target(threaded_tests)

# One Check program, whose sources define test_suite().
# Labels: `threaded` also runs under TSan; `seeded` also runs in a soak; `statistical` spends its
# time on large samples, and CI runs it without sanitizers only.
function(winnow_test name)
    cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES;LABELS" ${ARGN})
    add_executable(test_${name} ${arg_SOURCES})
    target_link_libraries(test_${name} PRIVATE test_support ${arg_LIBRARIES})
    set_target_properties(test_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
    if(threaded IN_LIST arg_LABELS)
        add_dependencies(threaded_tests test_${name})
    endif()
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
    get_filename_component(folder ${area} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
