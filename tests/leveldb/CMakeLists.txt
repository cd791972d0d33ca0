if(NOT TARGET winnow_leveldb)
    return()
endif()

add_library(leveldb_orders STATIC orders.c)
target_include_directories(leveldb_orders SYSTEM PUBLIC ${LEVELDB_C_INCLUDE_DIR})

winnow_test(leveldb_differences SOURCES differences.c
    LIBRARIES leveldb_orders winnow_leveldb winnow_shared LABELS threaded)

find_library(LEVELDB_C_LIBRARY leveldb)
if(NOT LEVELDB_C_LIBRARY)
    message(STATUS "Leaving out the comparison with LevelDB: no libleveldb")
    return()
endif()

winnow_test(leveldb_intruder SOURCES intruder.c
    LIBRARIES test_database leveldb_orders ${LEVELDB_C_LIBRARY})

# One program, compiled once and linked twice.
add_library(leveldb_transcript OBJECT transcript.c random_calls.c set_pieces.c)
target_include_directories(leveldb_transcript PRIVATE ..)
target_link_libraries(leveldb_transcript PRIVATE leveldb_orders PkgConfig::CHECK)
foreach(engine leveldb winnow)
    add_executable(transcript_of_${engine} $<TARGET_OBJECTS:leveldb_transcript>)
    set_target_properties(transcript_of_${engine} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
target_link_libraries(transcript_of_leveldb PRIVATE leveldb_orders ${LEVELDB_C_LIBRARY})
target_link_libraries(transcript_of_winnow PRIVATE leveldb_orders winnow_leveldb)

add_test(NAME leveldb_same_transcript COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/compare.sh
    $<TARGET_FILE:transcript_of_leveldb> $<TARGET_FILE:transcript_of_winnow>)
set_tests_properties(leveldb_same_transcript PROPERTIES LABELS seeded)
