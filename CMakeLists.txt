cmake_minimum_required(VERSION 3.18)
project(winnow VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "An embeddable LSM-tree key-value engine with a filter on every table")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" winnow_top_level)
option(WINNOW_BUILD_TOOLS "Build the winnow and winnow-bench commands" ${winnow_top_level})
option(WINNOW_BUILD_TESTS "Build the tests" ${winnow_top_level})
option(WINNOW_WERROR "Treat warnings in the source as errors" OFF)

if(winnow_top_level AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 WINNOW_VERSION="${PROJECT_VERSION}")

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8.0)

# The strict warnings that every source target gets, and tests do not.
function(winnow_strict target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow
        $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
        $<$<BOOL:${WINNOW_WERROR}>:-Werror>)
endfunction()

set(parts filter engine)
if(WINNOW_BUILD_TOOLS)
    list(APPEND parts tools bench)
endif()
if(WINNOW_BUILD_TESTS)
    enable_testing()
    list(APPEND parts tests)
endif()
foreach(part IN LISTS parts)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
        add_subdirectory(${part})
    endif()
endforeach()
