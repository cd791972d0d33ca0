# Writes all the C blocks of a Markdown page to one file, so that a test builds what readers see.
function(extract_c_blocks page output)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
    file(READ ${page} rest)
    set(code "")
    string(FIND "${rest}" "\n```c\n" start)
    if(start EQUAL -1)
        message(FATAL_ERROR "${page} has no C block")
    endif()
    while(NOT start EQUAL -1)
        math(EXPR start "${start} + 5")
        string(SUBSTRING "${rest}" ${start} -1 rest)
        string(FIND "${rest}" "\n```" size)
        string(SUBSTRING "${rest}" 0 ${size} block)
        string(APPEND code "${block}\n")
        string(FIND "${rest}" "\n```c\n" start)
    endwhile()
    file(WRITE ${output}.new "${code}")
    configure_file(${output}.new ${output} COPYONLY)
endfunction()

extract_c_blocks(${PROJECT_SOURCE_DIR}/docs/embedding.md ${CMAKE_CURRENT_BINARY_DIR}/embedding.inc)

# A locale with a decimal comma, since the machine may have none. localedef complains of the
# categories that are left out, and writes it all the same.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
file(WRITE ${locales}/charmap "<code_set_name> ASCII\nCHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
file(WRITE ${locales}/source
    "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n")
execute_process(COMMAND localedef --force --quiet -f ./charmap -i ./source ./comma
    WORKING_DIRECTORY ${locales})

add_library(behaviour_fixtures STATIC fixtures.c watched_fs.c)
target_link_libraries(behaviour_fixtures PUBLIC test_database winnow_internals)

winnow_test(behaviour
    SOURCES test_behaviour.c backup.c counters.c edges.c examples.c host.c opening.c
            dead_entries.c live_stats.c multi_get.c
            operator.c prefixes.c read_only.c resources.c space.c upkeep.c
            expiry.c range_deletes.c
    LIBRARIES behaviour_fixtures)
target_include_directories(test_behaviour PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test_behaviour PRIVATE LOCALE_DIR="${locales}")

winnow_test(budget SOURCES test_budget.c budget.c LIBRARIES behaviour_fixtures LABELS statistical)

winnow_test(threads
    SOURCES test_threads.c conditional.c long_merges.c long_scans.c many_databases.c service.c
    LIBRARIES behaviour_fixtures LABELS threaded)
configure_file(${PROJECT_SOURCE_DIR}/docs/service.c service.inc COPYONLY)
target_include_directories(test_threads PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The README's example, built as it stands and run where it can make its database.
extract_c_blocks(${PROJECT_SOURCE_DIR}/README.md ${CMAKE_CURRENT_BINARY_DIR}/readme.c)
add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/readme.c)
target_link_libraries(readme_example PRIVATE winnow)
set_target_properties(readme_example PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(test_behaviour readme_example)
target_compile_definitions(test_behaviour PRIVATE README_EXAMPLE="$<TARGET_FILE:readme_example>")
