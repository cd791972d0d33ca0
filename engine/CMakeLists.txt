# libwinnow, static and shared. Both embed the filter library, so each stands alone.
set(folders base os options wal memtable cache sstable version budget compaction scheduler read write
    db admin)
list(TRANSFORM folders APPEND /*.c OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_library(winnow_objects OBJECT ${sources})
target_include_directories(winnow_objects PRIVATE . ${PROJECT_SOURCE_DIR}/filter/include)
winnow_strict(winnow_objects)
target_compile_definitions(winnow_objects PRIVATE $<$<BOOL:${winnow_uring}>:WINNOW_IO_URING>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_source_files_properties(base/hash_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

# These run for each key. The hottest gain from -O3, by 3 to 10% of a read's instructions.
file(GLOB hottest base/fences.c base/merge.c read/get.c read/read.c read/walk.c)
file(GLOB hot base/arena.c base/bytes.c base/hash*.c cache/*.c compaction/rewrite.c memtable/*.c
    read/cursor.c read/multi_get.c sstable/block.c sstable/frame.c sstable/iterator.c
    sstable/prefetch.c sstable/range_filter.c sstable/reader.c sstable/window.c sstable/writer.c version/run.c wal/record.c wal/wal.c
    write/commit.c)
set(cold ${sources})
list(REMOVE_ITEM cold ${hottest} ${hot})
winnow_optimise(-O3 ${hottest})
winnow_optimise(-O2 ${hot})
winnow_optimise(-Os ${cold})

set(objects $<TARGET_OBJECTS:winnow_objects> $<TARGET_OBJECTS:winnow_filter_objects>)
add_library(winnow STATIC ${objects})
add_library(winnow_shared SHARED ${objects})
set_target_properties(winnow_shared PROPERTIES
    OUTPUT_NAME winnow VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(winnow_shared PRIVATE LINKER:--gc-sections)

foreach(target winnow_objects winnow winnow_shared)
    target_include_directories(${target} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(${target} PRIVATE PkgConfig::LZ4 PkgConfig::XXHASH ${winnow_uring}
        Threads::Threads m)
endforeach()

# For tests that reach past the public header.
add_library(winnow_internals INTERFACE)
target_include_directories(winnow_internals INTERFACE . ${PROJECT_SOURCE_DIR}/filter/include)
target_link_libraries(winnow_internals INTERFACE winnow)
