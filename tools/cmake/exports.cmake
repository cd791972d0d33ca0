# Each library shows a program the functions of its public header, and no other symbol.
#
# Hidden visibility is not enough. libwinnow embeds the filter's public functions, and in a static
# library every internal name could clash with one of the program's. So the shared library gets a
# version script, and users get a sealed archive: one object, with all else made local. The tools
# and tests link the unsealed one.

set(winnow_prelink ${CMAKE_C_COMPILER} -r -nostdlib)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_C_FLAGS MATCHES -flto)
    # Only machine code can be sealed.
    list(APPEND winnow_prelink -flto -fPIC)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND winnow_prelink -flinker-output=nolto-rel)
    endif()
endif()

function(winnow_list_functions header result)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nWINNOW[A-Z_]*_API[^(]+" functions "${text}")
    list(TRANSFORM functions REPLACE "^.*[^a-z0-9_]" "")
    set(${result} ${functions} PARENT_SCOPE)
endfunction()

# Takes the targets NAME and NAME_shared, and adds NAME_sealed.
function(winnow_export name header)
    winnow_list_functions(${header} functions)
    set(stem ${PROJECT_BINARY_DIR}/exports/${name})

    list(JOIN functions "; " globals)
    file(CONFIGURE OUTPUT ${stem}.map CONTENT "{ global: ${globals}; local: *; };\n")
    target_link_options(${name}_shared PRIVATE LINKER:--version-script=${stem}.map)
    set_property(TARGET ${name}_shared APPEND PROPERTY LINK_DEPENDS ${stem}.map)

    list(JOIN functions "\n" lines)
    file(CONFIGURE OUTPUT ${stem}.txt CONTENT "${lines}\n")
    add_custom_command(OUTPUT ${stem}.o
        COMMAND ${winnow_prelink} -o ${stem}.o -Wl,--whole-archive $<TARGET_FILE:${name}>
        COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=${stem}.txt ${stem}.o
        DEPENDS ${name} ${stem}.txt VERBATIM COMMAND_EXPAND_LISTS)
    add_library(${name}_sealed STATIC ${stem}.o)
    set_target_properties(${name}_sealed PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/exports)
    get_filename_component(include_dir ${header}/../.. ABSOLUTE)
    target_include_directories(${name}_sealed INTERFACE ${include_dir})
    target_link_libraries(${name}_sealed PRIVATE ${ARGN} Threads::Threads m)
endfunction()

winnow_export(winnow ${PROJECT_SOURCE_DIR}/engine/include/winnow/winnow.h
    PkgConfig::LZ4 PkgConfig::XXHASH ${winnow_uring})
winnow_export(winnow_filter ${PROJECT_SOURCE_DIR}/filter/include/winnow/filter.h PkgConfig::XXHASH)

# The names of the installed package, for a project that builds winnow inside itself.
add_library(winnow::winnow ALIAS winnow_sealed)
add_library(winnow::winnow_static ALIAS winnow_sealed)
add_library(winnow::filter ALIAS winnow_filter_sealed)
add_library(winnow::filter_static ALIAS winnow_filter_sealed)
