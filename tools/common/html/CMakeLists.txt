# The page's files, as the template that html.c fills.

# In the order in which they run: each uses only those before it.
set(scripts format.js dom.js figure.js scale.js plot.js lines.js bars.js keys.js map.js
    readamp.js sweep.js filters.js workloads.js timeline.js main.js)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
list(JOIN scripts "," script_names)
list(TRANSFORM scripts PREPEND ${page}/)
add_custom_command(OUTPUT template.c
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -DSCRIPT_NAMES=${script_names} -DOUTPUT=template.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${page}/page.html ${page}/page.css ${scripts}
    VERBATIM)

add_library(winnow_html STATIC ${CMAKE_CURRENT_BINARY_DIR}/template.c)
