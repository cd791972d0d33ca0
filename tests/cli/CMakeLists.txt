if(NOT TARGET winnow_command)
    return()
endif()

winnow_test(cli_input SOURCES input_test.c LIBRARIES winnow_common LABELS seeded)
winnow_test(cli_text SOURCES text_test.c LIBRARIES winnow_common LABELS seeded)

add_library(cli_shell STATIC shell.c)
target_link_libraries(cli_shell PUBLIC test_support winnow_common)
target_compile_definitions(cli_shell PRIVATE
    COMMAND_DIR="$<TARGET_FILE_DIR:winnow_command>" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_shell winnow_command)
foreach(part data tree manners study)
    winnow_test(cli_${part} SOURCES ${part}_test.c LIBRARIES cli_shell)
endforeach()
target_link_libraries(test_cli_study PRIVATE winnow_filter)

if(TARGET winnow_bench)
    winnow_test(cli_tutorial SOURCES tutorial_test.c LIBRARIES cli_shell)
    add_dependencies(test_cli_tutorial winnow_bench)
endif()

if(TARGET winnow_import)
    winnow_test(cli_import SOURCES import_test.c LIBRARIES cli_shell ${LEVELDB_LIBRARY})
    target_include_directories(test_cli_import SYSTEM PRIVATE ${LEVELDB_MEMENV_INCLUDE_DIR})
endif()
