pkg_check_modules(HTML_JANSSON REQUIRED IMPORTED_TARGET jansson)

# In the order in which they run: each uses only those before it.
set(scripts main.js)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
list(JOIN scripts "," script_names)
list(TRANSFORM scripts PREPEND ${page}/)
add_custom_command(OUTPUT template.c
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DSCRIPT_NAMES=${script_names} -DOUTPUT=template.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${page}/page.html ${page}/page.css ${scripts}
    VERBATIM)

add_library(winnow_html STATIC html.c ${CMAKE_CURRENT_BINARY_DIR}/template.c)
target_include_directories(winnow_html PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(winnow_html PUBLIC PkgConfig::HTML_JANSSON)
winnow_strict(winnow_html)
