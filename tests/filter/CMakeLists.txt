add_library(filter_test_support STATIC sets.c)
target_link_libraries(filter_test_support PUBLIC test_support winnow_filter PkgConfig::XXHASH)
# Some tests look inside a filter.
target_include_directories(filter_test_support PUBLIC ${PROJECT_SOURCE_DIR}/filter)

foreach(name IN ITEMS sizing building rates small changing sending values format solver memory)
    winnow_test(filter_${name} SOURCES ${name}.c LIBRARIES filter_test_support LABELS seeded)
endforeach()
winnow_test(filter_threads SOURCES threads.c LIBRARIES filter_test_support LABELS seeded threaded)
winnow_test(filter_format_1 SOURCES format_1.c LIBRARIES filter_test_support test_database)

target_compile_definitions(test_filter_format_1 PRIVATE DATA_DIR="${PROJECT_SOURCE_DIR}/data")
set_property(TEST filter_rates APPEND PROPERTY LABELS statistical)
target_compile_definitions(test_filter_rates PRIVATE WORDS_FILE="${PROJECT_SOURCE_DIR}/data/words.txt")
target_link_options(test_filter_memory PRIVATE
    "LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free")

if(TARGET winnow_command)
    add_test(NAME filter_command
             COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/command.sh $<TARGET_FILE:winnow_command>)
endif()
