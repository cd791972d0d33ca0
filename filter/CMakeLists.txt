# libwinnow_filter. The engine embeds the same objects, so that libwinnow stands alone.
add_library(winnow_filter_objects OBJECT
    build.c filter.c format.c handle.c hash.c kinds.c sizing.c solver.c
    avx2.c bloom.c counters.c gaps.c partition.c
    blocked.c bloomier.c classic.c compressed.c counting.c cuckoo.c d_left.c fuse.c golomb.c none.c
    quotient.c ribbon.c scalable.c spectral.c split_block.c)
winnow_strict(winnow_filter_objects)
get_target_property(hot winnow_filter_objects SOURCES)
set(cold build.c format.c handle.c kinds.c sizing.c)
list(REMOVE_ITEM hot ${cold})
winnow_optimise(-O2 ${hot})
winnow_optimise(-Os ${cold})

add_library(winnow_filter STATIC $<TARGET_OBJECTS:winnow_filter_objects>)
add_library(winnow_filter_shared SHARED $<TARGET_OBJECTS:winnow_filter_objects>)
set_target_properties(winnow_filter_shared PROPERTIES
    OUTPUT_NAME winnow_filter VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

foreach(target winnow_filter_objects winnow_filter winnow_filter_shared)
    target_include_directories(${target} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE PkgConfig::XXHASH Threads::Threads m)
endforeach()
