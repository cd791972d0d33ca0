# What both commands share. Its headers are included as "common/NAME.h".
file(GLOB_RECURSE common_sources CONFIGURE_DEPENDS common/*.c)
add_library(winnow_common STATIC ${common_sources})
target_include_directories(winnow_common
    PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/engine/include
    PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(winnow_common
    PUBLIC PkgConfig::JANSSON m PRIVATE ${CSV_LIBRARY} PkgConfig::UTF8PROC)
if(TARGET winnow)
    target_link_libraries(winnow_common PUBLIC winnow)
endif()
add_subdirectory(common/html)
target_link_libraries(winnow_common PRIVATE winnow_html)
winnow_strict(winnow_common)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
if(TARGET winnow)
    add_executable(winnow_command ${command_sources})
    set_target_properties(winnow_command PROPERTIES OUTPUT_NAME winnow)
    target_link_libraries(winnow_command PRIVATE winnow_common winnow_filter PkgConfig::XXHASH)
    winnow_strict(winnow_command)
endif()
