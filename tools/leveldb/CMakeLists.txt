find_path(LEVELDB_C_INCLUDE_DIR leveldb/c.h)
if(NOT LEVELDB_C_INCLUDE_DIR)
    message(STATUS "Leaving out libwinnow_leveldb: no leveldb/c.h (Debian: libleveldb-dev)")
    return()
endif()

add_library(winnow_leveldb SHARED batch.c db.c error.c iterator.c open.c options.c order.c
    property.c)
target_include_directories(winnow_leveldb SYSTEM PUBLIC ${LEVELDB_C_INCLUDE_DIR})
# With these two, leveldb/c.h marks its functions as exported.
target_compile_definitions(winnow_leveldb PRIVATE LEVELDB_SHARED_LIBRARY LEVELDB_COMPILE_LIBRARY)
target_link_libraries(winnow_leveldb PRIVATE winnow_shared PkgConfig::XXHASH Threads::Threads)
set_target_properties(winnow_leveldb PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
winnow_strict(winnow_leveldb)
