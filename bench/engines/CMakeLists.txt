# The engine interface, and a loadable module for each peer that is found.
option(WINNOW_PEERS "Build winnow-bench's modules for LevelDB, RocksDB and LMDB, where found" ON)
set(WINNOW_ROCKSDB_PREFIX "" CACHE PATH "An installation of RocksDB to use in place of the system's")

include(GNUInstallDirs)
set(module_folder ${CMAKE_INSTALL_LIBDIR}/winnow-bench)
file(RELATIVE_PATH module_folder_from_program
    ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/winnow-bench)

add_library(bench_engines STATIC load.c thread_reads.c winnow.c)
target_include_directories(bench_engines PUBLIC ..)
target_compile_definitions(bench_engines PRIVATE
    BUILT_MODULES="../lib/winnow-bench" INSTALLED_MODULES="${module_folder_from_program}")
target_link_libraries(bench_engines PUBLIC winnow PRIVATE ${CMAKE_DL_LIBS})
winnow_strict(bench_engines)

# Makes the target peer_NAME if `header` and libNAME are found: under PREFIX alone, if that is given.
function(winnow_peer name header)
    cmake_parse_arguments(arg "" "PREFIX" "SOURCES" ${ARGN})
    if(arg_PREFIX)
        set(where PATHS ${arg_PREFIX} PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH REQUIRED)
    endif()
    find_path(peer_headers ${header} ${where})
    find_library(peer_library ${name} ${where})
    if(peer_headers AND peer_library)
        message(STATUS "winnow-bench peer ${name}: ${peer_library}")
        add_library(peer_${name} MODULE ${arg_SOURCES})
        target_include_directories(peer_${name} PRIVATE .. ${PROJECT_SOURCE_DIR}/engine/include)
        target_include_directories(peer_${name} SYSTEM PRIVATE ${peer_headers})
        target_link_libraries(peer_${name} PRIVATE ${peer_library} Threads::Threads)
        set_target_properties(peer_${name} PROPERTIES
            PREFIX "" OUTPUT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON
            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/winnow-bench
            CXX_STANDARD 20 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden)
        winnow_strict(peer_${name})
        if(WINNOW_SANITIZE) # winnow-bench is C, so it carries no runtime for the C++ checks
            target_compile_options(peer_${name} PRIVATE -fno-sanitize=vptr
                $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
        endif()
        add_dependencies(winnow_bench peer_${name})
        # Only on request, so that no package of winnow depends on a peer.
        install(TARGETS peer_${name} DESTINATION ${module_folder} COMPONENT peers EXCLUDE_FROM_ALL)
    else()
        message(STATUS "winnow-bench peer ${name}: not found")
    endif()
    unset(peer_headers CACHE)
    unset(peer_library CACHE)
endfunction()

if(NOT WINNOW_PEERS)
    return()
endif()
winnow_peer(lmdb lmdb.h SOURCES lmdb.c)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    winnow_peer(leveldb leveldb/db.h SOURCES leveldb.cpp)
    winnow_peer(rocksdb rocksdb/db.h SOURCES rocksdb.cpp thread_reads.c
        PREFIX ${WINNOW_ROCKSDB_PREFIX})
endif()

# A process has one C++ runtime, and a RocksDB from elsewhere may bring and need a newer one.
if(TARGET peer_leveldb AND WINNOW_ROCKSDB_PREFIX)
    set_target_properties(peer_leveldb PROPERTIES
        BUILD_RPATH ${WINNOW_ROCKSDB_PREFIX}/lib INSTALL_RPATH ${WINNOW_ROCKSDB_PREFIX}/lib)
endif()
