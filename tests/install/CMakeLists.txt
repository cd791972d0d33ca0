# Not built by default. It puts the consumer into compile_commands.json, for the linter.
add_executable(install_consumer EXCLUDE_FROM_ALL consumer/consumer.c)
target_link_libraries(install_consumer PRIVATE winnow::winnow winnow::filter)

# An instrumented library cannot be linked into an ordinary program.
if(NOT WINNOW_INSTALL OR WINNOW_SANITIZE OR WINNOW_FUZZ OR CMAKE_CROSSCOMPILING)
    return()
endif()

set(cases symbols pkg_config find_package fetch_content lto)
if(CMAKE_BUILD_TYPE STREQUAL Release)
    list(APPEND cases size)
endif()
if(TARGET winnow_leveldb)
    list(APPEND cases leveldb_symbols)
endif()
if(WINNOW_BUILD_TOOLS)
    list(APPEND cases commands)
    find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
    if(DPKG_SHLIBDEPS)
        list(APPEND cases deb)
    else()
        message(STATUS "Leaving out the test of the .deb: no dpkg-shlibdeps (Debian: dpkg-dev)")
    endif()
endif()

foreach(case IN LISTS cases)
    add_test(NAME install_${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${case}
        ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${PROJECT_VERSION}
        ${LEVELDB_C_INCLUDE_DIR})
    set_tests_properties(install_${case} PROPERTIES LABELS install)
endforeach()
