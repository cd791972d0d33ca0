# `winnow load --format leveldb`. LevelDB's C API cannot keep it from writing, so this part is C++.

add_library(winnow_import STATIC leveldb.cpp leveldb_log.c staging.c)
target_include_directories(winnow_import SYSTEM PRIVATE ${LEVELDB_MEMENV_INCLUDE_DIR})
target_link_libraries(winnow_import PRIVATE winnow_common ${LEVELDB_LIBRARY})
target_compile_definitions(winnow_import INTERFACE WINNOW_WITH_LEVELDB)
# LevelDB is often built without type information, and a subclass must then do without too.
target_compile_options(winnow_import PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
if(WINNOW_SANITIZE)
    target_compile_options(winnow_import PRIVATE -fno-sanitize=vptr)
endif()
set_target_properties(winnow_import PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
winnow_strict(winnow_import)
